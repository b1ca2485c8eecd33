"""Which number is told of a count: its burst's exact total where that says what is going on."""

from typing import NamedTuple

import numpy as np

from streamdet.counting._counters import Count

# A burst that holds less than the fading count began in the middle of things.
_LEAST_SHARE = 0.9
# Over more than a day, a total hides a present rate that is several times its mean.
_LONG_S = 86400.0
_DILUTED = 3.0


class Amounts(NamedTuple):
    value: np.ndarray
    span_s: np.ndarray
    is_rough: np.ndarray


def amounts(count: Count, places: np.ndarray) -> Amounts:
    if not np.isfinite(value := count.value[places].astype(np.float64)).all():
        value = np.nan_to_num(value, posinf=1e18)
    memory_s = np.full(len(places), count.memory_s)
    if count.total is None or count.span_s is None:
        return Amounts(value, memory_s, memory_s > 0)
    total, span_s = count.total[places], count.span_s[places]
    diluted = (span_s > _LONG_S) & (value * span_s > _DILUTED * total * memory_s)
    exact = (value > 0) & (total >= _LEAST_SHARE * value) & ~diluted
    return Amounts(np.where(exact, total, value), np.where(exact, span_s, memory_s), ~exact)
