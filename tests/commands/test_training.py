import random

import pytest


def table(path, names, seed):
    """Each column has the same cells, whichever others there are."""
    rng, lines = random.Random(seed), [",".join(names)]
    for _ in range(600):
        bad = rng.random() < 0.05
        cells = {"size": rng.gauss(50 if bad else 10, 2), "delay": rng.random(), "colour": rng.choice("rgb")}
        cells |= {"shape": rng.choice("ab"), "answer": "bad" if bad else "ok"}
        lines.append(",".join(str(cells.get(name, int(bad))) for name in names))
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def scores(cli, tmp_path):
    live = table(tmp_path / "live.csv", ["size", "delay", "shape", "colour"], seed=1)

    def trained_on(*names):
        history = table(tmp_path / "history.csv", names, seed=2)
        result = cli("score", live, "--train", history, "--label", "answer", "--positive", "bad")
        assert "mfl" in result.rows[-1]["detectors"]
        return result.rows

    return trained_on


def test_the_order_of_the_history_s_columns_changes_no_score(scores):
    names = ["size", "delay", "shape", "colour", "answer"]
    assert scores(*names) == scores(*reversed(names))
