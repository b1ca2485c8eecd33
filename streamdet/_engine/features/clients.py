"""Features of HTTP and TLS as a sensor sees them: which sites the inside hosts call, and with what."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import Any

import numpy as np
import polars as pl

from streamdet._engine.features.base import Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._engine.features.counting import Novelty, Tally, joint
from streamdet._engine.features.direction import Direction
from streamdet._engine.features.names import NAME_TRAITS, NEW, Names, domain_detail, domains_of
from streamdet._engine.features.traits import VOLUME, Events, Trait, TraitFeatures
from streamdet._engine.features.web import WebFeatures
from streamdet._text.amounts import size
from streamdet.counting._keys import text_keys

_Networks = Sequence[IPv4Network | IPv6Network]

_CLIENT_TRAITS = (
    *NAME_TRAITS,
    Trait(
        "agent_novelty",
        "rare_agent",
        NEW,
        '{who} called {site} as "{agent}", a client that no other host has used '
        "(only 1 record in {value} brings a new one)",
        tolerated=100,
        scope=("agent",),
        is_novelty=True,
    ),
)
_UPLOAD = Trait(
    "upload_to_site",
    "upload",
    Theme("upload"),
    "{who} uploaded {value} to {site} in 10 min",
    tolerated=2e7,
    say=size,
)
_TLS_TRAITS = (
    *_CLIENT_TRAITS,
    Trait(
        "failed_handshakes",
        "failures",
        VOLUME,
        "{who} had {value} TLS handshakes fail in 10 min",
        tolerated=20,
        resolution=1.0,
    ),
    Trait("handshakes", "burst", VOLUME, "{who} began {value} TLS sessions in 10 min", resolution=2.0),
)


class _Clients:
    """Measures `_CLIENT_TRAITS`, for inside hosts only: the Internet brings new names and agents all day."""

    def __init__(self, home_nets: _Networks) -> None:
        self._direction = Direction(home_nets)
        self._names, self._agents = Names(), Novelty()

    def measure(self, events: Events, agents: pl.Series) -> dict[str, np.ndarray]:
        ends = pl.DataFrame({end: events.text(end) for end in ("src", "dst")})
        inside = self._direction.classify(ends)[0]
        domains = domains_of(events.text("name")).set(pl.Series(~inside), "")
        named = inside & (agents != "").to_numpy()
        novelty = self._agents.of(text_keys(agents), events.entities, events.clock, named)
        return self._names.measure(events, domains) | {"agent_novelty": novelty}


def _details(fields: dict[str, Any]) -> dict[str, Any]:
    return domain_detail(fields) | {"site": fields.get("name") or fields.get("dst")}


class HttpFeatures(WebFeatures):
    def __init__(self, home_nets: _Networks) -> None:
        super().__init__((*_CLIENT_TRAITS, _UPLOAD))
        self._clients, self._uploaded = _Clients(home_nets), Tally(RECENT_S)

    def measure(self, events: Events) -> dict[str, np.ndarray]:
        sites = joint(text_keys(events.text("dst")), text_keys(events.text("name")))
        uploaded = self._uploaded.add(joint(events.entities, sites), events.clock, events.number("bytes_out"))
        # An upgrade does not make a new client.
        clients = self._clients.measure(events, events.text("agent").str.replace_all(r"[0-9][0-9._]*", ""))
        return clients | self.measure_at(events, sites) | {"upload_to_site": uploaded}

    def details(self, fields: dict[str, Any]) -> dict[str, Any]:
        return _details(fields)


class TlsFeatures(TraitFeatures):
    def __init__(self, home_nets: _Networks) -> None:
        super().__init__(_TLS_TRAITS)
        self._clients, self._failures = _Clients(home_nets), Tally(RECENT_S)

    def measure(self, events: Events) -> dict[str, np.ndarray]:
        failed = events.number("failed")
        return self._clients.measure(events, events.text("agent")) | {
            "failed_handshakes": self._failures.add(events.entities, events.clock, failed) * failed,
            "handshakes": events.activity,
        }

    def details(self, fields: dict[str, Any]) -> dict[str, Any]:
        return _details(fields)
