"""Feeds `watch --state --web` a Zeek directory, kills it at random, and checks that nothing was lost.

    python -m bench.soak                # 5,000,000 records, 100 rotations of each of 4 logs, 50 kills
    python -m bench.soak --scale 0.1

A visitor reads the pages and gives verdicts throughout. Memory is measured in a second daemon, which reads
the same logs afresh and is never killed: a restart would hide a leak. Needs Linux, for /proc.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.soak_logs import DESKTOPS, PIECE, Log, Row, is_desktop_s_call, rows, zeek_directory
from bench.soak_visitor import Visitor
from streamdet._state import traffic
from streamdet._state.database import visit

PATIENCE_S = 300
MOST_AHEAD = 150_000  # or the writer would be finished before the third kill
MOST_GROWTH = 1.1
FILLED_BY = 1_000_000  # records. Until then windows and tables are still growing to their bounds


class Daemon:
    def __init__(self, folder: Path, visitor: Visitor) -> None:
        self.state, self.sink, self.errors = folder / "state", folder / "alerts.jsonl", folder / "stderr"
        self._arguments = [
            folder / "logs/current",
            "--from-start",
            "--state",
            self.state,
            "--sink",
            self.sink,
        ]
        self._arguments += ["--web", f"127.0.0.1:{visitor.port}"]
        self._environment = os.environ | {"STREAMDET_TOKEN": visitor.token}
        self.start()

    def start(self) -> None:
        with self.errors.open("ab") as errors:
            command = [sys.executable, "-m", "streamdet", "watch", *self._arguments]
            self.process = subprocess.Popen(command, stderr=errors, env=self._environment)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for(self, condition: Callable[[], object], short_of: str = "") -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                said = self.errors.read_text()[-3000:]
                sys.exit(
                    f"{said}\nFAILED: the daemon ended or stalled at {self.counted():,} records{short_of}"
                )
            time.sleep(0.05)

    def counted(self) -> int:
        if not (self.state / "state.db").exists():
            return 0
        with visit(self.state) as database:
            return traffic.line_totals(database)["good"]

    def ask(self, *arguments: str) -> Any:
        command = [sys.executable, "-m", "streamdet", *arguments, "--json", "--state", self.state]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    def memory(self) -> dict[str, float]:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        (page,) = (int(pid) for task in tasks for pid in task.read_text().split())
        return {"daemon": resident_mb(self.process.pid), "page": resident_mb(page)}


def resident_mb(pid: int) -> float:
    """The median of a second's samples."""
    samples = []
    for _ in range(10):
        samples.append(int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024)
        time.sleep(0.1)
    return round(statistics.median(samples), 1)


