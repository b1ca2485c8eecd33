"""Whom each record of a batch tells about."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from streamdet._api.alert import Side
from streamdet._engine.features.actors import Devices
from streamdet._engine.features.sides import Sides


class Party(NamedTuple):
    actor: str
    side: Side | None


@dataclass(frozen=True)
class Parties:
    """It outlives the batch's `Records`, and so holds no more of them than it needs."""

    sources: pl.Series
    source_actors: pl.Series
    destinations: pl.Series
    from_inside: np.ndarray
    to_inside: np.ndarray
    sides: Sides
    devices: Devices

    def of(self, host: str, place: int) -> Party:
        """For a host, and the place of a record that names it."""
        if host and host == self.sources[place]:
            return Party(self.source_actors[place], self.sides.side_of(host, self.from_inside[place]))
        is_inside = bool(host) and host == self.destinations[place] and self.to_inside[place]
        return Party(self.devices.actor(host), self.sides.side_of(host, is_inside))
