"""A running daemon: over TCP, under load, and idle."""

import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from bench.throughput.process import STREAMDET, Usage, measure

_TICK_S = 0.02
_MARK_EVERY_S = 0.1
_WARM_UP_ROWS = 20_000
_LOAD_S = 20
_IDLE_S = 20


def through_tcp(log: Path) -> Usage:
    """Until the daemon alerts on a marked last line, which shows that it has scored all before it."""

    def send(process: subprocess.Popen) -> None:
        port = int(_await(process.stderr, r"127\.0\.0\.1:([1-9]\d*)")[1])
        threading.Thread(target=process.stderr.read, daemon=True).start()
        with socket.create_connection(("127.0.0.1", port)) as connection, log.open("rb") as file:
            connection.sendfile(file)
            file.seek(-1000, os.SEEK_END)
            last = file.read().decode().splitlines()[-1]
            connection.sendall("".join(_marked(last, 0) for _ in range(50)).encode())
        _await(process.stdout, re.escape(_marker(0)))
        process.terminate()

    return measure(*STREAMDET, "watch", "tcp://127.0.0.1:0", during=send, stderr=subprocess.PIPE)


def latencies(log: Path, scratch: Path, rows_per_s: float, *, stored: bool) -> tuple[list[float], int]:
    """Seconds from writing each marked line to reading its alert, and how many were written."""
    growing, written, heard = scratch / "growing.log", {}, {}
    flags = ("--threshold", 1 - 1e-8, *(("--state", tempfile.mkdtemp(dir=scratch)) if stored else ()))
    with log.open() as source, growing.open("w") as file:
        file.writelines(islice(source, _WARM_UP_ROWS))
        file.flush()
        with _daemon(growing, *flags, ready="learned from") as process:

            def listen() -> None:
                for line in process.stdout:
                    heard.setdefault(json.loads(line)["entity"], time.perf_counter())

            threading.Thread(target=listen, daemon=True).start()
            began = time.perf_counter()
            for tick in range(int(_LOAD_S / _TICK_S)):
                time.sleep(max(began + tick * _TICK_S - time.perf_counter(), 0))
                if not (lines := list(islice(source, int(rows_per_s * _TICK_S)))):
                    break
                if tick * _TICK_S >= len(written) * _MARK_EVERY_S:
                    lines.append(_marked(lines[-1], len(written)))
                    written[_marker(len(written))] = time.perf_counter()
                file.writelines(lines)
                file.flush()
            time.sleep(3)
    return sorted(heard[name] - at for name, at in written.items() if name in heard), len(written)


def idle_share(log: Path, scratch: Path, files: int = 100) -> float:
    """Of one core. Reads /proc, so Linux only."""
    directory = scratch / "idle"
    directory.mkdir()
    with log.open() as source:
        header = list(islice(source, 8))
        for number in range(files):
            (directory / f"conn.{number}.log").write_text("".join([*header, *islice(source, 20)]))
    with _daemon(directory, ready="learned from") as process:
        time.sleep(5)
        before = _cpu_s(process.pid)
        time.sleep(_IDLE_S)
        return (_cpu_s(process.pid) - before) / _IDLE_S


@contextmanager
def _daemon(*arguments: object, ready: str) -> Iterator[subprocess.Popen]:
    command = [*STREAMDET, "watch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            _await(process.stderr, ready)
            yield process
        finally:
            process.terminate()
            process.wait()


def _await(pipe: Iterator[str], pattern: str) -> re.Match:
    return next(match for line in pipe if (match := re.search(pattern, line)))


def _marker(number: int) -> str:
    return f"10.9.{number // 250}.{number % 250 + 1}"


def _marked(line: str, number: int) -> str:
    """A terabyte from a new inside host, at the time of one of RITA's lines."""
    node, moment, *_ = line.split("\t")
    peer = _marker(number).replace("10.9.", "198.18.")  # its own, or they would be one outbreak
    flow = f"C1 {_marker(number)} 40000 {peer} 443 tcp - 60.0 {10**12} 900 SF T F 0 ShADF 9 9 9 9 -"
    return "\t".join([node, moment, *flow.split()]) + "\n"


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
