"""Matches the files that are there with the marks, and so finds what is still to be read, and where.

A restart, a rename, a copytruncate and a compression all come to the same: a mark has lost its file, and
some file has no mark.
"""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamdet import UsageError
from streamdet_plugins.sources.files.gaps import report_gaps, report_unknown_names
from streamdet_plugins.sources.files.known_files import KnownFiles
from streamdet_plugins.sources.files.listing import Listing
from streamdet_plugins.sources.files.marks import FileId, Found, Mark, Stamp, begins_with, stamp_of
from streamdet_plugins.sources.files.paths import names_many
from streamdet_plugins.sources.files.rotated_names import spelling, unpacked
from streamdet_plugins.sources.files.sample import Sample, opened
from streamdet_plugins.sources.files.tail import gap_before

log = logging.getLogger(__name__)


class Matcher:
    def __init__(self, spec: str, options: Any, known: KnownFiles, *, from_start: bool) -> None:
        self.listing = Listing(spec, options.rotated_dirs)
        self.due: dict[int, Sample] = {}
        """By serial, the files with something to read that are not open."""
        self.placed: set[int] = set()
        """The marks whose files were seen."""
        self.named: set[FileId] = set()
        self.is_stale = False
        """A file was not where, or what, the last run found."""
        self._spec, self._options, self._known, self._from_start = spec, options, known, from_start
        self._is_named = not names_many(spec)
        self._is_starting = True
        # Files that need no look while their stamps stay. A copy has its original's serial, negated.
        self._settled: dict[FileId, tuple[Stamp, int]] = {}
        self._unreadable: set[FileId] = set()

    def run(self, held: Mapping[FileId, int], verify_held: Callable[[], None]) -> None:
        """`held` has the serials of open files. Raises `Moved` if it must be run again."""
        files = self.listing.files(self._known.marks.values(), self._known.horizon_ns)
        present = {file.identity for file in files}
        self.named = {file.identity for file in files if file.in_spec}
        self._settled = {key: value for key, value in self._settled.items() if key in present}
        self._unreadable &= present
        self.due, self.placed = {}, set(held.values())
        by_inode = self._known.by_inode()
        changed = [
            file for file in files if file.identity not in held and not self._is_settled(file, by_inode)
        ]
        # Live files are looked at last, so that a copy in the making is never ahead of its original.
        sampled = {file: self._sample(file) for file in sorted(changed, key=lambda file: not file.is_rotated)}
        if samples := [sample for file in changed if (sample := sampled[file])]:
            verify_held()
            self._known.index()
            self._place(samples, by_inode)
        if self._is_starting and not self._known.is_new:
            self._known.outgoing += report_gaps(self._spec, files, self._last_live())
        kept = {abs(serial) for key, (_, serial) in self._settled.items() if key in self.named}
        self._known.forget_oldest(kept | self.due.keys())
        self._is_starting = False

    def look_again(self, serial: int) -> None:
        """This mark's file has been closed, so its copies matter now."""
        self._settled = {key: value for key, value in self._settled.items() if abs(value[1]) != serial}

    def has_copy(self, serial: int) -> bool:
        return any(value[1] == -serial for value in self._settled.values())

    def cannot_read(self, file: Found, error: OSError) -> None:
        if self._is_starting and self._is_named and file.in_spec:
            raise UsageError(f"cannot read {file.path}: {error.strerror}.") from error
        if file.identity not in self._unreadable and not file.is_guess:
            self._unreadable.add(file.identity)
            log.warning("cannot read %s: %s; leaving it out for now.", file.path, error.strerror)

    def _is_settled(self, file: Found, by_inode: Mapping[int, list[Mark]]) -> bool:
        stamp = stamp_of(file.status)
        for mark in by_inode.get(file.status.st_ino, ()):
            if mark.status in ("ended", "ignored") and mark.stamp == stamp and mark.log == str(file.log):
                self._settled[file.identity] = stamp, mark.serial
        was, serial = self._settled.get(file.identity, (None, 0))
        if was == stamp:
            self.placed.add(serial)
        return was == stamp

    def _sample(self, file: Found) -> Sample | None:
        try:
            return Sample.of(file)
        except OSError as error:
            self.cannot_read(file, error)
            return None

    def _place(self, samples: list[Sample], by_inode: Mapping[int, list[Mark]]) -> None:
        strangers = []
        for sample in samples:
            marks = (
                mark
                for mark in by_inode.get(sample.file.status.st_ino, ())
                if mark.serial not in self.placed and not self._has_better_claim(sample, mark, samples)
            )
            mark = next(filter(sample.continues, marks), None)
            if mark := mark or (None if sample.file.is_guess else self._known.adopt(sample)):
                self._go_on(mark, sample)
            else:
                strangers.append(sample)
        plain: dict[Path, list[Sample]] = {}
        for sample in strangers:
            if not sample.is_packed and not sample.file.is_guess:
                plain.setdefault(sample.file.log, []).append(sample)
        strangers = [one for one in strangers if not _is_in_the_making(one, plain.get(one.file.log, []))]
        if self._is_starting and self._known.is_new:
            histories = {} if self._from_start else self._share_history(strangers)
            for sample in strangers:
                if not sample.file.is_guess:
                    self._begin(sample, histories.get(sample.file))
        else:
            self._place_strangers(strangers)

    def _place_strangers(self, strangers: list[Sample]) -> None:
        """In the order in which they were written, which their serials then have."""
        read_since = self._known.read_since()
        for_any_log = min(read_since.values(), default=0)
        for sample in strangers:
            file = sample.file
            if file.in_spec or file.is_guess or self._match(sample):
                continue
            if file.status.st_mtime_ns < read_since.get(str(file.log), for_any_log):
                # From before the first start. Only a new setting or release has brought it into view.
                self._begin(sample, None)
            else:
                self._take_up(sample)
        self._place_guesses([sample for sample in strangers if sample.file.is_guess])
        for sample in strangers:
            if sample.file.in_spec and not self._match(sample):
                self._take_up(sample)

    def _place_guesses(self, guesses: list[Sample]) -> None:
        """Where a file turns up under an unknown name, those spelled alike are its log's too."""
        unmatched = [sample for sample in guesses if not self._match(sample)]
        renamed = {one.file.log: one.file for one in self.due.values() if one.file.is_guess}
        left_out, last_live = [], self._last_live() if self._is_starting else set()
        for sample in sorted(unmatched, key=lambda sample: sample.file.status.st_mtime_ns):
            file, known = sample.file, renamed.get(sample.file.log)
            if known and spelling(file.path.name, file.log) == spelling(known.path.name, file.log):
                if not self._match(replace(sample, file=replace(file, is_guess=False))):
                    self._take_up(sample)
                continue
            self._settled[file.identity] = stamp_of(file.status), 0
            if known and known in last_live and file.status.st_mtime_ns >= known.status.st_mtime_ns:
                left_out.append((known, file))
        self._known.outgoing += report_unknown_names(self._spec, left_out)

    def _last_live(self) -> set[Found]:
        return {self.due[serial].file for serial in self._known.last_live & self.due.keys()}

    def _match(self, sample: Sample) -> bool:
        if match := self._known.by_content(sample, self.placed.__contains__):
            (self._go_on if match[1] else self._note_copy)(match[0], sample)
        return match is not None

    def _has_better_claim(self, sample: Sample, mark: Mark, samples: list[Sample]) -> bool:
        """A mark of little but a header fits whatever reuses its inode, such as the copy of another file."""
        known, log = len(mark.head), sample.file.log
        if len(sample.head) <= known or not (sample.file.is_rotated or sample.is_packed):
            return False
        heads = [
            one.head
            for one in self._known.marks.values()
            if one.log == str(log) and one.serial != mark.serial
        ]
        heads += [one.head for one in samples if one is not sample and one.file.log == log]
        return any(begins_with(head, sample.head[: known + 1]) for head in heads)

    def _share_history(self, samples: list[Sample]) -> dict[Found, int]:
        left, shares = self._options.total_history_bytes, {}
        files = [sample.file for sample in samples if sample.file.in_spec and not sample.is_packed]
        for file in sorted(files, key=lambda file: file.status.st_mtime_ns, reverse=True):
            shares[file] = min(left, self._options.history_bytes, file.status.st_size)
            left -= shares[file]
        return shares

    def _begin(self, sample: Sample, history_bytes: int | None) -> None:
        """A file that was there at the first start."""
        file = sample.file
        mark = self._known.new_mark(sample, str(file.path))
        if not file.in_spec or (sample.is_packed and not self._from_start and not self._is_named):
            mark = replace(mark, status="ignored")
        elif history_bytes is not None:
            with opened(file) as fd:
                gap = gap_before(fd, file.status.st_size - history_bytes)
            mark = replace(mark, history_end=file.status.st_size, gap=gap)
        elif not self._from_start:
            mark = replace(mark, history_end=sys.maxsize)
        self._go_on(mark, sample)

    def _take_up(self, sample: Sample) -> None:
        file = sample.file
        if sample.is_packed and not file.is_rotated and not self._is_starting:
            # Nothing shows when it is complete.
            self._settled[file.identity] = stamp_of(file.status), 0
            return
        log.info("reading the new file %s", file.path)
        # Under its log's name, so that it can inherit that log's header.
        marks = reversed(self._known.marks.values()) if file.is_rotated else ()
        names = (mark.name for mark in marks if self._is_live_name(mark, file))
        self._go_on(self._known.new_mark(sample, next(names, str(file.path))), sample)

    @staticmethod
    def _is_live_name(mark: Mark, file: Found) -> bool:
        return mark.log == str(file.log) and Path(mark.name).name == file.log.name

    def _go_on(self, mark: Mark, sample: Sample) -> None:
        file, stamp = sample.file, stamp_of(sample.file.status)
        folder = str(Path(os.path.realpath(file.path)).parent)
        moved = replace(mark, inode=file.status.st_ino, folder=folder, head=sample.head)
        is_read = mark.stamp == stamp if sample.is_packed else mark.offset >= file.status.st_size
        if mark.status == "ignored" or (mark.status == "ended" and is_read):
            moved = replace(moved, stamp=stamp)
            self._settled[file.identity] = stamp, mark.serial
        else:
            moved = replace(moved, status="open", stamp=stamp if is_read else None)
            self.due[mark.serial] = sample
        self.placed.add(mark.serial)
        if moved != self._known.marks.get(mark.serial) or (self._is_starting and moved.status == "open"):
            self._known.put(moved)

    def _note_copy(self, mark: Mark, sample: Sample) -> None:
        file, stamp = sample.file, stamp_of(sample.file.status)
        self._settled[file.identity] = stamp, -mark.serial
        if (
            mark.status in ("ended", "ignored")
            and mark.serial not in self.placed
            and mark.head == sample.head
        ):
            # It is all that is left of that file. The next start then need not look into it.
            self.placed.add(mark.serial)
            self._known.put(replace(mark, inode=file.status.st_ino, stamp=stamp))

    def rest(self, serial: int, identity: FileId, stamp: Stamp) -> None:
        """A file that has been read to its end is closed, until it grows."""
        self._settled[identity] = stamp, serial


def _is_in_the_making(sample: Sample, plain: list[Sample]) -> bool:
    """Whether it may be the unfinished copy or archive of a file that is still there."""
    file = sample.file
    if not file.is_rotated:
        return False
    source = file.path.with_name(unpacked(file.path.name))
    if not file.status.st_size or (source != file.path and source.exists()):
        return True
    originals = (one for one in plain if sample.is_packed or not one.file.is_rotated)
    return bool(sample.head) and any(begins_with(one.head, sample.head) for one in originals)
