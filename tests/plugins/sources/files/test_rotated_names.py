"""Rotations while no run is reading, under the names that real programs give."""

import gzip
import json
import os
import time

import pytest

from streamdet_plugins.sources.files import known_files
from streamdet_plugins.sources.files.source import FileSource
from support.sources import append, joined, numbered, read_to_end

DAY = 86400


class Runs:
    """Each call is a run to the present end, which goes on from the one before."""

    def __init__(self, spec):
        self.spec, self.positions, self.missing = str(spec), {}, 0

    def __call__(self, **options):
        source = FileSource(self.spec, FileSource.Options(**options))
        source.resume(list(self.positions.values()))
        chunks = read_to_end(source)
        for chunk in chunks:
            self.missing += (chunk.losses or {}).get("missing_files", 0)
            if chunk.position:
                self.positions[chunk.serial] = json.loads(json.dumps(chunk.position))
            elif chunk.last:
                del self.positions[chunk.serial]
        return joined(chunks)


def put(path, data, age_s=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    os.utime(path, (time.time() - age_s,) * 2)


def move(log, to, *, copies=False):
    if copies or to.suffix == ".gz":
        put(to, log.read_bytes())
        log.write_bytes(b"") if copies else log.unlink()
    else:
        to.parent.mkdir(exist_ok=True)
        log.rename(to)


@pytest.mark.parametrize("how", ["rename", "copytruncate", "compress"])
@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        "json_streaming_conn.log json_streaming_conn.2.log json_streaming_conn.1.log",
        "access.log access.log.1 access.log.0",
        "syslog syslog-2026030209 syslog-2026030210",
        "eve.json eve.json-20260302-1772442000 eve.json-20260302-1772445600",
        "eve.json eve.json.2026-03-02T09:00:00Z eve.json.2026-03-02T10:00:00Z",
        "eve.json eve-20260301.json eve-20260302.json",
        "eve.json eve-2026-03-02-09:00.json eve-2026-03-02-10:00.json",
        "fw-10.0.0.1.log fw-10.0.0.1-2026-02.log fw-10.0.0.1-2026-03.log",
        "web-01.log web-01-2026-03-02T09-00-00.000.log web-01-2026-03-02T10-00-00.000.log",
        "conn.log conn__2026-03-02-09-00-00__2026-03-02-10-00-00__.log conn__2026-03-02-10-00-00__.log",
        # These are known only by the file that turns up under one of them.
        "conn.log conn_1.log conn_2.log",
        "syslog syslog.1.old syslog.2.old",
        "access.log access-2026-03-02T09-00-00.000-size.log access-2026-03-02T10-00-00.000-size.log",
    ],
)
def test_two_rotations_give_each_line_once(tmp_path, names, whole_folder, how):
    live, *rotated = names.split()
    older, newer = (tmp_path / (f"{name}.gz" if how == "compress" else name) for name in rotated)
    log, run = tmp_path / live, Runs(tmp_path if whole_folder else tmp_path / live)
    put(log, numbered(1, 10), age_s=60)
    assert run() == numbered(1, 10)
    append(log, numbered(11, 20))
    move(log, older, copies=how == "copytruncate")
    put(newer, numbered(21, 30))
    append(log, numbered(31, 40))
    data = run()
    assert sorted(data.splitlines()) == sorted(numbered(11, 40).splitlines())
    assert whole_folder or data == numbered(11, 40)
    assert (run(), run.missing) == (b"", 0)


@pytest.mark.parametrize(
    "others", ["eve.443.json", "eve-2.json", "eve-10.10.10.10.json", "eve.1.json eve.1.json.1", "events.json"]
)
def test_another_log_with_a_like_name_is_not_read(tmp_path, others):
    log, run = tmp_path / "eve.json", Runs(tmp_path / "eve.json")
    put(log, numbered(1, 10))
    run()
    move(log, tmp_path / "eve.json.1")
    for name in others.split():
        put(tmp_path / name, numbered(100, 110))
    put(log, numbered(11, 20))
    assert (run(), run.missing) == (numbered(11, 20), 0)


def test_dated_live_files_that_were_compressed_out_of_the_glob_are_read(tmp_path):
    run = Runs(tmp_path / "eve-*.json")
    put(first := tmp_path / "eve-2026-03-02-09:00.json", numbered(1, 10))
    run()
    append(first, numbered(11, 20))
    move(first, tmp_path / f"{first.name}.gz")
    put(tmp_path / "eve-2026-03-02-10:00.json.gz", numbered(21, 30))
    put(tmp_path / "eve-2026-03-02-11:00.json", numbered(31, 40))
    assert (run(), run(), run.missing) == (numbered(11, 40), b"", 0)


