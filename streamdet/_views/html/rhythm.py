"""The beat of an incident's calls, if they have one."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from streamdet._state.incidents import Incident

_SAME_CALL_S = 1.0  # one call is in several logs
_LEAST_GAPS = 6
_NEAR = 0.2
_LEAST_STEADY = 0.6
_LEAST_PERIOD_S = 5.0  # in a log of whole seconds, any burst looks like a beat


@dataclass(frozen=True)
class Rhythm:
    start: float
    end: float
    period_s: float
    steady: float
    """The share of gaps within a fifth of the period."""
    dots: list[tuple[float, float, bool]]
    """A call each: across by time and down by its gap, in percent, and whether it is on the beat.

    The period is half way up, and gaps of over twice that are at the top.
    """


def rhythm_of(incident: Incident) -> Rhythm | None:
    """A beacon's is always given, as the lack of a beat is then worth seeing too."""
    times = sorted(incident.activity.times)
    calls = times[:1] + [later for one, later in pairwise(times) if later - one >= _SAME_CALL_S]
    gaps = [later - one for one, later in pairwise(calls)]
    if len(gaps) < _LEAST_GAPS:
        return None
    period, length = median(gaps), calls[-1] - calls[0]
    dots = [
        (
            round(100 * (time - calls[0]) / length, 2),
            round(max(0, 100 - 50 * gap / period), 1),
            abs(gap - period) <= _NEAR * period,
        )
        for time, gap in zip(calls[1:], gaps, strict=True)
    ]
    steady = sum(on_beat for *_, on_beat in dots) / len(dots)
    behaviours = {one["behaviour"] for one in (incident.alert, *incident.alert["findings"])}
    if (steady < _LEAST_STEADY or period < _LEAST_PERIOD_S) and "beacon" not in behaviours:
        return None
    return Rhythm(calls[0], calls[-1], period, steady, dots)
