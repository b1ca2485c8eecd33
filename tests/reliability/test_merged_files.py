"""Several files on one clock, through the commands and through `kill -9`."""

import gzip
import signal

import pytest

from support.traffic import HEADER, QUICK, ROWS, SCAN_ROWS, counts, scan_from, status

RECORDS = len(ROWS) + 3 * SCAN_ROWS

DIES_IN_MID_MERGE = """
import os, signal
import streamdet
from streamdet._daemon.commit.committer import StateCommitter
from streamdet._daemon.input import merge

merge.PIECE_RECORDS = 450
record = StateCommitter.record

def record_and_die(self, piece, outcome):
    record(self, piece, outcome)
    if piece.batches:
        self.commit()
        os.kill(os.getpid(), signal.SIGKILL)

StateCommitter.record = record_and_die

@streamdet.hookimpl
def streamdet_detectors():
    return []
"""


@pytest.fixture
def logs(tmp_path):
    """Two sensors' logs. The scans take turns between them."""
    (folder := tmp_path / "logs").mkdir()
    first = b"".join(ROWS[::2]) + b"torn\n" + scan_from("10.9.0.1") + scan_from("10.9.0.3", after_s=200)
    second = b"torn\n" + b"".join(ROWS[1::2]) + scan_from("10.9.0.2", after_s=100)
    (folder / "east.log").write_bytes(HEADER + first)
    (folder / "west.log.gz").write_bytes(gzip.compress(HEADER + second))
    return folder


def test_a_kill_in_mid_merge_loses_and_repeats_nothing(daemon, cli, logs, tmp_path):
    state, plugin = tmp_path / "state", tmp_path / "dies.py"
    plugin.write_text(DIES_IN_MID_MERGE)
    arguments = ("watch", logs, "--from-start", "--state", state, *QUICK)
    assert daemon(*arguments, "--plugin", plugin).end().status == -signal.SIGKILL
    good, learned, _ = counts(state)
    assert 0 < good == learned < len(ROWS) / 2

    alerts = cli(*arguments, "--once").rows
    assert list(dict.fromkeys(alert["entity"] for alert in alerts)) == ["10.9.0.1", "10.9.0.2", "10.9.0.3"]
    assert counts(state) == (RECORDS, RECORDS, 2)
    assert status(state)["skipped"] == 2 * HEADER.count(b"\n")


def test_a_scan_counts_each_line_of_merged_files_once_however_often_it_is_run(cli, logs, tmp_path):
    (logs / "north.log").write_bytes(HEADER + b"".join(ROWS[5:25]))
    for _ in range(2):
        assert cli("scan", logs, "--state", tmp_path / "state", *QUICK).status == 0
        now = status(tmp_path / "state")
        assert (now["good"], now["rejected"]) == (RECORDS + 20, 2)


def test_score_keeps_the_order_of_its_input(cli, logs):
    times = [row["time"] for row in cli("score", logs, *QUICK).rows]
    east = len(ROWS[::2]) + 2 * SCAN_ROWS
    assert times == sorted(times[:east]) + sorted(times[east:]) != sorted(times)
