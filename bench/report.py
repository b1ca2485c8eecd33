"""How long a report of many incidents takes to write, open and filter. Needs Chromium.

    python bench/report.py [--incidents 1000] [--keep FILE]

The demo's incidents are copied, with all their samples, until there are enough.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from streamdet._state.database import own

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import CHROMIUM, chromium

_TARGET_S = 2.0
_RUNS = 5
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def run(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "streamdet", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def multiply(state: Path, incidents: int) -> None:
    with own(state) as database, database.transaction():
        originals = [id_ for (id_,) in database.run("SELECT id FROM incidents")]
        for number in range(len(originals), incidents):
            for table, key in (("incidents", "id"), ("samples", "incident"), ("terms", "incident")):
                query = f"SELECT * FROM {table} WHERE {key} = ?"
                for row in database.run(query, [originals[number % len(originals)]]):
                    copy = [*(dict(row) | {key: f"{number:016x}"}).values()]
                    database.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(copy))})", copy)


def in_browser(report: Path, incidents: int) -> tuple[list[float], list[float]]:
    """Seconds from asking to the next painted frame, each time in a new tab."""
    opening, filtering = [], []
    with chromium() as browser:
        for _ in range(_RUNS):
            page = browser.new_page()
            began = time.perf_counter()
            page.goto(report.as_uri())
            page.evaluate(_PAINTED)
            opening.append(time.perf_counter() - began)
            assert page.evaluate("document.getElementById('incidents').children.length") == incidents
            filtering.append(
                page.evaluate(f"""async () => {{
                    const began = performance.now(), box = document.querySelector("[name=text]");
                    box.value = "beacon";
                    box.dispatchEvent(new Event("input", {{ bubbles: true }}));
                    await {_PAINTED};
                    return (performance.now() - began) / 1000;
                }}""")
            )
            page.close()
    return opening, filtering


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--incidents", type=int, default=1000)
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the report")
    options = parser.parse_args()
    if not CHROMIUM:
        parser.error("chromium is not installed")
    with TemporaryDirectory() as folder:
        state, report = Path(folder, "state"), Path(folder, "report.html")
        run("demo", "--state", state)
        multiply(state, options.incidents)
        writing = run("report", report, "--state", state, "--limit", options.incidents)
        sizes = [path.stat().st_size / 1e6 for path in (state / "state.db", report)]
        print(f"{options.incidents:,} incidents: database {sizes[0]:.0f} MB, page {sizes[1]:.1f} MB")
        print(f"status  {run('status', '--state', state):.2f} s\nwrite   {writing:.2f} s")
        opening, filtering = in_browser(report, options.incidents)
        if options.keep:
            shutil.copy(report, options.keep)
    for name, times in (("open", opening), ("filter", filtering)):
        print(f"{name:7} {statistics.median(times):.2f} s (median of {_RUNS}; slowest {max(times):.2f} s)")
    return int(statistics.median(opening) >= _TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
