"""When an incident's strange records came, and where they went, in a bounded space."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

FIRST_STEP_S = 10
MAX_STEPS = 96
MAX_NAMES = 64
_MAX_TIMES = 256
_LEAST_GAPS = 4  # fewer have no usual length
_SAME_CALL_S = 1.0  # one call is a record in each of several logs

Step = tuple[int, int, float]
"""Its start, its records, and their peak surprise."""
Counts = Iterable[tuple[str, int]]


@dataclass
class Activity:
    records: int = 0
    records_in_run: int = 0
    """Behind `records` while a replay goes over what is already here."""
    step_s: int = FIRST_STEP_S
    steps: list[Step] = field(default_factory=list)
    peers: dict[str, int] = field(default_factory=dict)
    """Records by destination, most first. Past `MAX_NAMES` the rarest are forgotten."""
    ports: dict[str, int] = field(default_factory=dict)
    users: dict[str, int] = field(default_factory=dict)
    paths: dict[str, int] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    """Those of the latest calls to the commonest peer."""

    def take(self, records: int) -> int:
        """Count the run's next records, and say how many of the last of them are new."""
        self.records_in_run += records
        new = max(0, self.records_in_run - self.records)
        self.records += new
        return new

    def add(
        self, steps: Iterable[Step], peers: Counts, ports: Counts, users: Counts = (), paths: Counts = ()
    ) -> None:
        chief = self.chief_peer
        self.steps = regroup([*self.steps, *steps], self.step_s)
        while len(self.steps) > MAX_STEPS:
            self.step_s *= 2
            self.steps = regroup(self.steps, self.step_s)
        self.peers, self.ports = _commonest(self.peers, peers), _commonest(self.ports, ports)
        self.users, self.paths = _commonest(self.users, users), _commonest(self.paths, paths)
        if self.chief_peer != chief:
            self.times = []

    @property
    def chief_peer(self) -> str | None:
        return next(iter(self.peers), None)

    def add_times(self, times: Iterable[float]) -> None:
        merged = sorted([*self.times, *(round(time, 2) for time in times)])
        calls = [time for before, time in pairwise([-math.inf, *merged]) if time - before >= _SAME_CALL_S]
        self.times = calls[-_MAX_TIMES:]

    @property
    def usual_pause_s(self) -> float:
        gaps = [later - earlier for earlier, later in pairwise(self.times)]
        return statistics.median(gaps) if len(gaps) >= _LEAST_GAPS else 0.0


def regroup(steps: Iterable[Step], step_s: int) -> list[Step]:
    merged: dict[int, Step] = {}
    for time, records, peak in steps:
        start = time - time % step_s
        _, earlier, highest = merged.get(start, (start, 0, 0.0))
        merged[start] = start, earlier + records, max(highest, round(peak, 2))
    return sorted(merged.values())


def _commonest(known: dict[str, int], more: Counts) -> dict[str, int]:
    return dict((Counter(known) + Counter(dict(more))).most_common(MAX_NAMES))
