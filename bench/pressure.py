"""Times restarts of `streamdet watch`, and weighs it under a blocked sink, a flood and stalled clients.

    python -m bench.pressure [restart] [blocked] [flood] [stalled]

Needs Linux, for /proc.
"""

import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bench.soak import resident_mb
from bench.soak_logs import Log, pieces
from bench.throughput.live import _cpu_s as cpu_s
from streamdet._commands import synthetic
from streamdet._state.database import visit
from streamdet._state.status import read_status

HEADER = synthetic.zeek_header().encode()


@contextmanager
def watching(folder: Path, *arguments: object) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "streamdet", "watch", "--state", folder / "state", *arguments]
    with (
        (folder / "stderr").open("w") as errors,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def address(folder: Path) -> tuple[str, int]:
    while not (found := re.search(r"127\.0\.0\.1:(\d+)", (folder / "stderr").read_text())):
        time.sleep(0.05)
    return "127.0.0.1", int(found[1])


def status(folder: Path) -> dict:
    with visit(folder / "state") as database:
        return read_status(database, time.time())


def restart(folder: Path) -> dict[str, object]:
    """From the start of the process to its alert on a scan that was written while it was down."""
    log, seconds, cpu, stops = Log(folder / "conn.log"), [], [], []
    for piece in pieces(300_000, 0):
        log.append(piece)
    flags = (log.path, "--from-start", "--budget", "1000/day")
    with watching(folder, *flags, "--once") as process:
        process.communicate()
    latest = float(piece.splitlines()[-1].split(b"\t")[0])
    for turn in range(1, 8):
        source = f"10.8.0.{turn}"
        scan = synthetic.port_scan(latest + 100 * turn, src=source)
        # Each has its own target, or they would be one outbreak.
        log.append(synthetic.zeek_rows([replace(flow, dst=f"10.7.0.{turn}") for flow in scan]).encode())
        began = time.monotonic()
        with watching(folder, *flags) as process:
            next(line for line in process.stdout if json.loads(line)["entity"] == source)
            seconds.append(time.monotonic() - began)
            cpu.append(cpu_s(process.pid))
            if turn > 5:
                began = time.monotonic()
                process.terminate()
                stops.append((process.wait(), round(time.monotonic() - began, 1)))
    figures = {"median_s": statistics.median(seconds), "max_s": max(seconds), "cpu_s": statistics.median(cpu)}
    return {name: round(value, 1) for name, value in figures.items()} | {"stops": stops}


def blocked(folder: Path) -> dict[str, object]:
    """Nobody reads stdout, and a TCP client sends until it has been held up for ten seconds."""
    sent = 0
    with (
        watching(folder, "tcp://127.0.0.1:0", "--no-group", "--threshold", 0.9) as process,
        socket.create_connection(address(folder), timeout=10) as client,
    ):
        client.sendall(HEADER)
        with suppress(TimeoutError):
            for piece in pieces(5_000_000, 0):
                client.sendall(piece)
                sent += len(piece)
        before = resident_mb(process.pid)
        time.sleep(10)
        after, began = resident_mb(process.pid), time.monotonic()
        process.terminate()
        stop = process.wait(), round(time.monotonic() - began, 1)
    return {"taken_mb": round(sent / 2**20), "resident_mb": (before, after), "stop": stop}


def flood(folder: Path) -> dict[str, object]:
    """Syslog datagrams, as fast as one Python loop sends them."""
    sent, line = 1_000_000, b"<38>Mar  2 08:00:00 gate sshd[7]: Accepted publickey for ann from 10.0.0.1"
    with watching(folder, "udp://127.0.0.1:0") as process, socket.socket(type=socket.SOCK_DGRAM) as client:
        client.connect(address(folder))
        for _ in range(sent):
            client.send(line)
        deadline, scored, dropped = time.monotonic() + 120, 0, 0
        while scored + dropped < sent and time.monotonic() < deadline:
            now, resident = status(folder), resident_mb(process.pid)
            scored, dropped = now["good"], now["losses"].get("dropped_datagrams", 0)
    return {"sent": sent, "scored": scored, "dropped": dropped, "resident_mb": resident}


def stalled(folder: Path) -> dict[str, object]:
    """As many clients as may connect, each stopping just short of the longest line."""
    with watching(folder, "tcp://127.0.0.1:0") as process, ExitStack() as clients:
        for _ in range(600):
            client = clients.enter_context(socket.create_connection(address(folder)))
            client.sendall(HEADER + b"x" * ((1 << 20) - 1))
        before = 0.0
        while (resident := resident_mb(process.pid)) > before:
            before = resident
            time.sleep(10)
        return {"resident_mb": resident}


def main() -> None:
    trials = {trial.__name__: trial for trial in (restart, blocked, flood, stalled)}
    for name in sys.argv[1:] or trials:
        with tempfile.TemporaryDirectory(prefix="streamdet-pressure-") as folder:
            print(name, json.dumps(trials[name](Path(folder))), flush=True)


if __name__ == "__main__":
    main()
