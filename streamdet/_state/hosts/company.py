"""Who else has called the peers of some hosts."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from streamdet._state.database import Database
from streamdet._state.hosts import contacts


@dataclass(frozen=True)
class Company:
    pairs: set[tuple[str, str]]
    """Which of the hosts has called which of the peers."""
    callers: dict[str, list[str]]
    """A few of each peer's other callers."""
    totals: dict[str, int]
    """How many it has. A peer that is not remembered is left out."""


def company_of(
    database: Database, peers: Sequence[str], hosts: Sequence[str], *, first: Collection[str], most: int
) -> Company:
    """Of each peer's other callers it gives at most `most`, beginning with those in `first`."""
    src = pl.col("src")
    pairs = contacts.matching(database, pl.col("dst").is_in(peers)).select("src", "dst").unique()
    others = pairs.filter(~src.is_in(hosts)).sort(~src.is_in(list(first)), src)
    by_peer = others.group_by("dst").agg(src.head(most), pl.len()).rows()
    return Company(
        set(pairs.filter(src.is_in(hosts)).rows()),
        {peer: few for peer, few, _ in by_peer},
        dict.fromkeys(pairs["dst"].unique(), 0) | {peer: total for peer, _, total in by_peer},
    )
