"""The geometry of the page's charts. Shapes are in a box of columns by 100, and labels in percent."""

from __future__ import annotations

import math
from collections.abc import Sequence

from streamdet._text.durations import DAY_S
from streamdet._views.series import Series
from streamdet._views.wording import moment

_TICKS_S = (10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S, 2 * DAY_S)
_MOST_TICKS = 7
_LEAST_HEIGHT = 4  # so that one record still shows beside a thousand


def bars(values: Sequence[float], top: float = 0) -> str:
    """A path of upright strokes, one in the middle of each column."""
    top = top or max(values)
    return "".join(
        f"M{at}.5 100v-{max(_LEAST_HEIGHT, round(100 * value / top))}"
        for at, value in enumerate(values)
        if value
    )


def ceiling(peaks: Sequence[float]) -> int:
    """The top of a scale of surprise, which divides into four whole steps."""
    return 4 * max(1, math.ceil(max(peaks) / 4))


def time_ticks(series: Series) -> list[tuple[float, str, bool]]:
    """Each with its place, its label, and whether a narrow chart drops it: every other, but not midnight."""
    least = (series.end - series.start) / _MOST_TICKS
    step = next((size for size in _TICKS_S if size >= least), math.ceil(least / (7 * DAY_S)) * 7 * DAY_S)
    pattern = "%Y-%m-%d" if step > 28 * DAY_S else "%H:%M:%S" if step < 60 else "%H:%M"
    ticks = []
    for time in range(series.start - series.start % step, series.end, step):
        if 0.02 < (share := series.share(time)) < 0.98:
            is_day = time % DAY_S == 0 and step <= 28 * DAY_S
            label = moment(time, "%b %d" if is_day else pattern)
            ticks.append((round(100 * share, 2), label, time // step % 2 == 1))
    return ticks
