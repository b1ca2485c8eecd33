"""What happens to files while `watch` is down."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.sources import append
from support.traffic import HEADER, QUICK, ROWS, counts, status


def rows(first, end):
    return b"".join(ROWS[first:end])


def rename(log):
    log.rename(f"{log}.1")


def copytruncate(log):
    shutil.copy(log, f"{log}.1")
    log.write_bytes(b"")


def rename_and_compress(log, to=None):
    (to or log.with_name("conn.log.1.gz")).write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


def archive_as_zeek_does(log):
    (day := log.parents[1] / "2026-03-02").mkdir()
    rename_and_compress(log, day / "conn.08:00:00-09:00:00.log.gz")


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "current" / "conn.log"
    path.parent.mkdir()
    path.write_bytes(HEADER + rows(0, 40))
    return path


@pytest.fixture
def run(cli, tmp_path):
    def once(spec):
        state = tmp_path / "state"
        result = cli("watch", spec, "--from-start", "--once", "--state", state, *QUICK)
        assert result.status == 0, result.err
        return result

    return once


@pytest.mark.parametrize("pattern", ["conn.log", "conn.log*"])
@pytest.mark.parametrize("rotate", [rename, copytruncate, rename_and_compress, archive_as_zeek_does])
def test_each_record_counts_once_across_a_rotation_while_down(run, log, tmp_path, rotate, pattern):
    run(log.with_name(pattern))
    append(log, rows(40, 70))
    rotate(log)
    append(log, HEADER + rows(70, 170))
    for _ in range(2):
        run(log.with_name(pattern))
        assert counts(tmp_path / "state") == (170, 170, 0)


def test_a_misspelt_column_is_refused_after_a_restart_and_costs_no_line(run, cli, log, tmp_path):
    run(log)
    append(log, rows(40, 70))
    refused = cli("watch", log, "--once", "--state", tmp_path / "state", "--entity", "nobody", *QUICK)
    assert (refused.status, 'no column "nobody"' in refused.err) == (2, True)
    run(log)
    assert counts(tmp_path / "state") == (70, 70, 0)


def test_a_file_that_came_and_went_while_down_is_read(run, log, tmp_path):
    run(log)
    log.rename(f"{log}.2")
    log.with_name("conn.log.1").write_bytes(HEADER + rows(40, 70))
    log.write_bytes(HEADER + rows(70, 80))
    run(log)
    assert counts(tmp_path / "state") == (80, 80, 0)


def test_a_file_that_was_replaced_by_a_longer_one_is_read_whole_and_the_loss_is_said(run, log, tmp_path):
    run(log)
    log.write_bytes(HEADER + rows(100, 200))
    assert "is gone" in run(log).err
    assert counts(tmp_path / "state") == (140, 140, 0)
    assert status(tmp_path / "state")["losses"] == {"missing_files": 1}


def test_damaged_memory_costs_a_warm_up_but_not_the_position(run, log, tmp_path):
    run(log)
    with closing(sqlite3.connect(tmp_path / "state/state.db")) as database, database:
        database.execute("UPDATE blobs SET value = zeroblob(length(value))")
    append(log, rows(40, 50))
    assert "warm-up begins again" in run(log).err
    assert counts(tmp_path / "state") == (50, 10, 0)
