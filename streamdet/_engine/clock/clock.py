"""Seconds since the first record. In a log without times, each record takes one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamdet._engine.clock import tracks
from streamdet.counting._table import Saved


class Readings(NamedTuple):
    """For each row."""

    paced: np.ndarray
    """For counters. It never goes back, and a log that comes hours late passes at its own pace."""
    burst: np.ndarray
    """The same if each lull counted at once, by which a burst after a lull is timed."""
    shared: np.ndarray
    """For incidents. An hour that several logs tell of counts once, and a false lull is taken back."""
    ahead_s: np.ndarray
    """Of the main track. Zero for its own rows."""
    track: np.ndarray
    """The number of the track that its time is on. Zero if it has no time."""


class Stray(NamedTuple):
    """A track that disagrees with the main one."""

    ahead_s: float
    latest: float
    is_stuck: bool


class Clock(Saved):
    def __init__(self) -> None:
        self._state = np.zeros(1, tracks.STATE)
        self._tracks = np.zeros(tracks.MAX_TRACKS, tracks.TRACK)

    def state(self) -> dict[str, Any]:
        used = self._tracks[: np.count_nonzero(self._tracks["number"])]
        return _plain(self._state[0]) | {"tracks": [_plain(one) for one in used]}

    def restore(self, state: dict[str, Any]) -> None:
        if "tracks" not in state:
            state = _with_one_track(state["now"], state.get("latest", np.nan))
        for into, plain in ((self._state[0], state), *zip(self._tracks, state["tracks"], strict=False)):
            for name in plain.keys() & _plain(into).keys():
                into[name] = plain[name]

    def read(self, times: np.ndarray) -> Readings:
        """Moves on by these event times, which may be NaN."""
        paced, burst, shared, ahead_s = np.zeros((4, len(times)))
        readings = Readings(paced, burst, shared, ahead_s, np.zeros(len(times), np.int64))
        tracks.follow(self._state, self._tracks, times, *readings)
        return readings

    def advance_with_leaps(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.read(times)[:2]

    @property
    def main_track(self) -> int:
        return int(self._tracks["number"][self._state["main"][0]])

    def known_tracks(self) -> list[int]:
        return [number for number in self._tracks["number"].tolist() if number]

    def strays(self) -> dict[int, Stray]:
        """By number, the tracks that are surely another clock's, and not the main one's after a lull."""
        state = self._state[0]
        if self._tracks["steps"][state["main"]] < tracks.AGREEING_ROWS**2:
            return {}  # too early to say which is the main one
        return {
            int(one["number"]): Stray(
                float(one["ahead_s"]),
                float(one["latest"]),
                bool(one["steps"] == 0 and one["visits"] > 1),
            )
            for one in self._tracks[self._tracks["ahead_s"] != 0]
            if state["main_turn"] - one["strayed_turn"] >= tracks.AGREEING_ROWS
            or abs(one["ahead_s"]) > tracks.NO_LOG_SPANS_S
        }


def _plain(record: np.void) -> dict[str, Any]:
    return dict(zip(record.dtype.names or (), record.item(), strict=True))


def _with_one_track(now: float, latest: float) -> dict[str, Any]:
    """Earlier releases saved only these two."""
    if np.isnan(latest):
        return {"shared": now, "paced": now, "tracks": []}
    track = {"number": 1, "latest": latest, "offset": latest - now, "pace_offset": latest - now}
    track |= {"steps": tracks.PROVING_STEPS, "has_led": True, "heard_at": now}
    return {"shared": now, "paced": now, "made": 1, "turn": tracks.PROVING_STEPS, "tracks": [track]}
