import gzip
import os
import shutil

import pytest

from streamdet_plugins.sources.files.follower import Follower
from streamdet_plugins.sources.files.source import FileSource
from support.sources import append, joined, numbered


class Stepper:
    """A follower with a clock that the test moves."""

    def __init__(self, spec, from_start, options):
        self.now = 0.0
        self.follower = Follower(str(spec), FileSource.Options(**options), lambda: self.now)
        self.follower.start(from_start=from_start)

    def chunks(self):
        """Without those that only report a position."""
        self.now += 0.001
        return [chunk for _ in range(20) for chunk in self.follower.step() if chunk.data or chunk.last]

    def read(self):
        return joined(self.chunks())


@pytest.fixture
def follow():
    steppers = []

    def start(spec, from_start=True, **options):
        steppers.append(Stepper(spec, from_start, options))
        return steppers[-1]

    yield start
    for stepper in steppers:
        stepper.follower.close()


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "conn.log"
    path.write_bytes(numbered(1, 3))
    return path


def test_old_lines_are_backlog_and_new_ones_are_live(follow, log):
    tail = follow(log)
    append(log, numbered(4, 5))
    seen = [(chunk.data, chunk.backlog, chunk.history) for chunk in tail.chunks()]
    assert seen == [(numbered(1, 3), True, False), (numbered(4, 5), False, False)]


def test_without_from_start_the_header_and_the_recent_lines_are_history(follow, log):
    log.write_bytes(b"#one\n#two\nnames\n" + numbered(100, 999))
    tail = follow(log, from_start=False, history_bytes=len(numbered(998, 999)) - 3)
    append(log, b"new\n")
    seen = [(chunk.data, chunk.history, chunk.after_gap) for chunk in tail.chunks()]
    assert seen == [
        (b"#one\n#two\nnames\n", True, False),
        (numbered(998, 999), True, True),
        (b"new\n", False, False),
    ]


def test_history_goes_to_the_newest_files_and_the_others_are_still_followed(follow, log):
    old = log.with_name("old.log")
    old.write_bytes(b"names\n" + numbered(7, 9))
    os.utime(old, (0, 0))
    tail = follow(log.parent, from_start=False, total_history_bytes=log.stat().st_size)
    assert tail.read() == numbered(1, 3) + b"names\n"
    append(old, b"new\n")
    assert tail.read() == b"new\n"


def test_a_missing_file_is_waited_for_and_read_from_its_first_byte(tmp_path, caplog):
    source = FileSource(str(tmp_path / "later.log"), follow=True, from_start=False)
    source.open()
    assert joined(source.poll(0)) == b""
    assert "waiting for" in caplog.text
    (tmp_path / "later.log").write_bytes(b"x\n")
    assert [(chunk.data, chunk.history) for chunk in source.poll(0) if chunk.data] == [(b"x\n", False)]
    source.close()


@pytest.mark.parametrize("pattern", ["conn.log", "conn.log*", "."])
def test_a_renamed_file_is_drained_before_its_successor_and_never_read_again(follow, log, pattern):
    tail = follow(log.parent / pattern)
    tail.read()
    old = log.rename(log.with_name("conn.log.1"))
    assert tail.read() == b""
    append(old, numbered(4, 200_000))
    log.write_bytes(b"successor\n")
    chunks = tail.chunks()
    assert joined(chunks) == numbered(4, 200_000) + b"successor\n"
    assert chunks[0].serial != chunks[-1].serial


def test_a_rotated_file_is_closed_only_after_a_quiet_time(follow, log):
    tail = follow(log, rotate_wait_s=5)
    tail.read()
    old = log.rename(log.with_name("conn.log.1"))
    for _ in range(3):
        tail.now += 4
        append(old, b"late\n")
        assert [(chunk.data, chunk.last) for chunk in tail.chunks()] == [(b"late\n", False)]
    tail.now += 6
    assert [chunk.last for chunk in tail.chunks()] == [True]


@pytest.mark.parametrize("regrown", [numbered(4, 4), numbered(4, 6), numbered(4, 90)], ids=len)
def test_truncation_starts_a_new_stream_however_far_the_file_has_regrown(follow, log, regrown, caplog):
    os.utime(log, (0, 0))
    tail = follow(log)
    (old,) = tail.chunks()
    log.write_bytes(regrown)
    assert [(chunk.data, chunk.serial > old.serial) for chunk in tail.chunks()] == [(regrown, True)]
    tail.now += 6
    assert [(chunk.serial, chunk.last) for chunk in tail.chunks()] == [(old.serial, True)]
    assert "truncated" in caplog.text


def test_truncation_before_the_backlog_is_read_is_noticed(follow, log):
    tail = follow(log)
    log.write_bytes(b"x\n")
    assert tail.read() == b"x\n"


@pytest.mark.parametrize("looks_in_between", [True, False])
def test_the_copy_made_by_copytruncate_is_not_read_again(follow, log, looks_in_between):
    tail = follow(log.parent)
    tail.read()
    copy = shutil.copy(log, log.with_name("conn.log.1"))
    if looks_in_between:
        assert tail.read() == b""
    log.write_bytes(numbered(4, 5))
    assert tail.read() == numbered(4, 5)
    copy.rename(log.with_name("conn.log.2"))
    shutil.copy(log, copy)
    log.write_bytes(numbered(6, 7))
    assert tail.read() == numbered(6, 7)


