"""Which alerts that are not urgent may go out, given a number a day.

The bar stays at a floor, so that a clean day is silent, until half of the last 24 hours' allowance is used.
It then climbs, to keep the rest for stronger evidence. Nothing older than a day bears on it.
"""

import math
from bisect import bisect_right, insort
from typing import Any

_DAY_S = 86400.0
_USUAL_BUDGET = 10.0
_USUAL_FLOOR = 6.0
_OVERWHELMING = 20.0
# Harmless polls and the Internet's knocks never end, so neither may use the whole allowance.
_CUMULATIVE_SHARE = 0.4
_LOW_SHARE = 0.5


class Budget:
    def __init__(self, per_day: float) -> None:
        self.per_day = per_day
        self.floor: float = min(_USUAL_FLOOR * (_USUAL_BUDGET / per_day) ** 0.25, _OVERWHELMING / 2)
        self._all, self._cumulative = _Allowance(per_day), _Allowance(per_day * _CUMULATIVE_SHARE)
        self._low, self._not_low = _Allowance(per_day * _LOW_SHARE), _Allowance(per_day * (1 - _LOW_SHARE))

    def admit(self, evidence: float, now: float, *, is_low: bool = False, cumulative: bool = False) -> bool:
        """Spends an alert, if the evidence is enough."""
        if evidence < self.bar(now, is_low=is_low, cumulative=cumulative):
            return False
        for allowance in (
            self._all,
            self._low if is_low else self._not_low,
            *[self._cumulative] * cumulative,
        ):
            allowance.spend(now)
        return True

    def bar(self, now: float, *, is_low: bool = False, cumulative: bool = False) -> float:
        """Infinite once the allowance is used."""
        used = self._all.share_used(now)
        used = max(used, self._low.share_used(now)) if is_low else min(used, self._not_low.share_used(now))
        used = max(used, self._cumulative.share_used(now) * cumulative)
        climb = max(2 * used - 1, 0) ** 2
        return math.inf if used >= 1 else float(self.floor * (_OVERWHELMING / self.floor) ** climb)

    def used(self, now: float) -> int:
        return self._all.used(now)

    def state(self) -> dict[str, Any]:
        return {"spent": [one.spent for one in self._allowances()]}

    def restore(self, state: dict[str, Any]) -> None:
        # Version 1 has the first two.
        for allowance, times in zip(self._allowances(), state["spent"], strict=False):
            for time in times:
                allowance.spend(time)

    def _allowances(self) -> list["_Allowance"]:
        return [self._all, self._cumulative, self._low, self._not_low]


class _Allowance:
    def __init__(self, per_day: float) -> None:
        self._alerts = max(int(per_day), 1)
        # Less than one a day is one over several days.
        self._period_s = _DAY_S / min(per_day, 1)
        self.spent: list[float] = []

    def spend(self, now: float) -> None:
        del self.spent[: bisect_right(self.spent, now - self._period_s)]
        insort(self.spent, now)  # the clock goes back when a lull proves false
        del self.spent[: -self._alerts]

    def used(self, now: float) -> int:
        return len(self.spent) - bisect_right(self.spent, now - self._period_s)

    def share_used(self, now: float) -> float:
        return self.used(now) / self._alerts
