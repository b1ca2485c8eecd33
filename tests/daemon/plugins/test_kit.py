import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from streamdet._commands import synthetic
from support.commands import mean_ranks

ROOT = Path(__file__).parents[3]
TUTORIALS = [page for page in sorted(ROOT.glob("docs/*.md")) if "\n## Tutorial" in page.read_text()]
TYPES = sorted(one.name for one in (ROOT / "streamdet/_commands/plugin_templates").iterdir() if one.is_dir())
PEAK = """
    import numpy as np
    import streamdet

    class Peak(streamdet.Detector):
        name = "peak"

        class Options(streamdet.Options):
            note: str = "usual"

        def fit(self, window):
            self.column = [feature.name for feature in self.features].index("closed_ports_on_host")

        def score(self, rows):
            return rows[:, self.column]

        def reasons(self, row):
            assert self.options.note != "raise"
            return [streamdet.Reason(feature=self.options.note, value=np.float32(0.1), usual=np.nan)] * 9
"""


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, text: Path(name).write_text(textwrap.dedent(text))


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_runs_as_written(cli, page):
    """Python is saved under the name before it, `sh` is run, and `text` is a part of the last output."""
    tutorial = page.read_text().partition("\n## Tutorial")[2].partition("\n## ")[0]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for prose, language, code in re.findall(r"(.*?)```(\w+)\n(.*?)```", tutorial, re.DOTALL):
        if language == "text":
            assert " ".join(code.split()) in " ".join(printed[-1].split())
        elif language != "sh":
            Path(re.search(r"Save\sthis\sas\s`(.+?)`", prose)[1]).write_text(code)
        elif code.startswith("streamdet ") and not re.search(r"[|>]|\n.", code.replace("\\\n", "")):
            result = cli(*shlex.split(code.replace("\\\n", ""))[1:])
            assert (result.status, "warning: plugin" in result.err) == (0, False), result.err
            printed.append(result.out)
        else:
            done = subprocess.run(["sh", "-ec", code], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed.append(done.stdout)
    assert any(printed)
    if page.name == "plugins.md":
        assert float(re.search(r"overshoot +([\d.]+)", printed[3])[1]) > 0.9


@pytest.mark.parametrize("type_", TYPES)
def test_each_type_of_new_package_passes_its_test_and_runs_as_its_readme_says(cli, type_, monkeypatch):
    made = cli("plugins", "new", "my-own", "--type", type_)
    monkeypatch.chdir("streamdet-my-own")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    plugin = ("--plugin", "streamdet_my_own.py")
    listing = cli("plugins", "--json", *plugin).rows[0]
    assert listing[f"{type_}s"][-1]["name"] in ("my_own", "my-own")
    result = cli(*shlex.split(made.err.splitlines()[-1])[2:], *plugin)
    assert (result.status, "warning" in result.err, listing["problems"]) == (0, False, []), result.err


def test_a_misspelt_type_of_plugin_is_refused(cli):
    result = cli("plugins", "new", "mine", "--type", "mesage")
    assert (result.status, 'Did you mean "message"?' in result.err) == (2, True)


def test_a_new_package_passes_its_own_test_and_installs(cli, tmp_path, monkeypatch):
    assert cli("plugins", "new", "slow-leak").status == 0
    python = [sys.executable, "-m"]
    subprocess.run([*python, "pytest", "-q"], cwd="streamdet-slow-leak", check=True, capture_output=True)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", "site"]
    subprocess.run(
        [*python, "pip", "install", *offline, "./streamdet-slow-leak"], check=True, capture_output=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    listed = cli("plugins", "--json").rows[0]["detectors"][-1]
    assert (listed["name"], listed["package"]) == ("slow_leak", "streamdet-slow-leak 0.1.0")
    assert [cli("plugins", "new", name).status for name in ("slow_leak", "ocsvm", "../up", "9")] == [2] * 4


def test_a_file_s_detector_takes_options_and_adds_its_reasons(cli, write, scan_log):
    write("peak.py", PEAK)
    scan = ("scan", scan_log, "--plugin", "peak.py", "--detector", "peak", "--detector", "scan", "--set")
    (alert,) = cli(*scan, "detectors.peak.note=mine").rows
    assert [one for one in alert["reasons"] if one["feature"] == "mine"] == [
        {"feature": "mine", "value": 0.1, "usual": None}
    ] * 3
    slipped = cli(*scan, "detectors.peak.note=raise")
    assert [one["id"] for one in slipped.rows] == [alert["id"]]
    assert "detector peak could not give its reasons" in slipped.err
    assert 'Did you mean "note"' in cli(*scan, "detectors.peak.nte=1").err


def test_a_broken_file_is_named_and_the_rest_load(cli, write):
    write("peak.py", PEAK)
    write("raises.py", "import os\nos.nothing")
    write("clash.py", PEAK.replace('"peak"', '"ocsvm"'))
    write("hook.py", "import streamdet\n@streamdet.hookimpl\ndef streamdet_detector(): return []")
    write("empty.py", "")
    write("typo.py", PEAK.replace("def score", "def scores"))
    flags = [f"--plugin={name}.py" for name in ("raises", "clash", "hook", "empty", "typo", "peak")]
    listing = cli("plugins", "--json", *flags).rows[0]
    assert listing["detectors"][-1]["package"] == "peak.py"
    expected = [
        "raises.py: line 2 raised Attr",
        "clash.py: .* is taken by",
        "hook.py: .*Did you",
        "empty.py: it def",
        "typo.py: Peak does not define `score`",
    ]
    assert all(re.match(*pair) for pair in zip(expected, listing["problems"], strict=True))
    assert cli("validate", *flags).status == cli("plugins", "--plugin", "gone.py").status == 2


def test_a_file_s_sink_gets_options_and_a_queue(cli, write, scan_log):
    write(
        "memo.py",
        """
        import pathlib
        import streamdet

        class Memo(streamdet.Sink):
            name = "memo"

            class Options(streamdet.Options):
                prefix: str

            def send(self, alert):
                pathlib.Path("memo").write_text(self.options.prefix + alert.entity)
        """,
    )
    flags = (
        "--plugin",
        "memo.py",
        "--detector",
        "scan",
        "--sink",
        "memo://#prefix=at%20&min_severity=medium",
    )
    assert cli("scan", scan_log, *flags).status == 0
    assert Path("memo").read_text() == f"at {synthetic.SCANNER}"


def test_models_named_by_import_path_rank_the_scanner_high(cli, write, scan_log):
    write(
        "a.toml",
        """
        detector = ["sklearn.svm.OneClassSVM", "near", "linear"]
        detectors.near = { model = "pyod.models.knn.KNN", arguments = { n_neighbors = 3 } }
        detectors.linear = { model = "river.anomaly.OneClassSVM" }
        """,
    )
    scores = cli("score", scan_log, "--config", "a.toml").rows
    for name in ("sklearn.svm.OneClassSVM", "near", "linear"):
        scanner, others = mean_ranks(scores, name, synthetic.SCANNER)
        assert scanner > 0.8 > others, name


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        (
            "--detector=sklearn.svm.OneClasSVM",
            '--detector: sklearn.svm has no class OneClasSVM. Did you mean "OneC',
        ),
        ("--detector=nolibrary.Model", "Is nolibrary installed?"),
        ("--detector=sklearn.svm.SVC", "is not a scikit-learn outlier detector"),
        ("--detector=river.anomaly.GaussianScorer", "an unsupervised river anomaly detector"),
        ("--set=detectors.x={model='sklearn.svm.OneClassSVM',arguments={nu=7}}", "'nu' parameter"),
        ("--set=detectors.x={model='river.anomaly.LODA',arguments={bins=7}}", "unexpected keyword argument"),
    ],
)
def test_a_wrong_model_is_refused_before_any_input_is_read(cli, flag, message):
    result = cli("scan", "gone.log", flag)
    assert result.status == 2
    assert message in result.err
