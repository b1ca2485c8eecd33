"""Whether calls come at a steady period, allowing for jitter and missed calls.

A running log-likelihood ratio sets "one, two or three periods, give or take a fifth" against Poisson
arrivals at the same rate. When it falls to zero the run ends, and the latest gap is the next guess.
"""

import math

import numpy as np

from streamdet.counting._slots import kernel, touch
from streamdet.counting._table import FIRST_COLUMN

_LAST_CALL, _PERIOD, _CALLS, _CONFIDENCE = range(4)

_MIN_GAP_S = 2.0
_SAME_CALL_SHARE = 0.15
_JITTER = 0.2
_CHANCE_OF_PERIODS = (0.75, 0.14, 0.05)
_CHANCE_OF_STRAY = 0.06
_CONFIDENT = 6.0
_MAX_CONFIDENCE = 16.0
_PERIOD_MEMORY = 32.0


@kernel
def follow_rhythm(table: np.ndarray, slot: int, first: int, time: float) -> tuple[float, float]:
    """Note a call in the four columns from `first`. Returns the calls and period, or zeros if unsure."""
    last, period = table[slot, first + _LAST_CALL], table[slot, first + _PERIOD]
    calls, confidence = table[slot, first + _CALLS], table[slot, first + _CONFIDENCE]
    gap = time - last
    if calls == 0 or gap < -4 * period - 3600:
        last, period, calls, confidence = time, 0.0, 1.0, 0.0
    elif gap >= max(_MIN_GAP_S, _SAME_CALL_SHARE * period * (confidence > 1)):
        last = time
        ratio = gap / period if period > 0 else math.inf
        support = _support(ratio)
        confidence = min(confidence + support, _MAX_CONFIDENCE)
        if confidence <= 0:
            period, calls, confidence = gap, 2.0, 0.0
        elif support > 0:
            calls += 1
            period += (gap / max(1.0, round(ratio)) - period) / min(calls - 1, _PERIOD_MEMORY)
    table[slot, first + _LAST_CALL], table[slot, first + _PERIOD] = last, period
    table[slot, first + _CALLS], table[slot, first + _CONFIDENCE] = calls, confidence
    return (calls, period) if confidence >= _CONFIDENT else (0.0, 0.0)


@kernel
def follow_each(
    table: np.ndarray,
    keys: np.ndarray,
    clock: np.ndarray,
    times: np.ndarray,
    among: np.ndarray,
    out: np.ndarray,
) -> None:
    """Writes each row's calls and period."""
    for row in range(len(keys)):
        if among[row]:
            slot, _ = touch(table, keys[row], clock[row])
            out[0, row], out[1, row] = follow_rhythm(table, slot, FIRST_COLUMN, times[row])


@kernel
def _support(ratio: float) -> float:
    periods = max(1, round(min(ratio, 10.0)))
    if periods > len(_CHANCE_OF_PERIODS):
        return math.log(_CHANCE_OF_STRAY)
    spread = _JITTER * math.sqrt(periods)
    on_beat = math.exp(-0.5 * ((ratio - periods) / spread) ** 2) / (spread * math.sqrt(2 * math.pi))
    return math.log(_CHANCE_OF_STRAY + _CHANCE_OF_PERIODS[periods - 1] * on_beat / math.exp(-ratio))
