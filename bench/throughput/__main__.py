"""Prints the tables of docs/performance.md. Needs about 7 GB in the temporary directory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from bench.throughput import live
from bench.throughput.process import STREAMDET, Usage, measure, median, row, table

MILLION = 1_000_000
SCAN = (*STREAMDET, "scan", "--quiet")
RIVER = (sys.executable, "-m", "bench.river_baseline")
PEER = (sys.executable, "-m", "bench.throughput.peers")
USAGE = ("Wall", "CPU", "Peak memory")
SLOW_PEER_ROWS = 100_000
LIVE_ROWS_PER_S = 74_000


class Bench:
    def __init__(self, data: Path, scratch: Path, runs: int) -> None:
        self.data, self.scratch, self.runs = data, scratch, runs
        measure(*SCAN, self.directory(50_000))  # compiles the kernels, in a new installation
        measure(*SCAN, self.log(50_000, ".json"))

    def log(self, rows: int, suffix: str = ".log") -> Path:
        path = self.scratch / f"conn-{rows}{suffix}"
        if not path.exists():
            measure(sys.executable, "-m", "bench.throughput.logs", self.data, path, rows)
        return path

    def directory(self, rows: int) -> Path:
        path = self.scratch / f"zeek-{rows}"
        if not path.exists():
            measure(sys.executable, "-m", "bench.throughput.directory", self.data, path, rows)
        return path

    def typical(self, *ways: Callable[[], Usage]) -> list[Usage]:
        """Medians, with the ways taking turns so that a slow spell hits them all."""
        return [
            median(usages)
            for usages in zip(*([way() for way in ways] for _ in range(self.runs)), strict=True)
        ]

    def ctu(self) -> None:
        log = self.data / "flows" / "ctu13-s6.binetflow.gz"
        self._race(
            "CTU-13 s6, 310,339 rows",
            {"river": lambda: measure(*RIVER, log), "`scan`": lambda: measure(*SCAN, log)},
        )

    def inputs(self) -> None:
        self._inputs(MILLION)

    def longer(self) -> None:
        self._inputs(3 * MILLION)

    def _inputs(self, rows: int) -> None:
        log, as_json, as_eve = (self.log(rows, suffix) for suffix in (".log", ".json", ".eve"))
        directory = self.directory(rows)

        def through_stdin() -> Usage:
            with subprocess.Popen(["cat", log], stdout=subprocess.PIPE) as cat:
                return measure(*SCAN, "-", stdin=cat.stdout)

        ways = {
            "river": lambda: measure(*RIVER, log),
            "`scan`, Zeek TSV": lambda: measure(*SCAN, log),
            "`scan`, Zeek JSON": lambda: measure(*SCAN, as_json),
            "`scan`, EVE": lambda: measure(*SCAN, as_eve),
            "`scan`, a Zeek directory": lambda: measure(*SCAN, directory),
            "`scan`, stdin": through_stdin,
            "`watch`, TCP": lambda: live.through_tcp(log),
            "Polars, parsing only": lambda: measure(*PEER, "parse", log),
            "scikit-learn `IsolationForest`": lambda: measure(*PEER, "isolation_forest", log),
        }
        self._race(f"{rows:,} rows", ways)

    def peers(self) -> None:
        log = self.log(SLOW_PEER_ROWS)
        ways = {"river": lambda: measure(*RIVER, log), "`scan`": lambda: measure(*SCAN, log)}
        for title, library, name in (
            ("PyOD `OCSVM`", "pyod", "pyod_ocsvm"),
            ("PySAD `HalfSpaceTrees`", "pysad", "pysad_trees"),
        ):
            if find_spec(library):
                ways[title] = lambda name=name: measure(*PEER, name, log)
            else:
                print(f"pip install {library} to measure it too", file=sys.stderr)
        self._race(f"{SLOW_PEER_ROWS:,} rows", ways)

    def start(self) -> None:
        log = self.log(5000)

        def first_run() -> Usage:
            return measure(
                *SCAN, log, env=os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=self.scratch)}
            )

        ways = {
            "`import sklearn.ensemble, polars`": lambda: measure(
                sys.executable, "-c", "import sklearn.ensemble, polars"
            ),
            "`scan` of 5,000 rows": lambda: measure(*SCAN, log),
            "The same, with no kernel compiled yet": first_run,
        }
        table("Start-up", *USAGE, "Times as long as the imports")
        usages = self.typical(*ways.values())
        for name, usage in zip(ways, usages, strict=True):
            row(name, *usage.cells(), f"{usage.wall_s / usages[0].wall_s:.2f}")

    def scale(self) -> None:
        table("`scan`", *USAGE, "µs a row")
        for rows in (MILLION, 10 * MILLION):
            usage = measure(*SCAN, self.log(rows))
            row(f"{rows:,} rows", *usage.cells(), f"{usage.wall_s / rows * 1e6:.1f}")

    def addresses(self) -> None:
        table("Distinct addresses", *USAGE, "Incidents")
        for count in (MILLION, 5 * MILLION):
            log = self.scratch / "addresses.log"
            measure(sys.executable, "-m", "bench.throughput.addresses", log, count)
            usage = measure(*SCAN, log)
            found = [
                f"{one['behaviour']} by {one['entity']}" for one in map(json.loads, usage.output.splitlines())
            ]
            row(f"{count:,}", *usage.cells(), ", ".join(found))

    def daemon(self) -> None:
        table("`watch`", "Result")
        for rate, stored in product((LIVE_ROWS_PER_S // 2, LIVE_ROWS_PER_S), (False, True)):
            title = f"Line to alert at {rate:,.0f} rows a second" + (", with `--state`" if stored else "")
            row(title, self._latency(rate, stored=stored))
        row("Idle on 100 files", f"{live.idle_share(self.log(5000), self.scratch):.1%} of a core")
        for flag in ("--help", "--version"):
            row(f"`{flag}`", self.typical(lambda flag=flag: measure(*STREAMDET, flag))[0].cells()[0])

    def stages(self) -> None:
        subprocess.run([sys.executable, "-m", "bench.throughput.stages", self.log(MILLION)], check=True)

    def _latency(self, rate: float, *, stored: bool) -> str:
        log = self.log(2 * MILLION)
        os.sync()  # or the daemon's commits would wait for the logs that were made for it
        runs = [live.latencies(log, self.scratch, rate, stored=stored) for _ in range(self.runs)]
        middle, worst = (
            sorted(round(1000 * delays[int(share * len(delays))]) for delays, _ in runs)
            for share in (0.5, 0.99)
        )
        missed = sum(written - len(delays) for delays, written in runs)
        return f"each run's median {middle} ms, and 99th percentile {worst} ms; {missed} not heard"

    def _race(self, title: str, ways: dict[str, Callable[[], Usage]]) -> None:
        table(title, *USAGE, "Times river's speed")
        usages = self.typical(*ways.values())
        for name, usage in zip(ways, usages, strict=True):
            row(name, *usage.cells(), f"{usages[0].wall_s / usage.wall_s:.1f}")


if __name__ == "__main__":
    parts = ["ctu", "inputs", "longer", "peers", "start", "scale", "addresses", "daemon", "stages"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--part", choices=parts, nargs="+", default=parts)
    job = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(job.data, Path(directory), job.runs)
        for part in job.part:
            getattr(bench, part)()
