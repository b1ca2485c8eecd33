"""How common each sign is at this site: the share of hosts' days that show it.

Only days that are over count, and the worst no more than the next, so that an outbreak excuses nothing. The
host in question is left out, and so is the one that shows the sign most, so that one infected host makes it
usual for nobody. On the first day, a large site's other hosts can already show that a weak sign is common.
"""

import math
from collections import Counter, OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import Any

from streamdet._engine.features.hits import Hit

MEMORY_DAYS = 30

_PRIOR_HOST_DAYS = 20.0  # what the prior is worth: a day of a small office
_LEAST_SHARE_OF_PRIOR = 0.1  # a sign that has not come up yet may only be waiting for patch day
_MAX_KEYS = 2048
_A_FEW_HOSTS, _LARGE_SITE = 4, 50
_GRAVE_PRIOR, _COMMON_PRIOR = 1e-3, 1e-2


@dataclass
class _Shown:
    hosts_by_day: Counter[int] = field(default_factory=Counter)
    regular: str = ""
    """The host with the most days."""
    regular_days: list[int] = field(default_factory=list)


_NEVER_SHOWN = _Shown()


class Rates:
    def __init__(self) -> None:
        self._present = defaultdict[str, Counter[int]](Counter)
        self._shown: OrderedDict[str, _Shown] = OrderedDict()

    def arrive(self, population: str, day: int, hosts: int) -> None:
        self._present[population][day] += hosts

    def forget(self, today: int) -> None:
        for by_day in self._present.values():
            _forget(by_day, today)

    def show(self, hit: Hit, own_days: list[int]) -> None:
        """Call once for each host, key and day, which is the last of `own_days`."""
        shown = self._shown[key_of(hit)] = self._shown.pop(key_of(hit), _Shown())
        # What nearly alerts alone is made usual by hosts that keep doing it, not by one victim after another.
        shown.hosts_by_day[own_days[-1]] += hit.prior >= _GRAVE_PRIOR or len(own_days) > 1
        _forget(shown.hosts_by_day, own_days[-1])
        if len(own_days) >= len(recent(shown.regular_days, own_days[-1])):
            shown.regular, shown.regular_days = hit.actor, list(own_days)
        if len(self._shown) > _MAX_KEYS:
            self._shown.popitem(last=False)

    def of(self, hit: Hit, own_days: list[int], today: int) -> float:
        if not hit.rate_key:
            return hit.prior
        shown = self._shown.get(key_of(hit), _NEVER_SHOWN)
        present: dict[int, int] = self._present.get(hit.population, {})
        days = range(today - MEMORY_DAYS, today)
        left_out = [*own_days, *shown.regular_days * (shown.regular != hit.actor)]
        hosts_by_day = [hosts for day, hosts in present.items() if hosts and day in days]
        if hit.prior >= _COMMON_PRIOR and not hosts_by_day and present.get(today, 0) >= _LARGE_SITE:
            with_sign = max(shown.hosts_by_day[today] - left_out.count(today), 0)
            return max(_blend(hit.prior, with_sign, present[today] - 1), hit.prior)
        *_, second, worst = by_day = sorted(
            [0, 0, *(n for day, n in shown.hosts_by_day.items() if day in days)]
        )
        outbreak = max(worst - max(second, _A_FEW_HOSTS), 0)
        with_sign = max(sum(by_day) - outbreak - sum(day in days for day in left_out), 0)
        others = sum(hosts_by_day) - len(hosts_by_day)
        return max(_blend(hit.prior, with_sign, others), _LEAST_SHARE_OF_PRIOR * hit.prior)

    def state(self) -> dict[str, Any]:
        return {
            "present": {name: list(days.items()) for name, days in self._present.items()},
            "shown": [
                (key, list(one.hosts_by_day.items()), one.regular, one.regular_days)
                for key, one in self._shown.items()
            ],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._present.update({name: Counter(dict(days)) for name, days in state["present"].items()})
        for key, days, regular, regular_days in state["shown"]:
            self._shown[key] = _Shown(Counter(dict(days)), regular, regular_days)


def _blend(prior: float, with_sign: int, others: int) -> float:
    return (_PRIOR_HOST_DAYS * prior + with_sign) / (_PRIOR_HOST_DAYS + max(others, with_sign))


def key_of(hit: Hit) -> str:
    """Each order of magnitude of the prior is learned apart, or daily updates would excuse any download."""
    return hit.rate_key and f"{hit.rate_key}{int(-math.log10(hit.prior))}"


def recent(days: list[int], today: int) -> list[int]:
    return [day for day in days if day >= today - MEMORY_DAYS]


def _forget(by_day: Counter[int], today: int) -> None:
    for day in [one for one in by_day if one < today - MEMORY_DAYS]:
        del by_day[day]
