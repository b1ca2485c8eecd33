"""The detectors' opinion of a channel, from its profile: the weight of each theme of signs in it.

Adding weights presumes that signs are independent. The window shows which go together at this site, so a
mixture that is usual here counts for less, and one that is new, or like one judged `bad`, for more. The
window holds the channels of all logs, up to the day before, so that an outbreak does not excuse itself.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet._api.detector import Detector, Feature
from streamdet._engine.cases.case import DAY_S, Case, Channel, all_channels
from streamdet._engine.evidence.findings import CASE, shown_rank
from streamdet._engine.models.ensemble import DetectorFailed, Ensemble, Surprises
from streamdet._engine.models.refit import FIRST_FIT_PATIENCE_S, REPLAY_PATIENCE_S, Refitter, Submit
from streamdet._engine.models.window import Draw
from streamdet._engine.settings import Choice, Settings

MAX_CHANGE = 1.0
"""A window of some hundred channels cannot tell one in 1,000 from one in 100,000."""

_LEAST_CHANNELS = 64
_MOST_CHANNELS = 2048
_USUAL_CHANNELS = 3
_OTHER = "other_signs"

Profile = dict[str, float]


@dataclass(frozen=True)
class Opinion:
    change: float
    """To the channel's weight."""
    ranks: dict[str, float]


def profile_of(channel: Channel) -> Profile:
    return {entry.hit.theme: round(entry.weight - entry.gain, 3) for entry in channel.entries}


class Profiles:
    def __init__(self, settings: Settings, detectors: Sequence[Choice[Detector]], submit: Submit) -> None:
        self.is_live = False
        self._settings, self._submit = settings, submit
        self._choices = {one.cls.name: one for one in detectors if not one.cls.calibrated}
        self._day: int | None = None
        self._window: list[Profile] = []
        self._host_days = 0
        self._judged: list[tuple[Profile, bool]] = []
        self._themes: list[str] = []
        self._refitter: Refitter | None = None
        self._trouble: dict[str, str] = {}  # kept from day to day, so that each is logged once

    def advance(self, cases: Iterable[Case], now: float) -> None:
        """Draws the window anew at each day's first sign, without the hosts that have been reported."""
        if self._day == (day := int(now // DAY_S)):
            return
        span = self._settings.window
        since = now - span.amount if span.unit == "seconds" else -math.inf
        window: list[Profile] = []
        self._day, self._host_days, self._refitter = day, 0, None
        for case in cases:
            if len(window) < _MOST_CHANNELS and not case.was_reported(now):
                entries = [one for one in case.entries.values() if one.last_at >= since]
                window += map(profile_of, all_channels(entries))
                self._host_days += len({one.last_at // DAY_S for one in entries})
        self._window = window if len(window) >= _LEAST_CHANNELS else []

    def set_judged(self, judged: list[tuple[Profile, bool]]) -> None:
        """Profiles with a verdict, and whether it was `bad`."""
        if judged != self._judged:
            self._judged, self._refitter = judged, None

    def opinion(self, channel: Channel) -> Opinion:
        if not (self._window and self._choices):
            return Opinion(0.0, {})
        # Fitted only now: on most days no host comes near the bar.
        refitter = self._refitter = self._refitter or self._fitted()
        row = self._matrix([profile_of(channel)])
        while (ensemble := refitter.ensemble) and ensemble.members:
            try:
                found = ensemble.score(row)
            except DetectorFailed as failure:
                refitter.bench(failure)
                continue
            ranks = {name: shown_rank(surprise[0]) for name, surprise in found.detectors.items()}
            return Opinion(self._change(channel, ensemble, found), ranks)
        return Opinion(0.0, {})

    def state(self) -> dict[str, Any]:
        return {"day": self._day, "window": self._window, "host_days": self._host_days}

    def restore(self, state: dict[str, Any]) -> None:
        self._day, self._window, self._host_days = state["day"], state["window"], state["host_days"]

    def _change(self, channel: Channel, ensemble: Ensemble, found: Surprises) -> float:
        """Half the way from the channel's weight to its fused rank."""
        # The rank is among channels, and a weight among hosts' days.
        rarity = float(found.fused[0]) - math.log10(max(len(self._window) / self._host_days, 1))
        # A low rank may come from other mixtures that are as strange, which excuse nothing.
        themes = profile_of(channel).keys()
        is_usual = sum(themes <= one.keys() for one in self._window) >= _USUAL_CHANNELS
        # Past the strangest in the window, a rank only says "at least so rare".
        is_usual &= bool(found.fused[0] < math.log10(len(ensemble.reference)))
        least = -MAX_CHANGE if is_usual and channel.entries[0].hit.rate_key else 0.0
        # That it is rare here, the site's rates may have said already. That it is like an attack is news.
        taught = (found.detectors[one.name][0] for one in ensemble.members if one.attacks is not None)
        most = MAX_CHANGE if max(taught, default=0) > channel.weight else MAX_CHANGE - channel.gain
        return min(max((rarity - channel.weight) / 2, least), most)

    def _fitted(self) -> Refitter:
        judged = [profile for profile, _ in self._judged]
        self._themes = [*sorted({theme for one in (*self._window, *judged) for theme in one}), _OTHER]
        features = [Feature(theme, one_sided=True, resolution=1.0) for theme in self._themes]
        choices = list(self._choices.values())
        refitter = Refitter(CASE, features, choices, self._settings, self._submit)
        refitter.trouble = self._trouble
        refitter.examples.set_verdicts(self._matrix(judged), np.array([bad for _, bad in self._judged], bool))
        rows = np.random.default_rng(self._settings.seed).permutation(self._matrix(self._window))
        fit, reference = np.array_split(rows, 2)
        refitter.start(Draw(fit, np.arange(len(fit)), reference))
        refitter.swap(FIRST_FIT_PATIENCE_S if self.is_live else REPLAY_PATIENCE_S)
        for name in refitter.busy:  # it has hung, and would hold up each day's fit
            del self._choices[name]
        return refitter

    def _matrix(self, profiles: Sequence[Profile]) -> np.ndarray:
        columns = {theme: column for column, theme in enumerate(self._themes)}
        rows = np.zeros((len(profiles), len(columns)), np.float32)
        for row, profile in zip(rows, profiles, strict=True):
            for theme, weight in profile.items():
                row[columns.get(theme, -1)] += weight
        return rows
