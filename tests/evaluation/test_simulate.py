import json
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from streamdet._cli import run
from streamdet._evaluation.simulation import Ranking, Setting, simulate
from streamdet._evaluation.simulation_stats import Estimate, p_better


@pytest.fixture(scope="module")
def paper():
    return simulate(Setting(runs=300))


def test_pseudo_models_have_the_auc_asked_for(paper):
    for auc, ranking in paper.by_auc.items():
        assert ranking.aucs().mean() == pytest.approx(auc, abs=0.02)


def test_rank_distributions_run_from_flat_to_separate(paper):
    assert paper.by_auc[0.5].distributions()[0] == pytest.approx(np.full(100, 0.01), abs=0.008)
    positives, negatives = paper.by_auc[1.0].distributions()
    assert positives == pytest.approx([0.1] * 10 + [0] * 90)
    assert negatives == pytest.approx([0] * 10 + [1 / 90] * 90)


def test_minavg_beats_min_avg_and_a_good_model_as_in_the_paper(paper):
    for rival in (paper.fused["min"], paper.fused["avg"], paper.models[0]):
        assert p_better(paper.fused["minavg"].aucs(), rival.aucs()) < 0.001
    assert paper.fused["max"].aucs().mean() < 0.8


def test_fusion_gains_from_more_and_better_models_and_loses_from_poor_ones(paper):
    trend = {
        sweep.variable: np.diff([aucs["min"].mean() for aucs in sweep.aucs.values()])
        for sweep in paper.sweeps
    }
    assert trend["good"].min() > 0
    assert trend["auc"].min() > 0
    assert trend["poor"].max() < 0


def test_aucs_and_statistics_agree_with_the_libraries():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, 30))
    expected = [roc_auc_score(np.arange(30) < 7, row) for row in scores]
    assert Ranking.of(scores, 7, random).aucs() == pytest.approx(expected)
    assert p_better(*scores) == pytest.approx(stats.ttest_rel(*scores, alternative="greater").pvalue)
    estimate = Estimate.of(scores[0])
    high = stats.ttest_1samp(scores[0], 0).confidence_interval().high
    assert estimate.mean + estimate.margin == pytest.approx(high)


def test_the_command_prints_tables_and_draws_five_figures(tmp_path, capsys):
    assert run(["simulate", "--runs", "20", "--plot", str(tmp_path / "figures")]) == 0
    assert "| minavg " in capsys.readouterr().out
    assert [path.read_bytes()[1:4] for path in (tmp_path / "figures").iterdir()] == [b"PNG"] * 5


def test_json_follows_the_flags_and_the_seed(capsys):
    outputs = []
    for seed in "112":
        assert (
            run(
                [
                    "simulate",
                    "--json",
                    "--runs",
                    "50",
                    "--auc",
                    "0.7",
                    "--good",
                    "1",
                    "--poor",
                    "0",
                    "--seed",
                    seed,
                ]
            )
            == 0
        )
        outputs.append(json.loads(capsys.readouterr().out)["fusion"])
    assert outputs[0] == outputs[1] != outputs[2]
    assert outputs[0]["avg"]["auc"] == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--auc", "1.5"], "between 0 and 1"),
        (["--auc", "nan"], "between 0 and 1"),
        (["--positives", "0"], "--positives"),
        (["--runs", "100000000"], "lower --runs"),
        (["--plot", __file__], "takes a directory"),
    ],
)
def test_a_bad_flag_gets_one_sentence(flags, message, capsys):
    assert run(["simulate", *flags]) == 2
    assert message in capsys.readouterr().err


def test_plots_without_matplotlib_name_the_extra(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert run(["simulate", "--plot", str(tmp_path)]) == 2
    assert "streamdet[plot]" in capsys.readouterr().err
