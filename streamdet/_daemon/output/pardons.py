"""Who is no offender: the user's own networks and proxies, whoever is muted, and whoever has an `ok`."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import IPv4Network, IPv6Network, ip_network

from streamdet._api.alert import Alert
from streamdet._state import mutes, verdicts
from streamdet._state.database import Database

_LOOK_EVERY_S = 0.25

_Span = tuple[int, int, int]
"""The version of IP, and the first and last addresses."""


class Pardons:
    """As they stood at one time, so that a sink's thread may ask."""

    def __init__(self, entities: Iterable[str], rules: Sequence[mutes.Rule] = ()) -> None:
        self._rules = rules
        # One with a port or a destination is about some records only, and takes nothing back.
        whole = [rule for rule in rules if rule == mutes.Rule(entity=rule.entity, reason=rule.reason)]
        pairs = [*((one, None) for one in entities), *((rule.entity, rule.reason) for rule in whole)]
        self._excused = [
            (entity and _span(entity), reason and mutes.plain_name(reason))
            for entity, reason in pairs
            if entity is None or _span(entity)
        ]

    def __call__(self, offender: str, behaviour: str) -> bool:
        """A network is excused by any address in it, which blocking it would shut out."""
        own = _span(offender)
        return any(
            reason in (None, behaviour) and (not span or _meet(span, own)) for span, reason in self._excused
        )

    def cover(self, offence: Alert) -> bool:
        told, own = offence.to_dict(), _span(offence.entity or "")
        return self(offence.entity or "", offence.behaviour) or any(
            replace(rule, entity=None).matches(told, offence.fields)
            and (rule.entity is None or _meet(_span(rule.entity), own))
            for rule in self._rules
        )


class PardonReloader:
    def __init__(self, home_nets: Sequence[IPv4Network | IPv6Network], database: Database | None) -> None:
        self._home, self._database = list(map(str, home_nets)), database
        self._pardons = Pardons(self._home)
        self._seen: object = None
        self._next_look = 0.0

    def latest(self) -> Pardons:
        """The same object until something changes."""
        if self._database and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _LOOK_EVERY_S
            with suppress(OSError):  # the next commit reports it
                rules = [mute.rule for mute in mutes.active(self._database, time.time())]
                if (seen := (verdicts.revision(self._database), rules)) != self._seen:
                    self._pardons = Pardons([*self._home, *verdicts.excused(self._database)], rules)
                    self._seen = seen
        return self._pardons


def _span(text: str) -> _Span | None:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        return None
    return network.version, int(network.network_address), int(network.broadcast_address)


def _meet(one: _Span | None, other: _Span | None) -> bool:
    return bool(one and other and one[0] == other[0] and one[1] <= other[2] and other[1] <= one[2])
