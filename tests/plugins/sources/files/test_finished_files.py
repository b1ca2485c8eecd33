import bz2
import gzip
import lzma
import os
import threading
from pathlib import Path

import pytest

from streamdet import UsageError
from streamdet_plugins.sources.files.archives import BLOCK_BYTES, unpack
from streamdet_plugins.sources.files.rotated_names import oldest_first
from streamdet_plugins.sources.files.source import FileSource
from support.sources import append, joined, numbered, read_to_end

packers = pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])


def read(spec, **options):
    return read_to_end(FileSource(str(spec), **options))


@packers
def test_an_archive_is_known_by_content_and_may_have_several_members(tmp_path, pack):
    (tmp_path / "plain.log").write_bytes(pack(numbered(1, 5)) + pack(numbered(6, 9) + b"end") + b"\0" * 9)
    assert joined(read(tmp_path / "plain.log")) == numbered(1, 9) + b"end"


@packers
def test_an_archive_may_arrive_byte_by_byte(pack):
    packed = pack(numbered(1, 50))
    assert b"".join(unpack(bytes([byte]) for byte in packed)) == numbered(1, 50)


@pytest.mark.parametrize("byte", [b"\n", b"x"])
def test_a_highly_packed_archive_unpacks_in_bounded_blocks(byte):
    sizes = [len(block) for block in unpack(iter([gzip.compress(byte * 6 * BLOCK_BYTES)]))]
    assert sum(sizes) == 6 * BLOCK_BYTES
    assert max(sizes) <= 2 * BLOCK_BYTES


def test_a_truncated_archive_keeps_its_whole_lines_and_says_so(tmp_path, caplog):
    (tmp_path / "a.gz").write_bytes(gzip.compress(numbered(1, 5000))[:5000])
    data = joined(read(tmp_path / "a.gz"))
    assert data == numbered(1, data.count(b"\n"))
    assert data.count(b"\n") > 1000
    assert "a.gz is an archive that is cut short" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (gzip.compress(b""), "is empty"), (b"\x1f\x8b" + b"junk" * 9, "is corrupt")],
    ids=["empty", "empty archive", "corrupt archive"],
)
def test_a_named_file_with_nothing_in_it_is_an_error_but_not_in_a_directory(tmp_path, content, message):
    (tmp_path / "a.log").write_bytes(content)
    (tmp_path / "b.log").write_bytes(b"kept\n")
    with pytest.raises(UsageError, match=message):
        read(tmp_path / "a.log")
    assert joined(read(tmp_path)) == b"kept\n"


@pytest.mark.parametrize(("name", "message"), [("gone.log", "No such file"), ("*.log", "no files")])
def test_a_missing_file_is_an_error(tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path / name)


def test_a_directory_is_read_deeply_in_order_without_hidden_files(tmp_path):
    for name in ["day10/a.log", "day2/b.log", "day2/a.log", "day2/.swap", ".status/a.log"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    assert joined(read(tmp_path)).split() == [b"day2/a.log", b"day2/b.log", b"day10/a.log"]
    assert joined(read(tmp_path / "*/a.log")).split() == [b"day2/a.log", b"day10/a.log"]


def test_a_name_that_looks_like_a_glob_is_taken_literally_if_it_exists(tmp_path):
    (tmp_path / "conn[1].log").write_bytes(b"mine\n")
    (tmp_path / "conn1.log").write_bytes(b"other\n")
    assert joined(read(tmp_path / "conn[1].log")) == b"mine\n"


@pytest.mark.parametrize(
    "names",
    [
        "conn.log.10.gz conn.log.2.gz conn.log.1 conn.log",
        "conn.log-20260301.gz conn.log-20260302 conn.log",
        "conn.2026-03-02-09-00-00.log conn.2026-03-02-10-00-00.log conn.log",
        "conn.08.log.gz conn.09.log.gz conn.10.log.gz conn.11.log.gz conn.log",
        "conn.2.log conn.1.log conn.log",
        "part1.csv part2.csv part10.csv",
    ],
)
def test_rotated_files_come_oldest_first(names):
    paths = [Path(name) for name in names.split()]
    assert oldest_first(paths[::-1]) == paths


def test_a_growing_file_ends_where_it_ended_when_reading_began(tmp_path):
    (tmp_path / "a.log").write_bytes(numbered(1, 3))
    source = FileSource(str(tmp_path / "a.log"))
    source.open()
    assert joined(source.poll(0)) == numbered(1, 3)
    append(tmp_path / "a.log", numbered(4, 5))
    assert [(chunk.data, chunk.last) for chunk in source.poll(0)] == [(b"", True)]
    assert source.poll(0) is None
    assert source.progress() == 1


def test_without_from_start_a_finished_file_is_history(tmp_path):
    (tmp_path / "a.log").write_bytes(numbered(1, 3))
    chunks = read(tmp_path / "a.log", from_start=False)
    assert joined(chunks) == numbered(1, 3)
    assert all(chunk.history for chunk in chunks if chunk.data)
    assert chunks[-1].last


def test_a_named_pipe_is_read_until_its_writer_leaves(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=append, args=(tmp_path / "pipe", numbered(1, 9)), daemon=True).start()
    chunks = read(tmp_path / "pipe", follow=True, from_start=False)
    assert joined(chunks) == numbered(1, 9)
    assert not any(chunk.history for chunk in chunks)