def halves(piece: list[Row], logs: dict[str, Log], rng: random.Random) -> list[tuple[Log, bytes, bytes]]:
    """Each log's share, cut anywhere."""
    shares = {log: b"".join(line for of, line in piece if of == name) for name, log in logs.items()}
    cuts = {log: rng.randint(0, len(data)) for log, data in shares.items()}
    return [(log, data[: cuts[log]], data[cuts[log] :]) for log, data in shares.items()]


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self._seed, self._rng = seed, random.Random(seed)
        self._logs, self._visitor = zeek_directory(folder), Visitor()
        self._daemon = Daemon(folder, self._visitor)
        self._written = self._calls = 0
        self._restarts: list[float] = []

    def run(self, records: int, rotations: int, kills: int) -> dict[str, Any]:
        daemon, count, began, memory = self._daemon, -(-records // PIECE), time.monotonic(), {}
        rotate_at, kill_at = (set(self._rng.sample(range(1, count), number)) for number in (rotations, kills))
        try:
            for number, piece in enumerate(rows(records, self._seed)):
                self._write(piece, rotates=number in rotate_at, kills=number in kill_at)
                self._wait(ahead=MOST_AHEAD if number else 0)
                if not number:
                    self._visitor.start()
                if not kills and not self._written % (records // 5):
                    self._wait_until_all_is_seen()
                    memory[self._written] = daemon.memory()
            self._wait_until_all_is_seen()
            self._visitor.leave()
            page = self._audit_page()
            daemon.process.send_signal(signal.SIGTERM)
            exit_status = daemon.process.wait(PATIENCE_S)
        finally:
            daemon.kill()
        figures: dict[str, Any] = {"written": self._written, "rotations": rotations, "kills": kills}
        if self._restarts:
            figures["restart_to_first_commit_s"] = {
                "samples": len(self._restarts),
                "median": round(statistics.median(self._restarts), 1),
                "max": round(max(self._restarts), 1),
            }
        figures |= {"exit": exit_status} | self._audit_state() | page
        return figures | {"resident_mb": memory, "seconds": round(time.monotonic() - began)}

    def _write(self, piece: list[Row], *, rotates: bool, kills: bool) -> None:
        daemon, rng, parts = self._daemon, self._rng, halves(piece, self._logs, self._rng)
        for log, first, _ in parts:
            log.append(first)
        if kills:
            time.sleep(rng.uniform(0, rng.choice([0.2, 1, 4])))  # so that some land in start-up
            daemon.kill()
        for log, _, second in parts:
            log.append(second)
            if rotates:
                log.rotate(by_copy=rng.random() < 0.3)
        self._written += len(piece)
        self._calls += sum(map(is_desktop_s_call, piece))
        if kills:
            began, before = time.monotonic(), daemon.counted()
            daemon.start()
            if rng.random() < 0.5:
                daemon.wait_for(lambda: daemon.counted() > before)
                self._restarts.append(time.monotonic() - began)

    def _wait(self, ahead: int) -> None:
        daemon, written = self._daemon, self._written
        daemon.wait_for(lambda: daemon.counted() >= written - ahead, f", of {written:,} written")

    def _wait_until_all_is_seen(self) -> None:
        """By the daemon, and then on every page."""
        self._wait(ahead=0)
        rounds = self._visitor.rounds
        self._daemon.wait_for(lambda: self._visitor.rounds > rounds + 1)

    def _audit_page(self) -> dict[str, Any]:
        visitor = self._visitor
        judged = {one["id"] for one in json.loads(visitor.ask("/api/incidents?verdict=bad"))["incidents"]}
        return {
            "page_answers": dict(visitor.answers),
            "verdicts_given": len(visitor.judged),
            "verdicts_missing": len(visitor.judged - judged),
        }

    def _audit_state(self) -> dict[str, Any]:
        daemon = self._daemon
        status, desktops = daemon.ask("status"), daemon.ask("host", DESKTOPS)
        alerts = [json.loads(line) for line in daemon.sink.read_text().splitlines()]
        delivered = [one["id"] for one in alerts]
        with visit(daemon.state) as database:
            held = {id_ for (id_,) in database.run("SELECT id FROM incidents WHERE held")}
            stored = {id_ for (id_,) in database.run("SELECT id FROM aliases")} - held
        # An incident that the budget held back at first is told later under another id.
        told = {one["incident"] for one in alerts}
        return {
            "counted": status["good"],
            "rejected": status["rejected"],
            "learned": {name: kind["records"] for name, kind in status["kinds"].items()},
            "losses": status["losses"],
            "calls_written": self._calls,
            "calls_remembered": sum(hour["calls_out"] for hour in desktops["hours"]),
            "alerts_stored": len(stored),
            "alerts_missing": len(stored - told - set(delivered)),
            "incidents_held": len(held),
            "alerts_repeated": len(delivered) - len(set(delivered)),
            "state_mb": round(sum(path.stat().st_size for path in daemon.state.iterdir()) / 2**20, 1),
        }


def failures(result: dict[str, Any]) -> list[str]:
    checks = {
        "each record is counted once": result["counted"] == result["written"] and not result["rejected"],
        "each record is learned once": sum(result["learned"].values()) == result["written"],
        "each call is remembered once": result["calls_remembered"] == result["calls_written"],
        "no file is said to be missing": "missing_files" not in result["losses"],
        "each alert is delivered": result["alerts_stored"] and not result["alerts_missing"],
        "each verdict is kept": result["verdicts_given"] and not result["verdicts_missing"],
        "the page answers 200": result["page_answers"].keys()
        <= {"200", "none" if result["kills"] else "200"},
        "SIGTERM exits 0": not result["exit"],
    }
    if result["resident_mb"]:
        (records, early), *_, (_, late) = result["resident_mb"].items()
        for name in early:
            print(f"the {name}'s memory changed by {late[name] / early[name] - 1:+.1%} after the first fifth")
            if records >= FILLED_BY:
                checks[f"the {name}'s memory is flat"] = late[name] <= MOST_GROWTH * early[name]
        if records < FILLED_BY:
            print(f"memory is not judged, as the first fifth has fewer than {FILLED_BY:,} records")
    return [check for check, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    records = round(200 * options.scale) * 5 * PIECE
    rotations, kills = round(100 * options.scale), round(50 * options.scale)
    failed = []
    for name, times in (("killed", kills), ("undisturbed", 0)):
        with tempfile.TemporaryDirectory(prefix="streamdet-soak-") as folder:
            result = Soak(Path(folder), options.seed).run(records, rotations, times)
        print(name, json.dumps(result), flush=True)
        failed += [f"FAILED, {name}: {check}" for check in failures(result)]
    print("\n".join(failed) or "passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
