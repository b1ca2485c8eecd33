"""How far a file has been read, and how to know that file again."""

# Neither inode nor content can tell alone: inodes are reused, and logs begin with the same header.

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from streamdet_plugins.sources.files.archives import MAGIC_BYTES, DamagedArchive, codec_for, unpack

ANCHOR_BYTES = 4096
DAY_NS = 86400 * 10**9
HEAD_LINES = 24
LOOK_BYTES = 64 << 10

_MAX_PACKED_LOOKS = 64  # bzip2 gives nothing until it has a whole block

FileId = tuple[int, int]
Stamp = tuple[int, int]
Head = tuple[int, ...]


@dataclass(frozen=True)
class Found:
    path: Path
    status: os.stat_result
    log: Path
    """The absolute path of the live log that it is, or was rotated from."""
    is_rotated: bool
    in_spec: bool
    is_guess: bool = False
    """Its name is no known rotation. It only starts alike, or it has an inode that may have been reused."""

    @property
    def identity(self) -> FileId:
        return file_id(self.status)


@dataclass(frozen=True)
class Mark:
    spec: str
    serial: int
    name: str
    """The stream's. It stays when the file is renamed."""
    log: str
    """The absolute path at which the file is, or once was, written."""
    folder: str
    """Where the file really is, past any symlinks."""
    inode: int
    changed_ns: int
    head: Head = ()
    """A checksum of each of the first lines."""
    offset: int = 0
    """In an archive, this counts unpacked bytes."""
    anchor: int = 0
    """A checksum of the bytes just before `offset`."""
    stamp: Stamp | None = None
    """The file's size and time when it was last read to its end."""
    history_end: int = 0
    gap: tuple[int, int] | None = None
    """From the header's end to the recent part, if that jump is still to come."""
    status: Literal["open", "ended", "missing", "ignored"] = "open"
    """A missing file went away with lines that may be unread. It goes on if it turns up."""

    @classmethod
    def from_position(cls, position: dict[str, Any]) -> Mark:
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in position.items()}
        return cls(**values)

    def holds_in(self, fd: int) -> bool:
        """Whether a plain file has, just before the offset, the bytes that were read there."""
        before = bytes_before(fd, self.offset)
        return len(before) == min(self.offset, ANCHOR_BYTES) and zlib.crc32(before) == self.anchor


def file_id(status: os.stat_result) -> FileId:
    return status.st_dev, status.st_ino


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns


def bytes_before(fd: int, offset: int) -> bytes:
    size = min(offset, ANCHOR_BYTES)
    return os.pread(fd, size, offset - size)


def is_archive(fd: int) -> bool:
    return codec_for(os.pread(fd, MAGIC_BYTES, 0)) is not None


def begins_with(head: Head, start: Head) -> bool:
    return head[: len(start)] == start


def head_of(fd: int, *, packed: bool = False) -> Head:
    start = _first_bytes(
        islice(unpack(_blocks(fd, 0)), _MAX_PACKED_LOOKS) if packed else _blocks(fd, data_start(fd))
    )
    return tuple(map(zlib.crc32, start.split(b"\n", HEAD_LINES)[:-1]))


def data_start(fd: int) -> int:
    """Past the hole that a writer without append mode leaves when its file is truncated."""
    try:
        return os.lseek(fd, 0, os.SEEK_DATA)
    except OSError:
        return 0


def _blocks(fd: int, offset: int) -> Iterator[bytes]:
    while block := os.pread(fd, LOOK_BYTES, offset):
        offset += len(block)
        yield block


def _first_bytes(blocks: Iterable[bytes]) -> bytes:
    start = b""
    with suppress(DamagedArchive):
        for block in blocks:
            start += block if start else block.lstrip(b"\0")
            if len(start) >= LOOK_BYTES:
                break
    return start[:LOOK_BYTES]
