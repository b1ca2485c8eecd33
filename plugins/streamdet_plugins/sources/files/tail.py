"""Reads one open file on from its mark, whatever happens to its name."""

# The size alone cannot show a truncation, because the file may have regrown since the last look.
# So every read starts a little early, and must find there the bytes that the last one ended with.

from __future__ import annotations

import os
import re
import zlib
from dataclasses import replace

from streamdet import Chunk
from streamdet_plugins.sources.files.marks import (
    ANCHOR_BYTES,
    LOOK_BYTES,
    Mark,
    begins_with,
    bytes_before,
    data_start,
    file_id,
    head_of,
    is_archive,
    stamp_of,
)
from streamdet_plugins.sources.files.one_pass import OnePassReader

# Directives or comments, and then one line, which holds the column names if anything does.
_HEADER = re.compile(rb"(?:#[^\n]*\n|\r?\n)*(?:[^\n]*\n)?")


class Overwritten(Exception):
    """The file no longer holds what was read from it."""


class Tail:
    """Owns `fd`. Its chunks are copies of `template`, and those before `backlog_end` are backlog."""

    def __init__(self, fd: int, mark: Mark, template: Chunk, backlog_end: int) -> None:
        self.mark = mark
        self.identity = file_id(os.fstat(fd))
        self.size = os.fstat(fd).st_size
        """As of the last read."""
        self.has_begun = self.is_finished = False
        self._fd, self._template, self._backlog_end = fd, template, backlog_end

    @property
    def in_backlog(self) -> bool:
        return self.mark.offset < self._backlog_end

    @property
    def bytes_read(self) -> int:
        return self.mark.offset

    def has_news(self) -> bool:
        return stamp_of(os.fstat(self._fd)) != self.mark.stamp

    def verify(self) -> None:
        """Brings the mark's head up to date, or raises `Overwritten`."""
        head = head_of(self._fd)
        if not (begins_with(head, self.mark.head) and self.mark.holds_in(self._fd)):
            raise Overwritten
        if not self.mark.offset and is_archive(self._fd):  # it was empty when it was found
            raise Overwritten
        self.mark = replace(self.mark, head=head)

    def read(self, limit: int) -> list[Chunk]:
        status = os.fstat(self._fd)
        self.size, self.has_begun = status.st_size, True
        self.verify()
        mark, after_gap = self._past_gap()
        ends = (status.st_size, self._backlog_end, mark.history_end, mark.gap[0] if mark.gap else 0)
        size = min(
            limit, max(0, status.st_size - mark.offset), *(e - mark.offset for e in ends if e > mark.offset)
        )
        early = min(mark.offset, ANCHOR_BYTES)
        seen = os.pread(self._fd, early + size, mark.offset - early)
        if zlib.crc32(seen[:early]) != mark.anchor or not begins_with(head_of(self._fd), mark.head):
            raise Overwritten
        offset = mark.offset + len(seen) - early
        self.mark = replace(
            mark,
            offset=offset,
            anchor=zlib.crc32(seen[-ANCHOR_BYTES:]),
            stamp=stamp_of(status) if offset >= status.st_size else None,
            changed_ns=status.st_mtime_ns,
        )
        if offset == mark.offset:
            self._backlog_end = 0
            return []
        chunk = replace(
            self._template,
            data=seen[early:],
            backlog=mark.offset < self._backlog_end,
            history=mark.offset < mark.history_end,
            after_gap=after_gap,
            position=vars(self.mark),
        )
        return [chunk]

    def close(self) -> None:
        os.close(self._fd)

    def _past_gap(self) -> tuple[Mark, bool]:
        mark = self.mark
        jumps = mark.gap is not None and mark.offset >= mark.gap[0]
        offset = mark.gap[1] if mark.gap and jumps else mark.offset or data_start(self._fd)
        if offset == mark.offset:
            return mark, False
        anchor = zlib.crc32(bytes_before(self._fd, offset))
        return replace(mark, offset=offset, anchor=anchor, gap=None if jumps else mark.gap), jumps


class PackedTail(Tail):
    """An archive, which is unpacked from its start to get to the mark, and ends."""

    def __init__(self, fd: int, mark: Mark, template: Chunk, backlog_end: int) -> None:
        super().__init__(fd, mark, template, backlog_end)
        self._stamp = stamp_of(os.fstat(fd))
        os.lseek(fd, 0, os.SEEK_SET)
        self._reader = OnePassReader(fd, template)
        self._unpacked = 0
        self._before = b""

    @property
    def in_backlog(self) -> bool:
        return not self.is_finished

    @property
    def bytes_read(self) -> int:
        return self._reader.bytes_read

    def has_news(self) -> bool:
        return not self.is_finished

    def verify(self) -> None:
        """An archive is not written to."""

    def read(self, limit: int) -> list[Chunk]:
        self.has_begun = True
        block = b"".join(chunk.data for chunk in self._reader.read(0, limit))
        mark, start = self.mark, self._unpacked
        self._unpacked += len(block)
        self._before = (self._before + block[-ANCHOR_BYTES:])[-ANCHOR_BYTES:]
        if self._reader.finished:
            self.is_finished, self.mark = True, replace(mark, stamp=self._stamp)
        if self._unpacked <= mark.offset:
            return []
        self.mark = replace(self.mark, offset=self._unpacked, anchor=zlib.crc32(self._before), gap=None)
        data, history = block[max(0, mark.offset - start) :], mark.offset < mark.history_end
        return [replace(self._template, data=data, backlog=True, history=history, position=vars(self.mark))]

    def close(self) -> None:
        self._reader.close()


def gap_before(fd: int, position: int) -> tuple[int, int] | None:
    """What lies between the header and the line that holds `position`."""
    header = _HEADER.match(os.pread(fd, LOOK_BYTES, 0))
    header_end, start = header.end() if header else 0, max(0, position - LOOK_BYTES)
    line_start = start + os.pread(fd, position - start, start).rfind(b"\n") + 1
    return (header_end, line_start) if line_start > header_end else None