def test_a_file_rotated_before_it_was_seen_is_read(follow, log):
    tail = follow(log.parent)
    tail.read()
    log.rename(log.with_name("conn.log.2"))
    log.with_name("conn.log.1").write_bytes(numbered(4, 5))
    log.write_bytes(numbered(6, 7))
    assert tail.read() == numbered(4, 7)


def test_a_swapped_symlink_is_followed(follow, log):
    link = log.with_name("current")
    link.symlink_to(log)
    tail = follow(link)
    tail.read()
    log.with_name("next.log").write_bytes(numbered(5, 6))
    link.unlink()
    link.symlink_to("next.log")
    append(log, numbered(4, 4))
    assert tail.read() == numbered(4, 6)


def test_a_file_and_a_link_to_it_are_read_once(follow, log):
    log.with_name("current").symlink_to(log)
    assert follow(log.parent).read() == numbered(1, 3)


def test_files_with_the_same_content_are_different_files(follow, log):
    tail = follow(log.parent / "*.log", from_start=False)
    tail.read()
    shutil.copy(log, log.with_name("other.log"))
    assert [(chunk.data, chunk.history) for chunk in tail.chunks()] == [(numbered(1, 3), False)]


def test_archives_are_read_at_the_start_but_not_when_rotation_makes_them(follow, log):
    log.with_name("conn.log.1.gz").write_bytes(gzip.compress(b"line 0\n"))
    tail = follow(log.parent)
    assert tail.read() == numbered(0, 3)
    packed = log.with_name("packed")
    packed.touch()
    assert tail.read() == b""
    packed.write_bytes(gzip.compress(numbered(1, 3)))
    assert tail.read() == b""


def test_a_busy_file_does_not_starve_another(follow, log):
    quiet = log.with_name("quiet.log")
    quiet.touch()
    tail = follow(log.parent)
    tail.read()
    append(log, b"busy\n" * 1_000_000)
    append(quiet, b"quiet\n")
    data = joined(tail.follower.step())
    assert b"quiet\n" in data
    assert len(data) <= 1 << 20


def test_more_files_than_may_be_open_are_all_followed(follow, tmp_path):
    paths = [tmp_path / f"{name}.log" for name in "abcde"]
    for path in paths:
        path.write_text(f"names\n{path.stem}1\n")
    tail = follow(tmp_path, max_open_files=2)
    assert tail.read() == b"".join(path.read_bytes() for path in paths)
    for path in paths:
        append(path, f"{path.stem}2\n".encode())
        os.utime(path, (2e9, 2e9))
    live = joined(chunk for chunk in tail.chunks() if not chunk.history)
    assert sorted(live.split()) == [b"a2", b"b2", b"c2", b"d2", b"e2"]


def test_among_many_quiet_files_an_active_one_is_read_at_once_and_any_other_soon(follow, tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.log").write_bytes(b"")
        os.utime(tmp_path / f"{number}.log", (number, number))
    tail = follow(tmp_path)
    tail.read()
    append(tmp_path / "0.log", b"one\n")
    tail.now += 1
    assert tail.read() == b"one\n"
    for number in range(25, 30):
        append(tmp_path / f"{number}.log", b"\n")
    assert tail.read() == b"\n" * 5
    append(tmp_path / "0.log", b"two\n")
    assert tail.read() == b"two\n"


def test_the_quiet_time_of_a_rotated_file_starts_at_the_rotation(follow, log):
    tail = follow(log)
    tail.read()
    tail.now += 60
    log.rename(f"{log}.1")
    assert not any(chunk.last for chunk in tail.chunks())


@pytest.mark.parametrize("looks_in_between", [True, False])
@pytest.mark.parametrize("spec", ["current/conn.log", "current"])
def test_zeek_s_hourly_rotation_gives_each_line_once(follow, tmp_path, spec, looks_in_between):
    for name in ("spool", "2026-03-02"):
        (tmp_path / name).mkdir()
    (tmp_path / "current").symlink_to("spool")
    log, read = tmp_path / "spool/conn.log", b""
    tail = follow(tmp_path / spec, rotated_dirs=[f"{tmp_path}/20*"])
    for hour in range(3):
        append(log, b"#header\n" + numbered(10 * hour, 10 * hour + 4))
        tail.now += 20
        read += tail.read()
        append(log, numbered(10 * hour + 5, 10 * hour + 9))
        closed = log.rename(log.with_name(f"conn.2026-03-02-0{hour}-00-00.log"))
        read += tail.read() if looks_in_between else b""
        archive = tmp_path / f"2026-03-02/conn.0{hour}:00:00-0{hour + 1}:00:00.log.gz"
        archive.write_bytes(gzip.compress(closed.read_bytes()))
        closed.unlink()
    for _ in range(3):
        tail.now += 20
        read += tail.read()
    assert read.replace(b"#header\n", b"") == numbered(0, 29)


@pytest.mark.parametrize(("lines", "rest_s"), [(10, 60), (100_000, 15)])
def test_a_file_that_grows_fast_is_looked_at_more_often(tmp_path, monkeypatch, lines, rest_s):
    (tmp_path / "a.log").write_bytes(numbered(1, lines))
    source = FileSource(str(tmp_path / "a.log"), FileSource.Options(poll_interval_s=60), follow=True)
    rests = []
    monkeypatch.setattr("streamdet_plugins.sources.files.source.time.sleep", rests.append)
    source.open()
    while len(rests) < 2:
        source.poll(100)
    source.close()
    assert rests == pytest.approx([rest_s, 60], abs=5)
