import json
import random

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from streamdet._commands import synthetic

LABELS = ("--label", "label", "--positive", "port_scan")


def surprises(result):
    assert result.status == 0, result.err
    return [json.loads(line)["surprise"] or 0 for line in result.out.splitlines()]


def test_eval_reports_what_score_and_watch_give(cli, scan_log, tmp_path):
    summary = json.loads(cli("eval", scan_log, *LABELS, "--json", "--plot", tmp_path).out)
    marks = [line.endswith("port_scan") for line in scan_log.read_text().splitlines() if line[0] != "#"]
    scores = surprises(cli("score", scan_log))
    assert summary["fused"]["auc"] == pytest.approx(roc_auc_score(marks, scores), abs=1e-4)
    assert summary["fused"]["ap"] == pytest.approx(average_precision_score(marks, scores), abs=1e-4)
    assert (summary["records"], summary["positives"], summary["unscored"]) == (len(marks), 300, 250)

    alerts = [json.loads(line) for line in cli("watch", scan_log, "--from-start", "--once").out.splitlines()]
    assert summary["fused"]["alerts"] == summary["fused"]["true_alerts"] == len(alerts) > 0
    assert summary["fused"]["first_alert_time"] == alerts[0]["time"]
    delay = alerts[0]["record"]["ts"] - synthetic.START - 6000
    assert summary["fused"]["seconds_to_first_alert"] == pytest.approx(delay, abs=0.01)

    assert list(summary["detectors"]) == ["ocsvm", "hst", "tail", "scan", "beacon"]
    assert summary["detectors"]["beacon"]["auc"] <= 0.5 < 0.9 < summary["detectors"]["tail"]["auc"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "precision-recall.png",
        "roc.png",
        "timeline.png",
    ]


def test_each_fusion_is_measured_for_itself(cli, scan_log):
    # Arbitrary marks, as every fusion finds the planted scan perfectly.
    summary = json.loads(cli("eval", scan_log, "--label", "uid", "--positive", "7$", "--json").out)
    assert len({row["auc"] for row in summary["fusions"].values()}) > 2


def test_the_table_names_every_contender(cli, scan_log):
    text = cli("eval", scan_log, *LABELS, "--detector", "tail", "--fusion", "max").out
    assert "max (in use)" in text
    assert text.splitlines()[-1].startswith("tail")


def test_renaming_shuffling_or_dropping_labels_leaves_the_scores_unchanged(cli, tmp_path):
    rows = np.random.default_rng(0).normal(size=(700, 3)).round(4)
    marks = [int(value > 1.5) for value in rows[:, 0]]

    def scored(names, labels, *flags):
        cells = [
            [*map(str, row), *[str(mark), "ab"[mark]][: len(names)]]
            for row, mark in zip(rows, labels, strict=True)
        ]
        path = tmp_path / "table.csv"
        path.write_text("".join(",".join(line) + "\n" for line in [["u", "v", "w", *names], *cells]))
        return surprises(cli("score", path, *flags))

    expected = scored([], marks)
    assert len(set(expected)) > 300
    assert scored(["label", "attack_cat"], marks) == expected
    assert scored(["Label", "detailed-label"], random.Random(0).sample(marks, len(marks))) == expected
    assert scored(["truth"], marks, "--label", "truth") == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "needs --label"),
        (("--label", "lable", "--positive", "x"), "label"),
        (("--label", "label", "--positive", "botnet"), "matches no"),
        (("--label", "label", "--positive", "."), "matches every"),
    ],
)
def test_unusable_labels_get_one_sentence(cli, scan_log, flags, words):
    result = cli("eval", scan_log, "--detector", "tail", *flags)
    assert (result.status, result.out) == (2, "")
    assert words in result.err.splitlines()[-1]
