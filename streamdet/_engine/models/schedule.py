"""When to refit, and when the new models take over: both at fixed places in the stream.

The gap between the two lets a fit overlap with scoring while a replay stays deterministic.
"""

import math
from typing import Any

import numpy as np

from streamdet._engine.settings import Settings

_WARM_UP_RECORDS = 250
_LEAST_WARM_UP_RECORDS = 20
_GROWTH = 0.5
_MAX_INTERVAL_RECORDS = 100_000
_LEAST_INTERVAL_CAP = 1000
_MIN_INTERVAL_S = 6 * 3600.0
_MAX_INTERVAL_S = 24 * 3600.0
_LAG_SHARE = 0.25


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._every = settings.refit_every
        self.warm_up = _WARM_UP_RECORDS
        self._max_interval = _MAX_INTERVAL_RECORDS
        if settings.window.unit == "records":
            self.warm_up = max(min(self.warm_up, int(settings.window.amount)), _LEAST_WARM_UP_RECORDS)
            # A model should not outlast the whole window that it was fitted on.
            self._max_interval = min(
                self._max_interval, max(int(settings.window.amount), _LEAST_INTERVAL_CAP)
            )
        self.last_refit, self.last_refit_s = 0, 0.0
        self._hurried = False
        self._refit_at: float = self.warm_up
        self._refit_at_s = math.inf
        self._swap_at = math.inf

    def state(self) -> dict[str, Any]:
        return {
            "last_refit": self.last_refit,
            "last_refit_s": self.last_refit_s,
            "hurried": self._hurried,
            "refit_at": self._refit_at,
            "refit_at_s": self._refit_at_s,
            "swap_at": self._swap_at,
        }

    def restore(self, state: dict[str, Any]) -> None:
        state = self.state() | state
        self.last_refit, self.last_refit_s = state["last_refit"], state["last_refit_s"]
        self._refit_at, self._refit_at_s = state["refit_at"], state["refit_at_s"]
        self._hurried, self._swap_at = state["hurried"], state["swap_at"]

    def rows_until_event(self, seen: int, clock: np.ndarray) -> int:
        """How many of the rows with these clock readings can be scored before something is due."""
        by_time = int(np.searchsorted(clock, self._refit_at_s)) + 1
        return int(min(len(clock), by_time, self._refit_at - seen, self._swap_at - seen))

    def refit_due(self, seen: int, now: float) -> bool:
        return seen >= self._refit_at or now >= self._refit_at_s

    def swap_due(self, seen: int, now: float) -> bool:
        return seen >= self._swap_at or (self.swap_pending and self.refit_due(seen, now))

    @property
    def swap_pending(self) -> bool:
        return self._swap_at < math.inf

    def refit_started(self, seen: int, now: float) -> None:
        at_once = self._hurried or not self.last_refit
        self._swap_at = seen + (0 if at_once else int((seen - self.last_refit) * _LAG_SHARE))
        self.last_refit, self.last_refit_s, self._hurried = seen, now, False
        if self._every is None:
            self._refit_at = seen + min(math.ceil(seen * _GROWTH), self._max_interval)
            self._refit_at_s = now + min(max(now * _GROWTH, _MIN_INTERVAL_S), _MAX_INTERVAL_S)
        elif self._every.unit == "records":
            self._refit_at = seen + math.ceil(self._every.amount)
        else:
            self._refit_at, self._refit_at_s = math.inf, now + self._every.amount

    def resume(self, seen: int, rows_in_window: int) -> None:
        """After a restart: refit at once, or as soon as the window has enough."""
        is_warm = seen >= self.warm_up and rows_in_window >= self.warm_up // 4
        self._refit_at = seen if is_warm else seen + self.warm_up - min(rows_in_window, seen)

    def hurry(self, seen: int) -> None:
        """Refit and swap after the next record."""
        self._refit_at, self._hurried = seen + 1, True

    def swapped(self) -> None:
        self._swap_at = math.inf
