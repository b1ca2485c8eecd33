"""The marks of one source, and the rules that say which of them a file belongs to."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Sequence
from typing import Any

from streamdet import Chunk
from streamdet_plugins.sources.files.marks import (
    DAY_NS,
    HEAD_LINES,
    Head,
    Mark,
)
from streamdet_plugins.sources.files.sample import Sample

MAX_GONE = 1000


class KnownFiles:
    """Every change is also left in `outgoing`, as a chunk that has a position and no data."""

    def __init__(self, spec: str, positions: Sequence[dict[str, Any]] = ()) -> None:
        self.marks: dict[int, Mark] = {}
        self.outgoing: list[Chunk] = []
        self.horizon_ns = time.time_ns() - DAY_NS
        """Rotated files from before this are of no concern, so their marks need not be kept."""
        self.is_new = True
        self._spec = spec
        self._of_other_specs: dict[int, dict[str, Any]] = {}
        for position in positions:
            if position["spec"] != spec:
                self._of_other_specs[position.get("inode", -1)] = position
            elif "horizon_ns" in position:
                self.horizon_ns, self.is_new = position["horizon_ns"], False
            else:
                self.marks[position["serial"]] = Mark.from_position(position)
        self._serial = max(self.marks, default=0)
        self.last_live = set({mark.log: serial for serial, mark in sorted(self.marks.items())}.values())
        """Only the newest file of each log was still being written when the last run ended."""
        self.index()
        self._tell_horizon()

    def new_mark(self, sample: Sample, name: str) -> Mark:
        # From the clock, so that no two runs or sources give one stream name the same serial.
        self._serial = max(self._serial + 1, time.time_ns() // 1000)
        file = sample.file
        return Mark(self._spec, self._serial, name, str(file.log), "", 0, file.status.st_mtime_ns)

    def put(self, mark: Mark, *, last: bool = False) -> None:
        self.marks[mark.serial] = mark
        self._add_to_index(mark)
        self.outgoing.append(Chunk(mark.name, b"", serial=mark.serial, last=last, position=vars(mark)))

    def forget(self, mark: Mark) -> None:
        del self.marks[mark.serial]
        self.outgoing.append(Chunk(mark.name, b"", serial=mark.serial, last=True))

    def forget_oldest(self, present: Container[int]) -> None:
        gone = [mark for mark in self.marks.values() if mark.status != "open" and mark.serial not in present]
        if oldest := sorted(gone, key=_last_touched_ns)[:-MAX_GONE]:
            self.horizon_ns = max(self.horizon_ns, min(_last_touched_ns(oldest[-1]) + 1, time.time_ns()))
            self._tell_horizon()
            for mark in oldest:
                self.forget(mark)

    def read_since(self) -> dict[str, int]:
        """For each log, when the oldest file that was read of it was last written."""
        read = sorted((mark for mark in self.marks.values() if mark.status != "ignored"), key=_age)
        return {mark.log: mark.changed_ns for mark in read}

    def by_inode(self) -> dict[int, list[Mark]]:
        """The likeliest first."""
        index: dict[int, list[Mark]] = {}
        for mark in sorted(self.marks.values(), key=lambda mark: (mark.status != "open", -mark.serial)):
            index.setdefault(mark.inode, []).append(mark)
        return index

    def adopt(self, sample: Sample) -> Mark | None:
        """The mark that the very same file was given when another spec named it."""
        position = self._of_other_specs.get(sample.file.status.st_ino)
        if position is None or position["status"] == "ignored" or position["serial"] in self.marks:
            return None
        mark = Mark.from_position(position | {"spec": self._spec})
        return mark if mark.head and sample.continues(mark) else None

    def index(self) -> None:
        """Must come before `by_content`, once heads have grown or marks have been forgotten."""
        self._by_head: dict[Head, set[int]] = {}
        self._by_log: dict[str, set[int]] = {}
        for mark in self.marks.values():
            self._add_to_index(mark)

    def _add_to_index(self, mark: Mark) -> None:
        self._by_head.setdefault(mark.head, set()).add(mark.serial)
        self._by_log.setdefault(mark.log, set()).add(mark.serial)

    def by_content(self, sample: Sample, is_placed: Callable[[int], bool]) -> tuple[Mark, bool] | None:
        """For a file that no inode explains: its mark, and whether it goes on from there or is a copy."""
        file, lines = sample.file, len(sample.head)
        is_derived = file.is_rotated or sample.is_packed
        for mark in self._alike(sample):
            is_free = mark.status in ("open", "missing") and not is_placed(mark.serial)
            if is_free and sample.continues(mark):
                return mark, True
            is_related = sample.is_packed or mark.log == str(file.log)
            if not (is_derived and is_related) or lines > len(mark.head):
                continue
            if sample.is_packed or file.status.st_size < mark.offset or lines < len(mark.head):
                return mark, False
            if sample.continues(mark):
                return mark, mark.status == "ended" and lines == HEAD_LINES
        return None

    def _alike(self, sample: Sample) -> list[Mark]:
        """Most lines in common first. A copy may have any name, given more than a header."""
        head, file = sample.head, sample.file
        starts = (head[:lines] for lines in range(2, len(head) + 1))
        serials = {serial for start in starts for serial in self._by_head.get(start, ())}
        if not file.is_guess:
            serials |= self._by_log.get(str(file.log), set())
        marks = (self.marks[serial] for serial in sorted(serials))
        alike = [mark for mark in marks if mark.head[: len(head)] == head[: len(mark.head)]]
        return sorted(alike, key=lambda mark: (-min(len(mark.head), len(head)), mark.head != head))

    def _tell_horizon(self) -> None:
        self.outgoing.append(
            Chunk(self._spec, b"", position={"spec": self._spec, "horizon_ns": self.horizon_ns})
        )


def _age(mark: Mark) -> int:
    return -mark.changed_ns


def _last_touched_ns(mark: Mark) -> int:
    """An archive may be younger than the file that it was made from."""
    return max(mark.changed_ns, mark.stamp[1] if mark.stamp else 0)
