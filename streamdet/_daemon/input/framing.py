"""Cuts bytes into whole lines of text, in bounded memory, wherever the reads happened to end."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamdet._api.format import Rejection

MAX_LINE_BYTES = 1 << 20
_MAX_LINES_AT_ONCE = 1 << 16  # more than a read of any ordinary log has

_TOO_LONG = "longer than 1 MiB"
_NULS_AFTER_NEWLINE = re.compile(rb"\n\0+")


class Block(NamedTuple):
    """Consecutive lines, each ending in LF."""

    text: str
    first_line: int
    lines: int


def _count_lines(data: bytes) -> int:
    """Ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def in_portions(data: bytes) -> Iterator[bytes]:
    """Parsing takes memory by the line as well as by the byte, so a read of very short lines is divided."""
    is_newline = np.frombuffer(data, np.uint8) == ord("\n")
    if np.count_nonzero(is_newline) <= _MAX_LINES_AT_ONCE:
        return iter([data])
    cuts = np.flatnonzero(is_newline)[_MAX_LINES_AT_ONCE::_MAX_LINES_AT_ONCE].tolist()
    return (data[start:end] for start, end in pairwise([0, *cuts, len(data)]))


class Framer:
    """Lines end at LF only. One CR before it, and a BOM or NUL bytes at a line's start, are dropped."""

    def __init__(self, next_line: int = 1, overlong: bool = False) -> None:
        self._tail = bytearray()
        self._overlong = overlong
        self._why = _TOO_LONG
        self._next_line = next_line

    @property
    def pending_bytes(self) -> int:
        """The length of the unfinished line, which `state` leaves out."""
        return len(self._tail)

    def state(self) -> dict[str, Any]:
        """The arguments for a framer that goes on from the start of the unfinished line."""
        return {"next_line": self._next_line, "overlong": self._overlong}

    def feed(self, data: bytes) -> list[Block | Rejection]:
        """The lines that `data` completes, in order, with a rejection in place of each overlong one."""
        pieces: list[Block | Rejection] = []
        if self._overlong:
            _, newline, data = data.partition(b"\n")
            if not newline:
                return pieces
            self._overlong = False
            pieces.append(self._reject())
        if b"\0" in data:
            # Copytruncate leaves a hole as large as the old file, so it must go before the cap applies.
            data = _NULS_AFTER_NEWLINE.sub(b"\n", data if self._tail else data.lstrip(b"\0"))
        end = data.rfind(b"\n") + 1
        if end:
            pieces += self._cut(b"".join((self._tail, memoryview(data)[:end])))
            self._tail.clear()
        if len(self._tail) + len(data) - end > MAX_LINE_BYTES:
            self._tail.clear()
            self._overlong = True
        else:
            self._tail += data[end:]
        return pieces

    def give_up_line(self, why: str) -> None:
        """Frees the unfinished line, which is then rejected like one that is too long."""
        if self._tail:
            self._tail, self._overlong, self._why = bytearray(), True, why

    def finish(self) -> list[Block | Rejection]:
        """The last line, if the input ended without a newline."""
        return self.feed(b"\n") if self._tail or self._overlong else []

    def _cut(self, lines: bytes) -> list[Block | Rejection]:
        pieces: list[Block | Rejection] = []
        start = checked = 0
        while checked < len(lines):
            newline = lines.rfind(b"\n", checked, checked + MAX_LINE_BYTES + 1)
            if newline >= 0:
                checked = newline + 1
                continue
            if start < checked:
                pieces.append(self._decode(lines[start:checked]))
            pieces.append(self._reject())
            start = checked = lines.index(b"\n", checked) + 1
        if start < checked:
            pieces.append(self._decode(lines[start:]))
        return pieces

    def _decode(self, lines: bytes) -> Block:
        # Joined files carry their BOMs into the middle of a stream.
        text = lines.decode("utf-8-sig", errors="replace").replace("\n\ufeff", "\n")
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        block = Block(text, self._next_line, _count_lines(lines))
        self._next_line += block.lines
        return block

    def _reject(self) -> Rejection:
        self._next_line += 1
        why, self._why = self._why, _TOO_LONG
        return Rejection(self._next_line - 1, "line_too_long", why)
