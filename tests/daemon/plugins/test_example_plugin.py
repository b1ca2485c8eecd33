import subprocess
import sys
from pathlib import Path

from streamdet._commands import synthetic
from support.commands import mean_ranks

EXAMPLE = Path(__file__).parents[3] / "plugins/examples/median-distance"


def test_the_example_plugin_installs_and_scores(daemon, scan_log, tmp_path):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path, EXAMPLE], check=True
    )
    choice = ["--detector", "median_distance", "--set", "detectors.median_distance.min_spread=0.5"]
    result = daemon("score", scan_log, *choice, env={"PYTHONPATH": str(tmp_path)}).end()
    assert result.status == 0, result.err
    scanner, others = mean_ranks(result.rows, "median_distance", synthetic.SCANNER)
    assert scanner > others + 0.2
