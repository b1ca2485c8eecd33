"""The commands that read finished files."""

import gzip
import json
import os
import random
import threading

import pytest

from streamdet._commands import synthetic
from support.commands import mean_ranks

ALERT_FIELDS = {
    "id",
    "time",
    "entity",
    "rank",
    "surprise",
    "summary",
    "reasons",
    "detectors",
    "count",
    "record",
}
QUICK = ("--detector", "tail")


def count_records(path):
    return sum(not line.startswith("#") for line in path.read_text().splitlines())


def test_scan_lists_the_attack_first_with_every_promised_field(cli, scan_log):
    result = cli("scan", scan_log)
    assert result.status == 0
    assert result.rows[0]["entity"] == result.rows[0]["record"]["id.orig_h"] == synthetic.SCANNER
    assert set(result.rows[0]) >= ALERT_FIELDS
    assert "the format is zeek" in result.err
    assert "mfl sits out" in result.err


def test_top_lists_entities_whether_alerted_or_not(cli, scan_log):
    entities = [row["entity"] for row in cli("scan", scan_log, "--top", 4, *QUICK).rows]
    assert entities[0] == synthetic.SCANNER
    assert len(set(entities)) == 4


def test_no_group_gives_an_alert_for_each_record_over_the_threshold(cli, scan_log):
    over = [row for row in cli("score", scan_log, *QUICK).rows if (row["rank"] or 0) >= 0.999]
    alerts = cli("scan", scan_log, "--no-group", "--threshold", 0.999, *QUICK).rows
    assert len(over) > 100
    assert [(row["time"], row["entity"]) for row in alerts] == [(row["time"], row["entity"]) for row in over]


def test_score_gives_a_line_for_each_record_and_nulls_in_warm_up(cli, scan_log):
    rows = cli("score", scan_log, "--detector", "tail", "--detector", "hst").rows
    assert [row["n"] for row in rows] == list(range(1, count_records(scan_log) + 1))
    assert rows[0]["time"].startswith("2026-03-02T08:00:")
    assert (rows[0]["rank"], rows[0]["surprise"], rows[0]["detectors"]) == (None, None, {})
    assert 0 <= rows[-1]["rank"] <= 1
    assert list(rows[-1]["detectors"]) == ["tail", "hst"]


def test_score_is_the_same_however_the_input_is_packed_split_or_cut(cli, scan_log, tmp_path):
    whole = cli("score", scan_log).out
    lines = scan_log.read_bytes().splitlines(keepends=True)
    (tmp_path / "z").write_bytes(gzip.compress(b"".join(lines[:100])))
    (tmp_path / "a").write_bytes(b"".join(lines[:7] + lines[100:]))
    assert cli("score", tmp_path / "z", tmp_path / "a").out == whole

    def dribble():
        sizes = random.Random(0)
        with scan_log.open("rb") as log, (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            while piece := log.read(sizes.randint(1, 300)):
                pipe.write(piece)

    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=dribble, daemon=True).start()
    assert cli("score", tmp_path / "pipe").out == whole
    assert cli("score", scan_log, "--seed", 1).out != whole


def test_a_table_without_time_or_address_is_scored(cli, tmp_path):
    rng = random.Random(0)
    rows = [f"{rng.gauss(0, 1):.3f},{rng.gauss(5, 1):.3f}\n" for _ in range(600)]
    (tmp_path / "t.csv").write_text("".join(["x,y\n", *rows, "90.0,-70.0\n"]))
    *usual, outlier = cli("score", tmp_path / "t.csv").rows
    assert (outlier["time"], outlier["entity"]) == (None, None)
    assert outlier["surprise"] > max(row["surprise"] or 0 for row in usual)


def test_training_brings_the_forest_in(cli, scan_log):
    training = ("--train", scan_log, "--label", "label", "--positive")
    result = cli("score", scan_log, "--detector", "mfl", *training, "scan")
    assert "of which 300 are attacks" in result.err
    scanner, others = mean_ranks(result.rows, "mfl", synthetic.SCANNER)
    assert scanner > others + 0.2
    refused = cli("score", scan_log, *training, "Botnet")
    assert (refused.status, refused.out) == (2, "")
    assert '"Botnet" matches no label' in refused.err


def test_file_sinks_append_and_leave_stdout_empty(cli, scan_log, tmp_path):
    first, second = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    first.write_text("earlier\n")
    result = cli("scan", scan_log, "--sink", first, "--sink", second, "--quiet", *QUICK)
    assert (result.status, result.out, result.err) == (0, "", "")
    assert first.read_text() == "earlier\n" + second.read_text()
    assert json.loads(second.read_text().splitlines()[0])["entity"] == synthetic.SCANNER


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
def test_a_full_disk_is_a_failure_while_running(cli, scan_log):
    result = cli("scan", scan_log, "--sink", "/dev/full", *QUICK)
    assert result.status == 1
    assert "No space left" in result.err


