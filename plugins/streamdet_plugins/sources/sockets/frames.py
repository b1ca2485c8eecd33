"""Turns both syslog framings of RFC 6587 into lines: a byte count and a space, or a closing LF or NUL."""

# CSV and Zeek lines begin with digits too. So a connection is taken for syslog only if its very first
# bytes are a priority, or a count and a priority; any other passes through untouched.

from __future__ import annotations

import re
from typing import Literal

MAX_FRAME_BYTES = 1 << 20

Framing = Literal["auto", "syslog", "counted", "lines"]

_SYSLOG = re.compile(rb"(?:\d{1,20} )?<\d{1,3}>")
_MAY_BE_SYSLOG = re.compile(rb"\d{0,20}|(?:\d{1,20} )?(?:<\d{0,3})?")
_COUNT = re.compile(rb"(\d{1,20}) (?=<)")
_FIXED_COUNT = re.compile(rb"(\d{1,20}) ")
_MAY_BE_COUNT = re.compile(rb"\d{1,20} ?")
_TRAILER_BEFORE_DIGIT = re.compile(rb"[\n\0](?=\d)")
_INNER_NEWLINE = re.compile(rb"\r?\n(?!<\d{1,3}>)")
_ESCAPED_NEWLINE = b"#012"  # as rsyslog writes it


class Deframer:
    def __init__(self, framing: Framing) -> None:
        self.is_lost = False
        """A count was wrong, so the next frame cannot be found."""
        self._framing = framing
        self._held = bytearray()
        self._in_line = self._after_count = False

    @property
    def held_bytes(self) -> int:
        return len(self._held)

    def feed(self, data: bytes) -> bytes:
        if self._framing == "lines":
            return data
        self._held += data
        if self._framing == "auto":
            if _MAY_BE_SYSLOG.fullmatch(self._held):
                return b""
            self._framing = "syslog" if _SYSLOG.match(self._held) else "lines"
        if self._framing == "lines":
            return self.finish()
        lines: list[bytes] = []
        at = 0
        while at < len(self._held) and (end := self._next(at, lines)) is not None:
            at = end
        del self._held[:at]
        return b"".join(lines)

    def finish(self) -> bytes:
        """What is left at the end. A counted frame that was cut short is no record, and sets `is_lost`."""
        rest, self._held = bytes(self._held), bytearray()
        self.is_lost |= bool(rest) and self._framing in ("syslog", "counted")
        return b"" if self.is_lost else rest

    def _next(self, at: int, lines: list[bytes]) -> int | None:
        """Takes the frame at `at` and returns its end, or None if it cannot be taken."""
        held, is_fixed = self._held, self._framing == "counted"
        if not self._in_line:
            if self._after_count and held[at] in b"\r\n\0":
                return at + 1
            if count := (_FIXED_COUNT if is_fixed else _COUNT).match(held, at):
                return self._counted(count.end(), int(count[1]), lines)
            if _MAY_BE_COUNT.fullmatch(held, at):
                return None
            if is_fixed or (self._after_count and held[at] != ord("<")):
                self.is_lost = True
                return None
        # Only a digit can begin a count, so all the lines up to one are taken together.
        trailer = _TRAILER_BEFORE_DIGIT.search(held, at)
        end = trailer.end() if trailer else len(held)
        self._in_line, self._after_count = held[end - 1] not in b"\n\0", False
        lines.append(bytes(held[at:end]).replace(b"\0", b"\n"))
        return end

    def _counted(self, start: int, size: int, lines: list[bytes]) -> int | None:
        self.is_lost = size > MAX_FRAME_BYTES
        if self.is_lost or start + size > len(self._held):
            return None
        message = bytes(self._held[start : start + size]).rstrip(b"\r\n\0")
        lines.append(message.replace(b"\n", _ESCAPED_NEWLINE) + b"\n")
        self._after_count = True
        return start + size


def datagram_lines(datagram: bytes) -> bytes:
    """A syslog message may end in NUL and hold line breaks. Any other datagram is whole lines."""
    if datagram.startswith(b"<") and _SYSLOG.match(datagram):
        return _INNER_NEWLINE.sub(_ESCAPED_NEWLINE, datagram.rstrip(b"\r\n\0")) + b"\n"
    return datagram if datagram.endswith(b"\n") else datagram + b"\n"
