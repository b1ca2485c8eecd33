from functools import reduce

import numpy as np
from pydantic import Field

import streamdet

_MISSES = ("dead_hosts_on_port", "closed_ports_on_host")
# Other logs' misses. Each is the log of a multiple of the level that its feature tolerates.
_REFUSALS = ("failed_logins", "users_tried", "missing_paths")
_SCATTERED_TOLERANCE = 3
_SURPRISE_PER_DOUBLING = 2.5
_MAX_SURPRISE = 12.0


class Scan(streamdet.Detector):
    """Tries that keep failing: an inside host's first calls, or anyone's logins or requests for paths.

    Needs no baseline, so it sees a scan under way, and guessing in a log that holds little else.
    """

    name = "scan"
    changes_rows = False
    calibrated = True

    class Options(streamdet.Options):
        tolerated: float = Field(
            12, ge=1, description="Misses on one port, or on one host, that mean nothing"
        )

    def fit(self, window: np.ndarray) -> None:
        names = [feature.name for feature in self.features]
        first_calls = np.log1p(self.options.tolerated)
        levels = dict.fromkeys(_REFUSALS, 0.0) | dict.fromkeys(_MISSES, first_calls)
        levels["dead_ends"] = first_calls + np.log(_SCATTERED_TOLERANCE)
        self._names = [name for name in levels if name in names]
        if not self._names:
            raise streamdet.SitOut("it needs flows, with a source and a destination")
        self._columns = [names.index(name) for name in self._names]
        self._levels = np.array([levels[name] for name in self._names])
        self._inbound = [names.index("inbound")] if "inbound" in names else []

    def score(self, rows: np.ndarray) -> np.ndarray:
        excess = reduce(np.maximum, rows[:, self._columns].T - self._levels[:, None])
        excess *= ~rows[:, self._inbound].any(axis=1)
        return np.asarray((_SURPRISE_PER_DOUBLING * (excess / np.log(2))).clip(0, _MAX_SURPRISE))

    def cause(self, row: np.ndarray) -> str:
        return self._names[int((row[self._columns] - self._levels).argmax())]
