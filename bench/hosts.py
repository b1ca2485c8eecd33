"""What the memory of hosts and the naming of alerts add to the CPU time of `watch --state`.

    python bench/hosts.py [--runs 5] [LOG ...]

Without logs it reads a generated site's. The runs alternate, with and without the two.
"""

import argparse
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from streamdet._commands import synthetic_site
from streamdet._commands.synthetic import HOUR, START

_HOURS, _HOSTS = 12, 60
_WITH = "from streamdet._cli import main; main()"
# There is no setting that turns them off.
_WITHOUT = f"""
from streamdet._daemon.commit.hosts import HostsPart
from streamdet._daemon.hosts.naming import Naming
HostsPart.note = HostsPart.write = lambda *_: None
Naming.of_outcome = lambda self, batches, outcome: outcome
{_WITH}"""


def cpu_s(program: str, logs: list[Path]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with TemporaryDirectory() as folder:
        command = ["watch", *logs, "--from-start", "--once", "--state", Path(folder, "state")]
        subprocess.run([sys.executable, "-c", program, *command], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("logs", nargs="*", type=Path, metavar="LOG")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if not options.logs:
            end = START + _HOURS * HOUR
            synthetic_site.Writer(Path(folder), synthetic_site.records(end, _HOURS, _HOSTS)).write_until(end)
            print(f"{sum(one.read_bytes().count(10) for one in Path(folder).iterdir()):,} records")
        logs = options.logs or [Path(folder)]
        cpu_s(_WITH, logs)  # compiles the kernels
        pairs = [(cpu_s(_WITHOUT, logs), cpu_s(_WITH, logs)) for _ in range(options.runs)]
    added = sorted(whole / bare - 1 for bare, whole in pairs)
    print(f"without: {statistics.median(bare for bare, _ in pairs):.1f} s of CPU")
    print(f"they add {statistics.median(added):.1%} (from {added[0]:.1%} to {added[-1]:.1%})")


if __name__ == "__main__":
    main()
