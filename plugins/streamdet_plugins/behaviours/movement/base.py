"""What the signs of movement share: all of it is also somebody's job."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

import streamdet
from streamdet.counting import Saved

if TYPE_CHECKING:
    import polars as pl

DAY_S = 86400.0
ENOUGH = 3e-5
"""The prior of what alerts alone. It clears the bar, which rises as the day's budget is spent."""
LATELY = 0.5
"""What is left of one record in a tally that fades, until it no longer counts."""
ADMINISTRATION = "administration"
"""The theme of the ways in and of looking round. An administrator uses several, so they count once."""

_DAYS_OF_PRACTICE = 2  # one night's work can fall on two days
_MANY_HOSTS = 8  # more than the servers that a desktop uses when its user logs in


class Practice(streamdet.Tally):
    """On how many recent days each host did something."""

    def __init__(self) -> None:
        super().__init__("30d", 1 << 12)
        self._days = streamdet.Seen("2d", 1 << 12)

    def days(self, records: streamdet.Records, did: np.ndarray) -> np.ndarray:
        """Today included. A host that does it on the log's first day is taken to have done it before."""
        day = (records.clock // DAY_S).astype(np.int64)
        is_first = self._days.first(records, records.key(records.entities, day), did)
        return self.add(records, records.entities, is_first * (1 + (day == 0))).value

    def is_new_to(self, records: streamdet.Records, did: np.ndarray) -> np.ndarray:
        """Those of the records whose host has not made a job of it."""
        return did & (self.days(records, did) <= _DAYS_OF_PRACTICE) if did.any() else did

    def parts(self) -> dict[str, Saved]:
        return {**super().parts(), "days": self._days}


class Movement(streamdet.Sign):
    """No sign in a host that does it day after day, such as a help desk's, whose peers are always new."""

    stage: ClassVar[streamdet.Stage | None] = "movement"
    practice = Practice()

    def shows(self, records: streamdet.Records) -> np.ndarray:
        raise NotImplementedError

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        return self.practice.is_new_to(records, self.shows(records))


class Spree(Movement):
    """The same done to many different things in a short time."""

    stage: ClassVar[streamdet.Stage | None] = "discovery"
    tolerated: ClassVar[float] = _MANY_HOSTS
    things, met = streamdet.Tally("10m", 1 << 12), streamdet.Seen("1h", 1 << 15)

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key("dst")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        pairs = records.key(records.entities, self.thing(records))
        is_new = self.met.first(records, pairs, self.shows(records))
        count = self.things.add(records, records.entities, is_new)
        return count.where(self.practice.is_new_to(records, is_new & (count.value > self.tolerated)))


class Sweep(Spree):
    """A spree over hosts, of which none is the peer."""

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.text("dst").clear(len(records))
