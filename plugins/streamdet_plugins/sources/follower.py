"""Follows every file that a path, directory or glob names, through rotation and restarts."""

# An open file is known by device and inode. So a rename changes nothing, and a path that leads to a new
# inode (rotation, a swapped symlink) is simply a new file. Lower serials are older, and read first.

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from streamdet import BacklogFile, Chunk, UsageError
from streamdet_plugins.sources.archives import BLOCK_BYTES
from streamdet_plugins.sources.ledger import Ledger, Moved, Sample, open_found
from streamdet_plugins.sources.lookout import Lookout
from streamdet_plugins.sources.marks import Mark
from streamdet_plugins.sources.paths import names_many
from streamdet_plugins.sources.survey import Survey
from streamdet_plugins.sources.tail import Overwritten, PackedTail, Tail

log = logging.getLogger(__name__)

_STEP_BYTES = 1 << 20
_MIN_SHARE_BYTES = 16 << 10
_SURVEY_EVERY_S = 1.0
_QUICK_SURVEY_S = 0.005
_TRIES_AT_START = 20


class Follower:
    def __init__(self, spec: str, options: Any, clock: Callable[[], float] = time.monotonic) -> None:
        self._spec, self._options, self._clock = spec, options, clock
        self._tails: dict[int, Tail] = {}
        self._opened_from: dict[int, Sample] = {}
        """For files of the backlog, so that one that is closed to make room needs no new survey."""
        self._lookout = Lookout()
        self._last_seen: dict[int, float] = {}
        self._missed: set[int] = set()
        self._backlog: dict[int, int] = {}
        """By serial, in order, the sizes that the files had at the start."""
        self._backlog_bytes = self._done_bytes = 0
        self._must_be_usable: set[int] = set()
        self.unread_bytes = 0
        self._truncated: set[int] = set()
        self._must_survey = False
        self._may_survey_at = self._survey_at = 0.0

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog or self._ledger.news)

    @property
    def is_busy(self) -> bool:
        """Whether the next step has work to do, even if the last gave nothing."""
        unpacking = any(isinstance(tail, PackedTail) for tail in self._tails.values())
        return unpacking or (bool(self._backlog) and not self._must_survey)

    @property
    def is_resuming(self) -> bool:
        return not self._ledger.is_new

    def start(self, *, from_start: bool, positions: Sequence[Any] = ()) -> None:
        """Take up the files that are there now. Any that come later are read from their first byte."""
        self._ledger = Ledger(str(Path(self._spec).absolute()), positions)
        self._survey = Survey(self._spec, self._options, self._ledger, from_start=from_start)
        # Only the newest file of each log was still being written when the last run ended.
        newest = {mark.log: serial for serial, mark in sorted(self._ledger.marks.items())}
        self._live_at_start = set(newest.values())
        for _ in range(_TRIES_AT_START):
            self._look()
            if not self._must_survey:
                break
        self._backlog = {
            serial: self._survey.due[serial].file.status.st_size for serial in sorted(self._survey.due)
        }
        self._backlog_bytes = sum(self._backlog.values())
        self._listed = list(self._backlog)
        if not names_many(self._spec):
            named = (serial for serial, sample in self._survey.due.items() if sample.file.in_spec)
            self._must_be_usable = {serial for serial in named if not self._ledger.marks[serial].offset}
        self._open_due()

    def step(self) -> list[Chunk]:
        """Look once, and read a bounded amount. Never waits."""
        # What the start found goes out alone, and so is stored all at once.
        if not self._ledger.news:
            if self._is_survey_due():
                self._look()
            self._open_due()
            if self._backlog:
                self._read_backlog(next(iter(self._backlog)), BLOCK_BYTES)
            else:
                self._read_news()
                self._end_absent(self._clock() - self._options.rotate_wait_s)
        return self._take_news()

    def catch_up(self) -> list[Chunk]:
        """Like `step`, for a run that ends with the backlog."""
        if not self._ledger.news:
            if self._must_survey:
                self._look()
            self._open_due()
            if self._backlog:
                self._read_backlog(next(iter(self._backlog)), BLOCK_BYTES)
        return self._take_news()

    def files(self) -> list[BacklogFile]:
        marks = (self._ledger.marks[serial] for serial in self._listed)
        return [BacklogFile(mark.name, mark.serial, vars(mark)) for mark in marks]

    def peek(self, number: int, size: int) -> Generator[Chunk]:
        serial = self._listed[number]
        if sample := self._survey.due.get(serial) or self._opened_from.get(serial):
            with suppress(Moved, Overwritten, OSError), closing(self._new_tail(serial, sample)) as tail:
                while tail.in_backlog:
                    yield from tail.read(size)

    def read(self, number: int, size: int) -> list[Chunk] | None:
        """More of one file's backlog, whatever its turn."""
        serial = self._listed[number]
        if serial not in self._backlog:
            return None
        if self._must_survey:
            self._look()
        if serial in self._survey.due:
            self._open_now(serial)
        self._read_backlog(serial, size)
        return self._take_news()

    def tend(self, *, looks: bool) -> list[Chunk]:
        """Opens files that appear during a long backlog, so that rotation cannot take them away unread."""
        if looks and not self._ledger.news and self._is_survey_due():
            self._look()
            for serial in sorted(self._survey.due.keys() - self._backlog.keys()):
                if len(self._tails) < self._options.max_open_files:
                    self._open(serial)
        return self._take_news()

    def finish(self, *, for_good: bool) -> list[Chunk]:
        """Unless it is for good, files that are still there may yet complete their last lines."""
        for mark in list(self._ledger.marks.values()):
            if mark.status == "open" and (for_good or mark.serial not in self._survey.placed):
                self._end(mark.serial)
        return self._take_news()

    def progress(self) -> float | None:
        # Called from another thread.
        begun = (tail for serial, tail in self._tails.copy().items() if serial in self._backlog)
        done = self._done_bytes + sum(tail.bytes_read for tail in begun)
        return min(1.0, done / self._backlog_bytes) if self._backlog_bytes else None

    def close(self) -> None:
        while self._tails:
            self._tails.popitem()[1].close()

    def _take_news(self) -> list[Chunk]:
        news, self._ledger.news = self._ledger.news, []
        if news:
            marks, due = self._ledger.marks, self._survey.due
            closed = (due[s].file.status.st_size - marks[s].offset for s in due.keys() & marks.keys())
            opened = (tail.size - tail.bytes_read for tail in self._tails.values())
            self.unread_bytes = sum(max(0, size) for size in (*closed, *opened))
        return news

    def _is_survey_due(self) -> bool:
        now = self._clock()
        if self._must_survey or now >= self._survey_at:
            return True
        return now >= self._may_survey_at and self._survey.search.may_differ()

    def _look(self) -> None:
        began, spent = self._clock(), time.thread_time()
        held = {tail.identity: serial for serial, tail in self._tails.items()}
        named_before = self._survey.named  # the quiet time of a rotated file starts when it is missed
        try:
            self._survey.run(held, self._verify_all)
        except (Moved, OSError):
            self._must_survey = True
            return
        self._must_survey = False
        seen = (self._survey.placed - self._tails.keys()) | {
            held[key] for key in held.keys() & (self._survey.named | named_before)
        }
        unfinished = [serial for serial, mark in self._ledger.marks.items() if mark.status == "open"]
        self._last_seen = {s: began if s in seen else self._last_seen.get(s, began) for s in unfinished}
        self._missed = self._last_seen.keys() - {held[key] for key in held.keys() & self._survey.named}
        # A large tree may take a twentieth of the time while it changes, and far less while it does not.
        took = time.thread_time() - spent
        self._may_survey_at = began + (min(20 * took, 10) if took > _QUICK_SURVEY_S else 0)
        has_closed_files = len(unfinished) > self._options.max_open_files
        self._survey_at = began + max(_SURVEY_EVERY_S, min(took * (20 if has_closed_files else 2000), 10))

    def _verify_all(self) -> None:
        before = len(self._tails)
        for serial, tail in list(self._tails.items()):
            try:
                if tail.has_news():
                    tail.verify()
                    self._ledger.marks[serial] = tail.mark
            except Overwritten:
                self._lose(serial)
        if len(self._tails) < before:
            raise Moved

    def _open_due(self) -> None:
        for serial in sorted(self._survey.due):
            mark = self._ledger.marks[serial]
            if len(self._tails) >= self._options.max_open_files:
                if mark.stamp:
                    self._survey.rest(serial, self._survey.due.pop(serial).file.identity, mark.stamp)
                    continue
                if not self._make_room(serial):
                    return
            self._open(serial)

    def _open_now(self, serial: int) -> None:
        """At the limit, close a file that is done with, or else one that is not being read yet."""
        if len(self._tails) >= self._options.max_open_files:
            self._close(min(self._tails.values(), key=lambda tail: (tail.in_backlog, tail.has_begun)))
        self._open(serial)

    def _open(self, serial: int) -> None:
        sample = self._survey.due.pop(serial)
        try:
            self._tails[serial] = self._new_tail(serial, sample)
        except Moved:
            self._must_survey = True
        except OSError as error:
            self._survey.cannot_read(sample.file, error)
        else:
            if serial in self._backlog:
                self._opened_from[serial] = sample

    def _new_tail(self, serial: int, sample: Sample) -> Tail:
        mark, kind = self._ledger.marks[serial], PackedTail if sample.is_packed else Tail
        if_unusable: Literal["fail", "drop"] = "fail" if serial in self._must_be_usable else "drop"
        template = Chunk(mark.name, b"", serial=serial, if_unusable=if_unusable)
        return kind(open_found(sample.file), mark, template, self._backlog.get(serial, 0))

    def _make_room(self, wanted: int) -> bool:
        """At the limit, close the quietest file that has been read to its end. Its stream goes on."""
        if self._backlog and wanted != next(iter(self._backlog)):
            return False
        idle = [tail for tail in self._tails.values() if self._backlog or not tail.has_news()]
        if not idle:
            return False
        self._close(min(idle, key=lambda tail: (tail.in_backlog, tail.mark.changed_ns)))
        return True

    def _close(self, tail: Tail) -> None:
        serial = tail.mark.serial
        self._tails.pop(serial).close()
        if tail.mark.stamp:
            self._survey.rest(serial, tail.identity, tail.mark.stamp)
        elif sample := self._opened_from.get(serial):
            self._survey.due[serial] = sample
        else:
            self._survey.look_again(serial)
            self._must_survey = True

    def _read_backlog(self, serial: int, size: int) -> None:
        tail = self._tails.get(serial)
        if tail and tail.in_backlog:
            self._read(serial, size)
        if not self._must_survey and not (serial in self._tails and self._tails[serial].in_backlog):
            self._done_bytes += self._backlog.pop(serial)
            self._opened_from.pop(serial, None)

    def _read_news(self) -> None:
        ready = self._lookout.ready(self._tails, self._clock())
        share = max(_MIN_SHARE_BYTES, _STEP_BYTES // max(1, len(ready)))
        draining: set[str] = set()
        for serial in ready:
            tail = self._tails[serial]
            if tail.mark.log not in draining:  # the file that had this name before comes first
                self._read(serial, share)
                if tail.mark.stamp is None:
                    draining.add(tail.mark.log)

    def _read(self, serial: int, limit: int) -> None:
        tail = self._tails[serial]
        try:
            self._ledger.news += tail.read(limit)
        except Overwritten:
            self._lose(serial)
            return
        except OSError as error:
            if serial in self._must_be_usable and not tail.mark.offset:
                raise UsageError(f"cannot read {tail.mark.name}: {error.strerror}.") from error
            log.warning("cannot read %s: %s; it will be tried again.", tail.mark.name, error.strerror)
            self._tails.pop(serial).close()
            self._survey.look_again(serial)
            return
        self._ledger.marks[serial] = tail.mark
        self._last_seen[serial] = self._clock()
        if tail.is_finished:
            self._end(serial)

    def _lose(self, serial: int) -> None:
        """The stream stays open for now: it goes on in copytruncate's copy, if the survey finds one."""
        tail = self._tails.pop(serial)
        tail.close()
        self._survey.look_again(serial)
        self._survey.placed.discard(serial)
        self._must_survey = True
        self._truncated.add(serial)
        if tail.mark.offset or tail.mark.head:
            self._ledger.news.append(Chunk(self._spec, b"", losses={"truncations": 1}))
            log.warning(
                "%s was truncated; reading it from the start. Lines written just before may be lost, "
                "which rotation by renaming avoids.",
                tail.mark.name,
            )

    def _end_absent(self, cutoff: float) -> None:
        for serial in [serial for serial in self._missed if self._last_seen.get(serial, cutoff) < cutoff]:
            if tail := self._tails.get(serial):
                if tail.identity not in self._survey.named and not tail.has_news():
                    self._end(serial)
            elif serial not in self._survey.placed and not self._must_survey:
                self._end(serial)

    def _end(self, serial: int) -> None:
        mark = self._ledger.marks[serial]
        if tail := self._tails.pop(serial, None):
            tail.close()
        elif self._may_have_had_more(mark):
            self._ledger.news.append(Chunk(self._spec, b"", losses={"missing_files": 1}))
            log.warning(
                "the file that was %s is gone, with any lines after its first %d bytes. "
                "If rotation moves files elsewhere, name the place in sources.file.rotated_dirs.",
                *(mark.name, mark.offset),
            )
        self._truncated.discard(serial)
        self._survey.look_again(serial)
        self._last_seen.pop(serial, None)
        if mark.offset:
            self._ledger.put(replace(mark, status="ended"), last=True)
        else:
            self._ledger.forget(mark)

    def _may_have_had_more(self, mark: Mark) -> bool:
        serial = mark.serial
        if serial in self._survey.placed or serial in self._truncated or self._survey.has_copy(serial):
            return False
        if mark.stamp is None:
            return bool(mark.head)
        return serial in self._live_at_start
