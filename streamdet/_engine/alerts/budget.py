"""How much evidence an alert needs, given a number of alerts a day.

The bar is the higher of two: a level that climbs as the last 24 hours' allowance is used, and the level
that only the budgeted number of topics have passed in the last week. It never drops below a floor, so a
clean day is silent, and it is never infinite, so an overwhelming attack is still heard.
"""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamdet._engine.checkpoint.store import as_key

_DAY_S = 86400.0
_HISTORY_S = 7 * _DAY_S
_MAX_REMEMBERED = 4096
_USUAL_BUDGET = 10.0
_USUAL_FLOOR = 6.0
_OVERWHELMING = 20.0
# Harmless polling is common and never ends, so beacons must not be able to use the whole allowance.
_CUMULATIVE_SHARE = 0.4


class Budget:
    def __init__(self, per_day: float) -> None:
        self.per_day = per_day
        self.floor: float = min(_USUAL_FLOOR * (_USUAL_BUDGET / per_day) ** 0.25, _OVERWHELMING / 2)
        self._all = _Allowance(per_day)
        self._cumulative = _Allowance(per_day * _CUMULATIVE_SHARE)
        self._peaks: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def admit(self, topic: Hashable, evidence: float, now: float, cumulative: bool, *, wanted: bool) -> bool:
        """Note a finding and, if an alert is `wanted` and the evidence is enough, spend one."""
        admitted = wanted and evidence >= self.bar(now, cumulative=cumulative)
        if admitted:
            for allowance in self._allowances(cumulative):
                allowance.spend(now)
        if not cumulative:
            self._observe((topic, now // _DAY_S), evidence, now)
        return admitted

    def bar(self, now: float, *, cumulative: bool = False) -> float:
        used = max(allowance.share_used(now) for allowance in self._allowances(cumulative))
        paced: float = self.floor * (_OVERWHELMING / self.floor) ** used**2
        allowed = max(int(self.per_day * min(max(now, _DAY_S), _HISTORY_S) / _DAY_S), 1)
        if len(self._peaks) <= allowed or cumulative:
            return paced
        peaks = np.sort([peak for _, peak in self._peaks.values()])
        # With the allowance gone, only what dwarfs the stream's usual troubles gets through.
        return max(paced, float(peaks[-allowed - 1]) * (1.5 if used == 1 else 1))

    def used(self, now: float) -> int:
        return self._all.used(now)

    def state(self) -> dict[str, Any]:
        return {"spent": [one.spent for one in self._allowances(True)], "peaks": list(self._peaks.items())}

    def restore(self, state: dict[str, Any]) -> None:
        for allowance, times in zip(self._allowances(True), state["spent"], strict=True):
            for time in times:
                allowance.spend(time)
        self._peaks = OrderedDict(map(as_key, state["peaks"]))

    def _allowances(self, cumulative: bool) -> list["_Allowance"]:
        return [self._all, self._cumulative] if cumulative else [self._all]

    def _observe(self, key: Hashable, evidence: float, now: float) -> None:
        _, peak = self._peaks.pop(key, (0.0, 0.0))
        self._peaks[key] = (now, max(peak, evidence))
        while len(self._peaks) > _MAX_REMEMBERED or next(iter(self._peaks.values()))[0] < now - _HISTORY_S:
            self._peaks.popitem(last=False)


class _Allowance:
    def __init__(self, per_day: float) -> None:
        self._alerts = max(int(per_day), 1)
        # Less than one a day is one over several days.
        self._period_s = _DAY_S / min(per_day, 1)
        self.spent: list[float] = []

    def spend(self, now: float) -> None:
        del self.spent[: bisect_right(self.spent, now - self._period_s)]
        self.spent.append(now)
        del self.spent[: -self._alerts]

    def used(self, now: float) -> int:
        return len(self.spent) - bisect_right(self.spent, now - self._period_s)

    def share_used(self, now: float) -> float:
        return self.used(now) / self._alerts
