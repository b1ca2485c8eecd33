"""Which alerts a sink gets. Every filter that is given must hold."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamdet._api.alert import SEVERITIES, Alert, Severity
from streamdet._api.filters import NOT, plain_name
from streamdet._api.sink import Sink
from streamdet._daemon.plugins.registry import Registry
from streamdet._state.addresses import overlaps
from streamdet._text.suggest import suggest

log = logging.getLogger("streamdet")

_FILTERS = ("behaviour", "side", "network")
_OF_THE_CORE = ("digest", "odd_record", "other")
_MOST_SUGGESTED = 12


@dataclass(frozen=True)
class Route:
    min_severity: Severity
    behaviour: Sequence[str] = ()
    side: Sequence[str] = ()
    network: Sequence[str] = ()

    @classmethod
    def of(cls, options: Any, min_severity: Severity) -> Route:
        # A plugin may have an option of its own under one of these names.
        own, shared = type(options).model_fields, Sink.Options.model_fields
        names = [name for name in _FILTERS if own[name].description == shared[name].description]
        return cls(options.min_severity or min_severity, **{name: getattr(options, name) for name in names})

    def takes(self, alert: Alert) -> bool:
        is_severe = SEVERITIES.index(alert.severity) >= SEVERITIES.index(self.min_severity)
        return is_severe and self.is_about(alert)

    def is_about(self, alert: Alert) -> bool:
        """All the filters but severity."""
        return (
            _passes(self.behaviour, lambda name: name == plain_name(alert.behaviour))
            and _passes(self.side, lambda side: side == alert.side)
            and any(_passes(self.network, partial(overlaps, one or "")) for one in _hosts(alert))
        )

    def doubt(self, registry: Registry, place: str) -> None:
        """Only warns, as a table's column or a detector may also name an alert."""
        reported = {
            plain_name(name): plain_name(one.reported_as or name) for name, one in registry.behaviours.items()
        }
        known = {*reported.values(), *_OF_THE_CORE}
        for name in (one.removeprefix(NOT) for one in self.behaviour):
            if name not in known:
                hint = suggest(name, known, _MOST_SUGGESTED)
                hint = f'Its alerts say "{reported[name]}".' if name in reported else hint
                log.warning('%s: behaviour: no alert is known as "%s". %s', place, name, hint)

    def __str__(self) -> str:
        given = (f"{name} {','.join(values)}" for name in _FILTERS if (values := getattr(self, name)))
        return "; ".join([f"{self.min_severity} and above", *given])


def _hosts(alert: Alert) -> Sequence[str | None]:
    return alert.entity, *alert.hosts


def _passes(values: Sequence[str], holds: Callable[[str], bool]) -> bool:
    wanted = [one for one in values if not one.startswith(NOT)]
    unwanted = [one.removeprefix(NOT) for one in values if one.startswith(NOT)]
    return (not wanted or any(map(holds, wanted))) and not any(map(holds, unwanted))
