"""Timelines cut into a fixed number of columns, for drawing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from streamdet._state.activity import Step

_STRAY_GAP_S = 30 * 86400
_STRAY_SHARE = 0.01
_ROUND_S = [
    unit * count
    for unit, counts in ((60, (1, 2, 3, 5, 10, 15, 20, 30)), (3600, (1, 2, 3, 4, 6, 8, 12, 24, 48)))
    for count in counts
]


@dataclass(frozen=True)
class Series:
    start: int
    step_s: int
    records: list[int]
    peaks: list[float]

    @property
    def end(self) -> int:
        return self.start + self.step_s * len(self.records)

    def share(self, time: float) -> float:
        """How far along `time` is, from 0 to 1."""
        return (time - self.start) / (self.end - self.start)


def series_of(steps: Sequence[Step], step_s: int, columns: int, *, at_least: int = 1) -> Series | None:
    """At most `columns`, each a whole number of steps, so that steady traffic looks steady."""
    if not steps:
        return None
    steps = _without_strays(steps)
    start, length = steps[0][0], (steps[-1][0] - steps[0][0]) // step_s + 1
    step_s *= (merged := _rounded_up(-(-length // columns), step_s))
    size = max(-(-length // merged), at_least)
    records, peaks = [0] * size, [0.0] * size
    for time, count, peak in steps:
        at = (time - start) // step_s
        records[at] += count
        peaks[at] = max(peaks[at], peak)
    return Series(start, step_s, records, peaks)


def _rounded_up(steps: int, step_s: int) -> int:
    """So that a column is an hour and not 58 minutes, where that costs at most half of the columns."""
    fitting = (one // step_s for one in _ROUND_S if not one % step_s)
    return next((one for one in fitting if steps <= one < 2 * steps), steps)


def _without_strays(steps: Sequence[Step]) -> Sequence[Step]:
    """A few records stamped in 1970 or 2099 would squeeze all the others into one column."""
    if steps[-1][0] - steps[0][0] <= _STRAY_GAP_S:
        return steps
    gaps = [at for at, (one, later) in enumerate(pairwise(steps), 1) if later[0] - one[0] > _STRAY_GAP_S]
    stretches = [steps[first:end] for first, end in pairwise([0, *gaps, len(steps)])]
    sizes = [sum(step[1] for step in stretch) for stretch in stretches]
    least = _STRAY_SHARE * max(sizes)
    return [step for stretch, size in zip(stretches, sizes, strict=True) if size >= least for step in stretch]