def test_watch_once_reads_the_sources_of_a_config(cli, scan_log, tmp_path):
    (tmp_path / "a.toml").write_text(f'source = ["{scan_log}"]\nonce = true\ndetector = "tail"')
    silent = cli("watch", "--config", tmp_path / "a.toml")
    assert (silent.status, silent.out) == (0, "")
    assert "without --from-start" in silent.err
    alerts = cli("watch", "--config", tmp_path / "a.toml", "--from-start").rows
    assert synthetic.SCANNER in {alert["entity"] for alert in alerts}


def test_inspect_accounts_for_every_line(cli, scan_log, tmp_path):
    (tmp_path / "a.log").write_text(scan_log.read_text() + "torn\n")
    good = count_records(scan_log)
    [report] = cli("inspect", tmp_path / "a.log", "--json").rows
    assert [report[key] for key in ("format", "good", "skipped", "rejected")] == ["zeek", good, 7, 1]
    assert report["first_rejected"][0]["place"] == f"{tmp_path / 'a.log'}:{good + 8}"
    assert report["kinds"]["flow"]["features"]
    assert f"{good:,} good, 7 skipped, 1 rejected" in cli("inspect", tmp_path / "a.log").out
    records = cli("inspect", tmp_path / "a.log", "--records").rows
    assert sum(record["label"] == "port_scan" for record in records) == 300
    assert len(records) == good


def test_too_short_a_log_says_why_nothing_was_found(cli, tmp_path):
    (tmp_path / "a.log").write_text(synthetic.zeek_log(synthetic.upload(synthetic.START)))
    result = cli("scan", tmp_path / "a.log")
    assert (result.status, result.out) == (0, "")
    assert "none was scored" in result.err


def test_a_scan_that_scored_nothing_gives_no_all_clear(cli, scan_log):
    last_words = cli("scan", scan_log, "--detector", "mfl").err.splitlines()[-1]
    assert last_words.endswith("records, none of them scored")


def test_scan_counts_the_alerts_that_it_leaves_out(cli, scan_log):
    flags = ("scan", scan_log, "--no-group", "--threshold", 0.99, *QUICK)
    every, severe = cli(*flags), cli(*flags, "--min-severity", "high")
    assert "left out" not in every.err
    assert f"({len(every.rows) - len(severe.rows)} left out" in severe.err


def test_the_demo_says_that_it_is_synthetic_and_alerts_as_its_log_does(cli, tmp_path):
    demo = cli("demo", "--save", tmp_path / "conn.log")
    assert "synthetic" in demo.err
    assert {synthetic.SCANNER, synthetic.BEACON_HOST} <= {alert["entity"] for alert in demo.rows}
    assert cli("watch", tmp_path / "conn.log", "--from-start", "--once").rows == demo.rows
    assert cli("demo", "--save", tmp_path / "conn.log").status == 2


def test_plugins_lists_each_kind_with_its_options(cli):
    [listing] = cli("plugins", "--json").rows
    assert "nu" in next(one for one in listing["detectors"] if one["name"] == "ocsvm")["options"]
    assert {"unixgram", "zeek", "ocsvm", "stdout"} <= set(cli("plugins").out.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan gone.log", "cannot read gone.log: No such file"),
        ("scan conn.log gone.log", "cannot read gone.log"),
        ("scan empty.log", "empty.log is empty"),
        ("score header.log", "found no records in header.log"),
        ("inspect binary.log", "binary"),
        ("watch binary.log", "binary"),
        ("scan conn.log --detector nope", 'no detector called "nope"'),
        ("scan conn.log --detecter hst", "--detector"),
        ("scan conn.log --top 0", "--top"),
        ("scan conn.log --window soon", "--window"),
        ("scan conn.log --config gone.toml", "cannot read gone.toml"),
        ("scan conn.log --sink gone/alerts.jsonl", "cannot write to gone/alerts.jsonl"),
        ("scan conn.log --entity nope", "nope"),
        ("scan tcp://127.0.0.1:0", "never ends"),
        ("watch tpc://127.0.0.1:0", 'no source for "tpc:"'),
        ("scan", "FILE"),
        ("scna", "scan"),
    ],
)
def test_a_mistake_gets_one_sentence_and_status_2(cli, scan_log, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conn.log").symlink_to(scan_log)
    (tmp_path / "empty.log").touch()
    (tmp_path / "header.log").write_text(synthetic.zeek_header())
    (tmp_path / "binary.log").write_bytes(random.Random(0).randbytes(9000))
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert result.err.splitlines()[-1].startswith("streamdet: error: ")
    assert message in result.err.splitlines()[-1]
