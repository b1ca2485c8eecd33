"""The chart of surprise over time, with a marker where each of the first incidents begins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from streamdet._state import traffic
from streamdet._state.activity import Step
from streamdet._state.incidents import Incident
from streamdet._views.series import Series, series_of

_COLUMNS = 180
_MARKERS = 20
# A marker is 22 pixels wide, on a chart of at least 580, or of 260 on a phone.
_GAP_PERCENT = 3.8
_PHONE_GAP_PERCENT = 8.5
_FARTHEST_PERCENT = 8.0


@dataclass(frozen=True)
class Marker:
    number: int
    incident: Incident
    place: float
    """In percent."""
    label_place: float
    """Of its number, which makes way for those of stronger incidents."""
    fits_phone: bool


@dataclass(frozen=True)
class Overview:
    series: Series
    markers: list[Marker]


def overview_of(minutes: Sequence[Step], found: Sequence[Incident], first: int = 1) -> Overview | None:
    if not (series := series_of(minutes, traffic.MINUTE_S, _COLUMNS)):
        return None
    markers: list[Marker] = []
    for number, incident in enumerate(found[:_MARKERS], first):
        place = -1 if incident.time is None else round(100 * series.share(incident.time), 2)
        if 0 <= place <= 100 and (label := _room_near(place, markers)) is not None:
            fits = all(
                abs(label - one.label_place) >= _PHONE_GAP_PERCENT for one in markers if one.fits_phone
            )
            markers.append(Marker(number, incident, place, label, fits))
    return Overview(series, markers)


def _room_near(place: float, markers: Sequence[Marker]) -> float | None:
    taken = [one.label_place for one in markers]
    beside = [round(one + side * _GAP_PERCENT, 2) for one in taken for side in (1, -1)]
    free = [
        one
        for one in (place, *beside)
        if 0 <= one <= 100
        and abs(one - place) <= _FARTHEST_PERCENT
        and all(round(abs(one - other), 2) >= _GAP_PERCENT for other in taken)
    ]
    return min(free, key=lambda one: abs(one - place), default=None)
