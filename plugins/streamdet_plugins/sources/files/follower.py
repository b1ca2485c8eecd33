"""Follows every file that a path, directory or glob names, through rotation and restarts."""

# An open file is known by device and inode. So a rename changes nothing, and a path that leads to a new
# inode (rotation, a swapped symlink) is simply a new file. Lower serials are older, and read first.

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamdet import BacklogFile, Chunk, UsageError
from streamdet_plugins.sources.files.archives import BLOCK_BYTES
from streamdet_plugins.sources.files.known_files import KnownFiles
from streamdet_plugins.sources.files.links import DanglingLinks
from streamdet_plugins.sources.files.marks import Mark
from streamdet_plugins.sources.files.matcher import Matcher
from streamdet_plugins.sources.files.open_files import OpenFiles
from streamdet_plugins.sources.files.paths import names_many
from streamdet_plugins.sources.files.poller import Poller
from streamdet_plugins.sources.files.sample import Moved
from streamdet_plugins.sources.files.tail import Overwritten, PackedTail

log = logging.getLogger(__name__)

_STEP_BYTES = 1 << 20
_MIN_SHARE_BYTES = 16 << 10
_LOOK_EVERY_S = 1.0
_QUICK_LOOK_S = 0.005
_TRIES_AT_START = 20


