"""A record that shows a sign."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamdet._api.alert import Side


@dataclass(kw_only=True)  # not frozen, which would make each take three times as long to build
class Hit:
    line: int
    time: float | None
    host: str
    actor: str
    """Whose case it belongs to: the host, unless that is one of several addresses."""
    side: Side | None = None
    peer: str
    """A name or an address. Empty if the sign is about the host alone."""
    address: str = ""
    """The peer's, by which hits from logs that lack its name are joined to it."""
    sign: str
    behaviour: str
    theme: str
    stage: str | None
    technique: str
    check: str = ""
    prior: float
    rate_key: str = ""
    """Under what the site's own rate is learned. Empty keeps the prior."""
    population: str = ""
    """The hosts among which it is."""
    excess: float = 0.0
    """Weight for being far past what is tolerated, less that of a prior above 1."""
    peers: float = 1.0
    """With how many peers the host has shown this sign lately."""
    value: float | str | None
    summary: str
    clause: str = ""
    """The summary without its subject, and with "it" for the peer. Empty if it cannot be put so."""
    record: dict[str, Any]
    fields: dict[str, Any]


class Hits(NamedTuple):
    """What a batch adds to the cases."""

    hits: list[Hit]
    arrivals: dict[str, np.ndarray]
    """By population, the lines at which a host is first seen in a day."""
