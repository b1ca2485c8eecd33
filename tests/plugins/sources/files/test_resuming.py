"""Inodes that have gone to other files. That cannot be forced, so the stored positions are edited."""

import json
import shutil

import pytest

from streamdet_plugins.sources.files.source import FileSource
from support.sources import joined, numbered, read_to_end

HEADER = b"#names\n"


def run(log, positions=()):
    source = FileSource(str(log))
    source.resume(positions)
    chunks = read_to_end(source)
    latest = {chunk.serial: chunk.position for chunk in chunks if chunk.position}
    return joined(chunks), json.loads(json.dumps(list(latest.values())))


def with_inode_of(path, positions):
    return [one | {"inode": path.stat().st_ino} if "inode" in one else one for one in positions]


@pytest.mark.parametrize("name", ["secrets.txt", "other.log.1"])
def test_an_unrelated_file_with_a_reused_inode_is_not_read(tmp_path, name):
    (log := tmp_path / "conn.log").write_bytes(numbered(1, 3))
    _, positions = run(log)
    (stranger := tmp_path / name).write_bytes(numbered(100, 200))
    log.write_bytes(numbered(4, 5))
    assert run(log, with_inode_of(stranger, positions))[0] == numbered(4, 5)


def test_a_copy_with_the_inode_of_a_file_that_had_only_a_header_is_not_read_again(tmp_path):
    (log := tmp_path / "conn.log").write_bytes(HEADER)
    _, positions = run(log)
    (tmp_path / "new").write_bytes(HEADER + numbered(1, 30))
    (tmp_path / "new").replace(log)
    copy = shutil.copy(log, tmp_path / "conn.log.1")  # copytruncate, not yet truncated
    data, _ = run(log, with_inode_of(copy, positions))
    assert data.replace(HEADER, b"") == numbered(1, 30)