class Follower:
    def __init__(self, spec: str, options: Any, clock: Callable[[], float] = time.monotonic) -> None:
        self._spec, self._options, self._clock = spec, options, clock
        self._poller = Poller()
        self._links = DanglingLinks(options.rotate_wait_s)
        self._last_seen: dict[int, float] = {}
        self._missed: set[int] = set()
        self._backlog: dict[int, int] = {}
        """By serial, in order, the sizes that the files had at the start."""
        self._backlog_bytes = self._done_bytes = 0
        self.unread_bytes = 0
        self._truncated: set[int] = set()
        self._may_look_at = self._look_at = self._may_count_at = 0.0
        self._has_moved_on = False

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog or self._known.outgoing)

    @property
    def is_busy(self) -> bool:
        """Whether the next step has work to do, even if the last gave nothing."""
        unpacking = any(isinstance(tail, PackedTail) for tail in self._files.tails.values())
        return unpacking or (bool(self._backlog) and not self._matcher.is_stale)

    @property
    def is_resuming(self) -> bool:
        return not self._known.is_new

    def start(self, *, from_start: bool, positions: Sequence[Any] = ()) -> None:
        """Take up the files that are there now. Any that come later are read from their first byte."""
        self._known = KnownFiles(str(Path(self._spec).absolute()), positions)
        self._matcher = Matcher(self._spec, self._options, self._known, from_start=from_start)
        self._files = OpenFiles(self._known, self._matcher, self._backlog, self._options.max_open_files)
        for _ in range(_TRIES_AT_START):
            self._look()
            if not self._matcher.is_stale:
                break
        self._links.say(self._matcher.listing.dangling)
        self._backlog |= {
            serial: self._matcher.due[serial].file.status.st_size for serial in sorted(self._matcher.due)
        }
        self._backlog_bytes = sum(self._backlog.values())
        self._listed = list(self._backlog)
        if not names_many(self._spec):
            named = (serial for serial, sample in self._matcher.due.items() if sample.file.in_spec)
            self._files.must_be_usable = set(named)
        self._files.open_due()

    def step(self) -> list[Chunk]:
        """Look once, and read a bounded amount. Never waits."""
        # What the start found goes out alone, and so is stored all at once.
        if not self._known.outgoing:
            if self._is_look_due():
                self._look()
            self._files.open_due()
            if self._backlog:
                self._read_backlog(next(iter(self._backlog)), BLOCK_BYTES)
            else:
                self._read_news()
                self._end_absent(self._clock() - self._options.rotate_wait_s)
        return self._take_outgoing()

    def catch_up(self) -> list[Chunk]:
        """Like `step`, for a run that ends with the backlog."""
        if not self._known.outgoing:
            if self._matcher.is_stale:
                self._look()
            self._files.open_due()
            if self._backlog:
                self._read_backlog(next(iter(self._backlog)), BLOCK_BYTES)
        return self._take_outgoing()

    def files(self) -> list[BacklogFile]:
        marks = (self._known.marks[serial] for serial in self._listed)
        return [BacklogFile(mark.name, mark.serial, vars(mark)) for mark in marks]

    def peek(self, number: int, size: int) -> Generator[Chunk]:
        return self._files.peek(self._listed[number], size)

    def read(self, number: int, size: int) -> list[Chunk] | None:
        """More of one file's backlog, whatever its turn."""
        serial = self._listed[number]
        if serial not in self._backlog:
            return None
        if self._matcher.is_stale:
            self._look()
        self._files.open_now(serial)
        self._read_backlog(serial, size)
        return self._take_outgoing()

    def tend(self, *, looks: bool) -> list[Chunk]:
        """Opens files that appear during a long backlog, so that rotation cannot take them away unread."""
        if looks and not self._known.outgoing and self._is_look_due():
            self._look()
            self._files.open_new()
        return self._take_outgoing()

    def finish(self, *, for_good: bool) -> list[Chunk]:
        """Unless it is for good, files that are still there may yet complete their last lines."""
        for mark in list(self._known.marks.values()):
            if mark.status == "open" and (for_good or mark.serial not in self._matcher.placed):
                self._end(mark.serial)
        return self._take_outgoing()

    def progress(self) -> float | None:
        # Called from another thread.
        begun = (tail for serial, tail in self._files.tails.copy().items() if serial in self._backlog)
        done = self._done_bytes + sum(tail.bytes_read for tail in begun)
        return min(1.0, done / self._backlog_bytes) if self._backlog_bytes else None

    def close(self) -> None:
        while self._files.tails:
            self._files.tails.popitem()[1].close()

    def _take_outgoing(self) -> list[Chunk]:
        news, self._known.outgoing = self._known.outgoing, []
        self._has_moved_on |= bool(news)
        if self._has_moved_on and self._clock() >= self._may_count_at:
            self._count_unread()
        return news

    def _count_unread(self) -> None:
        marks, due = self._known.marks, self._matcher.due
        closed = (due[s].file.status.st_size - marks[s].offset for s in due.keys() & marks.keys())
        opened = (tail.size - tail.bytes_read for tail in self._files.tails.values())
        self.unread_bytes = sum(max(0, size) for size in (*closed, *opened))
        # Counting all files after each small one would take time by the square of their number.
        wait_s = _LOOK_EVERY_S if len(due) > self._options.max_open_files else 0
        self._has_moved_on, self._may_count_at = False, self._clock() + wait_s

    def _is_look_due(self) -> bool:
        now = self._clock()
        if self._matcher.is_stale or now >= self._look_at:
            return True
        return now >= self._may_look_at and self._matcher.listing.may_differ()

    def _look(self) -> None:
        began, spent = self._clock(), time.thread_time()
        held = {tail.identity: serial for serial, tail in self._files.tails.items()}
        named_before = self._matcher.named  # the quiet time of a rotated file starts when it is missed
        try:
            self._matcher.run(held, self._verify_all)
        except (Moved, OSError):
            self._matcher.is_stale = True
            return
        self._matcher.is_stale = False
        self._links.note(self._matcher.listing.dangling, began)
        seen = (self._matcher.placed - self._files.tails.keys()) | {
            held[key] for key in held.keys() & (self._matcher.named | named_before)
        }
        unfinished = [serial for serial, mark in self._known.marks.items() if mark.status == "open"]
        self._last_seen = {s: began if s in seen else self._last_seen.get(s, began) for s in unfinished}
        self._missed = self._last_seen.keys() - {held[key] for key in held.keys() & self._matcher.named}
        # A large tree may take a twentieth of the time while it changes, and far less while it does not.
        took = time.thread_time() - spent
        self._may_look_at = began + (min(20 * took, 10) if took > _QUICK_LOOK_S else 0)
        has_closed_files = len(unfinished) > self._options.max_open_files
        self._look_at = began + max(_LOOK_EVERY_S, min(took * (20 if has_closed_files else 2000), 10))

    def _verify_all(self) -> None:
        before = len(self._files.tails)
        for serial, tail in list(self._files.tails.items()):
            try:
                if tail.has_news():
                    tail.verify()
                    self._known.marks[serial] = tail.mark
            except Overwritten:
                self._lose(serial)
        if len(self._files.tails) < before:
            raise Moved

    def _read_backlog(self, serial: int, size: int) -> None:
        tail = self._files.tails.get(serial)
        if tail and tail.in_backlog:
            self._read(serial, size)
        if not self._matcher.is_stale and not (
            serial in self._files.tails and self._files.tails[serial].in_backlog
        ):
            self._done_bytes += self._backlog.pop(serial)
            self._files.caught_up(serial)

    def _read_news(self) -> None:
        ready = self._poller.ready(self._files.tails, self._clock())
        share = max(_MIN_SHARE_BYTES, _STEP_BYTES // max(1, len(ready)))
        draining: set[str] = set()
        for serial in ready:
            tail = self._files.tails[serial]
            if tail.mark.log not in draining:  # the file that had this name before comes first
                self._read(serial, share)
                if tail.mark.stamp is None:
                    draining.add(tail.mark.log)

    def _read(self, serial: int, limit: int) -> None:
        tail = self._files.tails[serial]
        try:
            self._known.outgoing += tail.read(limit)
        except Overwritten:
            self._lose(serial)
            return
        except OSError as error:
            if serial in self._files.must_be_usable and not tail.mark.offset:
                raise UsageError(f"cannot read {tail.mark.name}: {error.strerror}.") from error
            log.warning("cannot read %s: %s; it will be tried again.", tail.mark.name, error.strerror)
            self._files.tails.pop(serial).close()
            self._matcher.look_again(serial)
            return
        self._known.marks[serial] = tail.mark
        self._last_seen[serial] = self._clock()
        if tail.is_finished:
            self._end(serial)

    def _lose(self, serial: int) -> None:
        """The stream stays open for now: it goes on in copytruncate's copy, if the next look finds one."""
        tail = self._files.tails.pop(serial)
        tail.close()
        self._matcher.look_again(serial)
        self._matcher.placed.discard(serial)
        self._matcher.is_stale = True
        self._truncated.add(serial)
        if tail.mark.offset or tail.mark.head:
            self._known.outgoing.append(Chunk(self._spec, b"", losses={"truncations": 1}))
            log.warning(
                "%s was truncated; reading it from the start. Lines written just before may be lost, "
                "which rotation by renaming avoids.",
                tail.mark.name,
            )

    def _end_absent(self, cutoff: float) -> None:
        for serial in [serial for serial in self._missed if self._last_seen.get(serial, cutoff) < cutoff]:
            if tail := self._files.tails.get(serial):
                if tail.identity not in self._matcher.named and not tail.has_news():
                    self._end(serial)
            elif serial not in self._matcher.placed and not self._matcher.is_stale:
                self._end(serial)

    def _end(self, serial: int) -> None:
        mark = self._known.marks[serial]
        ended = replace(mark, status="ended")
        if tail := self._files.tails.pop(serial, None):
            tail.close()
        elif self._may_have_had_more(mark):
            ended = replace(mark, status="missing")
            self._known.outgoing.append(Chunk(self._spec, b"", losses={"missing_files": 1}))
            log.warning(
                "the file that was %s is gone, with any lines after its first %d bytes. "
                "If rotation moves files elsewhere, name the place in sources.file.rotated_dirs.",
                *(mark.name, mark.offset),
            )
        self._truncated.discard(serial)
        self._matcher.look_again(serial)
        self._last_seen.pop(serial, None)
        if mark.offset:
            self._known.put(ended, last=True)
        else:
            self._known.forget(mark)

    def _may_have_had_more(self, mark: Mark) -> bool:
        serial = mark.serial
        if serial in self._matcher.placed or serial in self._truncated or self._matcher.has_copy(serial):
            return False
        if mark.stamp is None:
            return bool(mark.head)
        return serial in self._known.last_live