@pytest.mark.parametrize(
    ("ours", "other", "said"),
    [
        ("conn.log.3", "conn.log.1", "number 2 of the files after"),
        ("conn.3.log", "conn.1.log", "number 2 of the files after"),
        ("conn.log.older", "conn.log.old", "conn.log.old was not read"),
        ("elsewhere/conn.log.gz", "conn.1.log", "is gone"),
    ],
)
def test_lines_that_may_be_lost_are_said_and_counted_once(tmp_path, caplog, ours, other, said):
    log, run = tmp_path / "conn.log", Runs(tmp_path / "conn.log")
    put(log, numbered(1, 10))
    run()
    move(log, tmp_path / ours)
    put(tmp_path / other, numbered(21, 30))
    put(log, numbered(31, 40))
    run(), run()
    assert said in caplog.text
    assert run.missing == 1


def test_a_missing_file_goes_on_when_its_folder_is_named_and_older_ones_there_stay_unread(tmp_path):
    log, run = tmp_path / "conn.log", Runs(tmp_path / "conn.log")
    put(tmp_path / "old/conn.log.2.gz", numbered(100, 110), age_s=3600)
    put(log, numbered(1, 10))
    run()
    append(log, numbered(11, 20))
    move(log, tmp_path / "old/conn.log.1.gz")
    put(log, numbered(21, 30))
    assert run() == numbered(21, 30)
    assert run(rotated_dirs=[str(tmp_path / "old")]) == numbered(11, 20)
    assert run(rotated_dirs=[str(tmp_path / "old")]) == b""


@pytest.fixture
def zeek(tmp_path):
    """zeekctl's layout, with archives from an hour, a day and months ago."""
    (tmp_path / "spool/logger-1").mkdir(parents=True)
    (logs := tmp_path / "logs").mkdir()
    (logs / "current").symlink_to(tmp_path / "spool/logger-1")
    for n, (day, age_s) in enumerate(
        {"2025-11-01": 120 * DAY, "2026-03-01": DAY, "2026-03-02": 3600}.items()
    ):
        put(logs / day / "conn.07:00:00-08:00:00.log.gz", numbered(1000 + n, 1000 + n), age_s)
    put(logs / "current/conn.log", numbered(1, 10))
    return logs


@pytest.mark.parametrize("ending", [".log.gz", ".log", "-logger-1.log.gz"])
@pytest.mark.parametrize("spec", ["current/conn.log", "current", "current/*.log"])
def test_what_zeekctl_archived_is_read_once_and_its_older_archives_never(zeek, spec, ending):
    log, run = zeek / "current/conn.log", Runs(zeek / spec)
    assert run() == numbered(1, 10)
    append(log, numbered(11, 20))
    move(log, zeek / f"2026-03-02/conn.23:00:00-00:00:00{ending}")
    put(zeek / f"2026-03-03/conn.00:00:00-01:00:00{ending}", numbered(21, 30))
    put(zeek / "2026-03-03/conn.00:00:00-01:00:00-logger-2.log.gz", b"another logger's\n")
    put(zeek / f"2026-03-03/conn-summary.00:00:00-01:00:00{ending}", b"a report\n")
    put(log, numbered(31, 40))
    assert (run(), run(), run.missing) == (numbered(11, 40), b"", 0)


def test_a_log_that_zeek_has_not_made_again_yet_is_read_from_the_archive(zeek):
    log, run = zeek / "current/conn.log", Runs(zeek / "current/conn.log")
    run()
    append(log, numbered(11, 20))
    move(log, zeek / "2026-03-02/conn.09:00:00-10:00:00.log.gz")
    assert (run(), run(), run.missing) == (numbered(11, 20), b"", 0)


@pytest.mark.parametrize("spec", ["current/*.log", "current"])
def test_a_zeek_log_that_was_never_seen_live_is_read_from_the_archive(zeek, spec):
    run = Runs(zeek / spec)
    run()
    put(zeek / "2026-03-02/notice.09:00:00-10:00:00.log.gz", b"notice\n")
    assert (run(), run()) == (b"notice\n", b"")


def test_a_start_while_zeekctl_compresses_reads_the_plain_file(zeek, caplog):
    run, data = Runs(zeek / "current/conn.log"), numbered(11, 20_000)
    run()
    put(closed := zeek / "current/conn.2026-03-02-09-00-00.log", data)
    archive = zeek / "2026-03-02/conn.09:00:00-10:00:00.log.gz"
    archive.write_bytes(gzip.compress(data)[:2000])
    assert run() == data
    move(closed, archive)
    assert run() == b""
    assert "cut short" not in caplog.text


def test_archives_are_not_read_again_once_their_marks_are_forgotten(zeek, monkeypatch):
    monkeypatch.setattr(known_files, "MAX_GONE", 2)
    log, run = zeek / "current/conn.log", Runs(zeek / "current/conn.log")
    read = run()
    for hour in range(1, 8):
        move(log, zeek / f"2026-03-02/conn.1{hour}:00:00-1{hour + 1}:00:00.log.gz")
        put(log, numbered(10 * hour + 1, 10 * hour + 10))
        read += run() + run()
    assert read == numbered(1, 80)
