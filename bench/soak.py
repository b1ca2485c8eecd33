"""Feeds `streamdet watch --state` a rotating log, kills it at random, and checks that nothing was lost.

    python bench/soak.py                # 5,000,000 records, 100 rotations, 50 kills
    python bench/soak.py --scale 0.1

Memory is measured in a second daemon, which reads the same rotating log afresh and is never killed:
a restart would hide a leak. Needs Linux, for /proc.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from streamdet._commands import synthetic
from streamdet._state import traffic
from streamdet._state.database import visit

PATIENCE_S = 300
PIECE = 5000
MOST_AHEAD = 150_000  # or the writer would be finished before the third kill
HOSTS = 200


def pieces(records: int, seed: int) -> Iterator[bytes]:
    """Two hours of a network, over and over with later times. Each round has a scan from a new address."""
    usual = synthetic.zeek_rows(synthetic.ordinary(2, HOSTS, seed=seed)).encode().splitlines(keepends=True)
    timed = [(float(stamp), rest) for stamp, _, rest in (row.partition(b"\t") for row in usual)]
    rows: list[bytes] = []
    turn = 0
    while records:
        while len(rows) < PIECE:
            rows += [b"%.6f\t%s" % (stamp + turn * 7200, rest) for stamp, rest in timed]
            turn += 1
            scan = synthetic.port_scan(
                synthetic.START + turn * 7200, src=f"10.9.{turn // 250}.{turn % 250 + 1}"
            )
            rows += synthetic.zeek_rows(scan).encode().splitlines(keepends=True)
        size = min(PIECE, records)
        yield b"".join(rows[:size])
        del rows[:size]
        records -= size


class Log:
    def __init__(self, path: Path) -> None:
        self.path, self.rotations, self.written = path, 0, 0
        self.append(synthetic.zeek_header().encode())

    def append(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)

    def rotate(self, *, by_copy: bool) -> None:
        """As logrotate does with delaycompress."""
        for number in range(self.rotations, 1, -1):
            self._rotated(f"{number}.gz").rename(self._rotated(f"{number + 1}.gz"))
        if self.rotations:
            plain = self._rotated("1").rename(self._rotated("2"))
            self._rotated("2.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
            plain.unlink()
        (shutil.copy if by_copy else Path.rename)(self.path, self._rotated("1"))
        self.path.write_text(synthetic.zeek_header())
        self.rotations += 1

    def _rotated(self, ending: str) -> Path:
        return Path(f"{self.path}.{ending}")


class Daemon:
    def __init__(self, folder: Path) -> None:
        self.state, self.sink, self.errors = folder / "state", folder / "alerts.jsonl", folder / "stderr"
        self._arguments = [
            folder / "logs/conn.log",
            "--from-start",
            "--state",
            self.state,
            "--sink",
            self.sink,
        ]
        self.start()

    def start(self) -> None:
        with self.errors.open("ab") as errors:
            command = [sys.executable, "-m", "streamdet", "watch", *self._arguments]
            self.process = subprocess.Popen(command, stderr=errors)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the daemon ended or stalled:\n{self.errors.read_text()[-3000:]}")
            time.sleep(0.05)

    def counted(self) -> int:
        if not (self.state / "state.db").exists():
            return 0
        with visit(self.state) as database:
            return traffic.line_totals(database)["good"]


def resident_mb(pid: int) -> float:
    """The median of a second's samples."""
    samples = []
    for _ in range(10):
        samples.append(int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024)
        time.sleep(0.1)
    return round(statistics.median(samples), 1)


def soak(folder: Path, records: int, rotations: int, kills: int, seed: int) -> dict[str, object]:
    (folder / "logs").mkdir(parents=True)
    rng, count = random.Random(seed), -(-records // PIECE)
    rotate_at, kill_at = (set(rng.sample(range(1, count), number)) for number in (rotations, kills))
    log, daemon = Log(folder / "logs/conn.log"), Daemon(folder)
    began, memory, restarts, restarted = time.monotonic(), {}, [], None
    try:
        for number, piece in enumerate(pieces(records, seed)):
            cut = rng.randrange(len(piece))
            log.append(piece[:cut])
            if number in kill_at:
                restarted = None
                time.sleep(rng.uniform(0, rng.choice([0.2, 1, 4])))  # so that some land in start-up
                daemon.kill()
            log.append(piece[cut:])
            log.written += piece.count(b"\n")
            if number in rotate_at:
                log.rotate(by_copy=rng.random() < 0.3)
            if number in kill_at:
                restarted = time.monotonic(), daemon.counted()
                daemon.start()
            if restarted and rng.random() < 0.5:
                daemon.wait_for(lambda before=restarted[1]: daemon.counted() > before)
                restarts.append(time.monotonic() - restarted[0])
            restarted = None
            pause = number == 0 or (not kills and log.written in (records // 5, records))
            daemon.wait_for(lambda ahead=0 if pause else MOST_AHEAD: daemon.counted() >= log.written - ahead)
            if pause and number:
                memory[log.written] = resident_mb(daemon.process.pid)
        daemon.wait_for(lambda: daemon.counted() >= log.written)
        daemon.process.send_signal(signal.SIGTERM)
        exit_status = daemon.process.wait(PATIENCE_S)
    finally:
        daemon.kill()
    figures = {"written": log.written, "rotations": log.rotations, "kills": kills, "exit": exit_status}
    if restarts:
        figures["restart_to_first_commit_s"] = {
            "samples": len(restarts),
            "median": round(statistics.median(restarts), 1),
            "max": round(max(restarts), 1),
        }
    return figures | audit(daemon) | {"resident_mb": memory, "seconds": round(time.monotonic() - began)}


def audit(daemon: Daemon) -> dict[str, object]:
    command = [sys.executable, "-m", "streamdet", "status", "--json", "--state", daemon.state]
    status = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    delivered = [json.loads(line)["id"] for line in daemon.sink.read_text().splitlines()]
    with visit(daemon.state) as database:
        stored = {id_ for (id_,) in database.run("SELECT id FROM aliases")}
    return {
        "counted": status["good"],
        "rejected": status["rejected"],
        "learned": sum(kind["records"] for kind in status["kinds"].values()),
        "losses": status["losses"],
        "alerts_stored": len(stored),
        "alerts_missing": len(stored - set(delivered)),
        "alerts_repeated": len(delivered) - len(set(delivered)),
        "state_mb": round(sum(path.stat().st_size for path in daemon.state.iterdir()) / 2**20, 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    records = round(200 * options.scale) * 5 * PIECE
    rotations, kills = round(100 * options.scale), round(50 * options.scale)
    passed = True
    for name, times in (("killed", kills), ("undisturbed", 0)):
        with tempfile.TemporaryDirectory(prefix="streamdet-soak-") as folder:
            result = soak(Path(folder), records, rotations, times, options.seed)
        print(name, json.dumps(result), flush=True)
        passed &= result["written"] == result["counted"] == result["learned"]
        passed &= bool(result["alerts_stored"]) and not (
            result["alerts_missing"] or result["rejected"] or result["exit"]
        )
    early, late = result["resident_mb"].values()
    print(f"resident memory changed by {late / early - 1:+.1%} after the first fifth")
    return 0 if passed and late <= 1.1 * early else 1


if __name__ == "__main__":
    sys.exit(main())
