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


@dataclass(frozen=True)
class Marker:
    number: int
    incident: Incident
    place: float
    """In percent."""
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
        if 0 <= place <= 100 and all(abs(place - one.place) >= _GAP_PERCENT for one in markers):
            fits = all(abs(place - one.place) >= _PHONE_GAP_PERCENT for one in markers if one.fits_phone)
            markers.append(Marker(number, incident, place, fits))
    return Overview(series, markers)
