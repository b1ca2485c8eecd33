"""Counts every line as good, skipped or rejected, and reports the rejected ones sparingly."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from streamdet._api.format import Parsed
from streamdet._text.amounts import counted

log = logging.getLogger("streamdet")

_REPORT_EVERY_S = 10.0
_MAX_REASONS = 100
_MAX_EXAMPLES = 10
_MANY_LINES = 20


@dataclass(frozen=True)
class BadLine:
    place: str
    reason: str
    detail: str


class LineCounts:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.good = 0
        self.skipped = 0
        self.reasons: Counter[str] = Counter()
        self.losses: Counter[str] = Counter()
        self.examples: list[BadLine] = []
        self._clock = clock
        self._unreported: Counter[str] = Counter()
        self._first_unreported: dict[str, BadLine] = {}
        self._good_when_reported = 0
        self._next_report = 0.0

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    def add(self, parsed: Parsed, place: Callable[[int], str]) -> None:
        self.good += sum(map(len, parsed.batches))
        self.skipped += parsed.skipped
        for rejection in parsed.rejections:
            known = rejection.reason in self.reasons or len(self.reasons) < _MAX_REASONS
            reason = rejection.reason if known else "other"
            self.reasons[reason] += 1
            self._unreported[reason] += 1
            if reason not in self._first_unreported:
                self._first_unreported[reason] = BadLine(place(rejection.line), reason, rejection.detail)
            if len(self.examples) < _MAX_EXAMPLES:
                self.examples.append(BadLine(place(rejection.line), reason, rejection.detail))

    def add_unusable(self, lines: int) -> None:
        """Lines of a stream that has been given up, and reported as such."""
        if lines:
            self.reasons["unusable_stream"] += lines

    def add_losses(self, losses: Mapping[str, int]) -> None:
        """What a source has refused or let go, and reported itself."""
        for code, number in losses.items():
            self.losses[code if code in self.losses or len(self.losses) < _MAX_REASONS else "other"] += number

    def report_if_due(self) -> None:
        if self._unreported and self._clock() >= self._next_report:
            self.report()

    def report(self) -> None:
        for reason, lines in self._unreported.items():
            first = self._first_unreported[reason]
            detail = f": {first.detail}" if first.detail else ""
            log.warning(
                "rejected %s (%s), first at %s%s", counted(lines, "line"), reason, first.place, detail
            )
        if self._unreported.total() >= max(_MANY_LINES, self.good - self._good_when_reported):
            log.warning("most lines are being rejected. Has the log changed, or is --format needed?")
        self._unreported.clear()
        self._first_unreported.clear()
        self._good_when_reported = self.good
        self._next_report = self._clock() + _REPORT_EVERY_S
