"""Keeps the followed files open that are needed, within `max_open_files`. A closed one's stream goes on."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from typing import Literal

from streamdet import Chunk
from streamdet_plugins.sources.files.known_files import KnownFiles
from streamdet_plugins.sources.files.matcher import Matcher
from streamdet_plugins.sources.files.sample import Moved, Sample, open_found
from streamdet_plugins.sources.files.tail import Overwritten, PackedTail, Tail


class OpenFiles:
    def __init__(self, known: KnownFiles, matcher: Matcher, backlog: Mapping[int, int], limit: int) -> None:
        """`backlog` is the follower's own, and shrinks as it catches up."""
        self.tails: dict[int, Tail] = {}
        self.must_be_usable: set[int] = set()
        self._known, self._matcher, self._backlog, self._limit = known, matcher, backlog, limit
        self._opened_from: dict[int, Sample] = {}
        """For files of the backlog, so that one that is closed to make room need not be matched again."""

    def open_due(self) -> None:
        """Those with something to read, oldest first."""
        due = self._matcher.due
        for serial in sorted(due):
            if self._is_full and (stamp := self._known.marks[serial].stamp):
                self._matcher.rest(serial, due.pop(serial).file.identity, stamp)
            elif self._is_full and not self._make_room(serial):
                return
            else:
                self._open(serial)

    def open_new(self) -> None:
        """Those that are no part of the backlog, as far as there is room."""
        for serial in sorted(self._matcher.due.keys() - self._backlog.keys()):
            if not self._is_full:
                self._open(serial)

    def open_now(self, serial: int) -> None:
        """At the limit, close a file that is done with, or else one that is not being read yet."""
        if serial in self._matcher.due:
            if self._is_full:
                self._close(min(self.tails.values(), key=lambda tail: (tail.in_backlog, tail.has_begun)))
            self._open(serial)

    def peek(self, serial: int, size: int) -> Generator[Chunk]:
        """Reads the backlog through a descriptor of its own, and leaves the mark alone."""
        if sample := self._matcher.due.get(serial) or self._opened_from.get(serial):
            with suppress(Moved, Overwritten, OSError), closing(self._new_tail(serial, sample)) as tail:
                while tail.in_backlog:
                    yield from tail.read(size)

    def caught_up(self, serial: int) -> None:
        self._opened_from.pop(serial, None)

    @property
    def _is_full(self) -> bool:
        return len(self.tails) >= self._limit

    def _open(self, serial: int) -> None:
        sample = self._matcher.due.pop(serial)
        try:
            self.tails[serial] = self._new_tail(serial, sample)
        except Moved:
            self._matcher.is_stale = True
        except OSError as error:
            self._matcher.cannot_read(sample.file, error)
        else:
            if serial in self._backlog:
                self._opened_from[serial] = sample

    def _new_tail(self, serial: int, sample: Sample) -> Tail:
        mark, kind = self._known.marks[serial], PackedTail if sample.is_packed else Tail
        if_unusable: Literal["fail", "drop"] = "fail" if serial in self.must_be_usable else "drop"
        template = Chunk(mark.name, b"", serial=serial, if_unusable=if_unusable)
        return kind(open_found(sample.file), mark, template, self._backlog.get(serial, 0))

    def _make_room(self, wanted: int) -> bool:
        """Close the quietest file that has been read to its end."""
        if self._backlog and wanted != next(iter(self._backlog)):
            return False
        idle = [tail for tail in self.tails.values() if self._backlog or not tail.has_news()]
        if idle:
            self._close(min(idle, key=lambda tail: (tail.in_backlog, tail.mark.changed_ns)))
        return bool(idle)

    def _close(self, tail: Tail) -> None:
        serial = tail.mark.serial
        self.tails.pop(serial).close()
        if tail.mark.stamp:
            self._matcher.rest(serial, tail.identity, tail.mark.stamp)
        elif sample := self._opened_from.get(serial):
            self._matcher.due[serial] = sample
        else:
            self._matcher.look_again(serial)
            self._matcher.is_stale = True
