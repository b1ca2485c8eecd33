"""What the sinks cost: `python bench/sinks.py`.

Whole scans with stdout alone and with six more sinks, in turns; the same sinks by themselves, which a
busy machine disturbs less; and what `--help` imports.
"""

import argparse
import os
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from streamdet._commands import synthetic

STREAMDET = [sys.executable, "-m", "streamdet"]
SINK_MODULES = (
    "streamdet_plugins",
    "streamdet._daemon.output.outputs",
    "prometheus_client",
    "apprise",
    "ssl",
)


class Accepting(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def timed(*arguments: object) -> tuple[float, float, int]:
    """Seconds by the wall and of CPU, and the lines printed."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([*STREAMDET, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    wall_s, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall_s, sum(after[:2]) - sum(before[:2]), done.stdout.count(b"\n")


def compare(title: str, command: list[object], sinks: list[str], runs: int) -> None:
    flags = [f"--sink={sink}" for sink in ("-", *sinks)]
    timed(*command)  # fills the caches
    pairs = [(timed(*command, flags[0]), timed(*command, *flags)) for _ in range(runs)]
    print(f"{title}, {pairs[0][0][2]} alerts; medians of {runs} pairs")
    for at, clock in enumerate(("wall", "CPU")):
        alone, added = median(a[at] for a, _ in pairs), sorted(b[at] - a[at] for a, b in pairs)
        print(
            f"  {clock:4} {alone:5.2f} s with stdout; the others add {median(added):+.3f} s "
            f"({median(added) / alone:+.1%}), from {added[0]:+.3f} to {added[-1]:+.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--hours", type=float, default=24)
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), Accepting) as server,
        socket.socket(type=socket.SOCK_DGRAM) as syslog,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        syslog.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.server_port}"
        sinks = [f"{folder}/alerts#encoding=ecs", url, f"slack+{url}", f"alertmanager+{url}", "exec:true"]
        sinks.append(f"syslog+udp://127.0.0.1:{syslog.getsockname()[1]}#encoding=cef")
        flows = synthetic.ordinary(arguments.hours, hosts=100) + synthetic.attacks()
        (log := Path(folder, "conn.log")).write_text(synthetic.zeek_log(flows))
        compare(f"scan of {len(flows):,} records", ["scan", log, "--quiet"], sinks, arguments.runs)
        compare("validate --send-test", ["validate", "--send-test", "--quiet"], sinks, arguments.runs)
        server.shutdown()
    traced = [sys.executable, "-X", "importtime", *STREAMDET[1:], "--help"]
    report = subprocess.run(traced, check=True, capture_output=True, text=True).stderr
    imported = [line.rpartition("|")[2].strip() for line in report.splitlines()]
    ours = [name for name in imported if name.startswith(SINK_MODULES)]
    print(f"--help imports {len(imported)} modules, of which for sinks or metrics: {ours or 'none'}")


if __name__ == "__main__":
    main()
