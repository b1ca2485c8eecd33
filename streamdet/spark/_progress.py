"""What executors have to tell the driver, apart from alerts. It travels with the data."""

from __future__ import annotations

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from streamdet._state.activity import Step, regroup
from streamdet._state.traffic import MINUTE_S
from streamdet._text.escaping import printable

_MAX_WARNINGS = 100


@dataclass
class Progress:
    good: int = 0
    skipped: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    minutes: list[Step] = field(default_factory=list)
    """Records and peak surprise by the minute, for the report's timeline."""
    event_time: float | None = None
    shards: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By shard: `state_bytes`, and the status of its `kinds` of record."""
    alarm: dict[str, Any] = field(default_factory=dict)

    def add(self, other: Progress) -> None:
        self.good += other.good
        self.skipped += other.skipped
        self.rejected += other.rejected
        self.warnings = list(dict.fromkeys(self.warnings + other.warnings))[:_MAX_WARNINGS]
        self.minutes = regroup(self.minutes + other.minutes, MINUTE_S)
        self.event_time = max(filter(None, (self.event_time, other.event_time)), default=None)
        self.shards |= other.shards
        self.alarm |= other.alarm


class _Collector(logging.Handler):
    def __init__(self, progress: Progress) -> None:
        super().__init__(logging.WARNING)
        self._progress = progress

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._progress.warnings) < _MAX_WARNINGS:
            self._progress.warnings.append(message := record.getMessage())
            print(f"streamdet: warning: {printable(message)}", file=sys.stderr)  # the executor's log


@contextmanager
def collecting_warnings() -> Iterator[Progress]:
    progress = Progress()
    logging.root.addHandler(collector := _Collector(progress))
    try:
        yield progress
    finally:
        logging.root.removeHandler(collector)
