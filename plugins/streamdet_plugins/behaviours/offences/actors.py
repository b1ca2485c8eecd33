"""Whom a record is held against."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import IPv6Network

import numpy as np

import streamdet
from streamdet.parsing import pl


@dataclass(frozen=True)
class Actor:
    name: pl.Series
    """The source's address, or in IPv6 its /64. Empty for a host name, and for an inside address."""
    key: np.ndarray
    is_known: np.ndarray

    def where(self, wanted: np.ndarray) -> pl.Series:
        return self.name.zip_with(pl.Series(wanted), self.name.str.head(0))


class Actors(streamdet.Tracker[Actor]):
    name = "offenders"

    def measure(self, records: streamdet.Records) -> Actor:
        source = records.text("src")
        is_address = records.matches("src", r"^[0-9]+(?:\.[0-9]+){3}$|:") & ~records.from_inside
        name = source.zip_with(pl.Series(is_address), source.str.head(0))
        if long := name.filter(name.str.contains(":", literal=True)).unique().to_list():
            name = name.replace(long, list(map(_network, long)))
        return Actor(name, records.key(name), (name != "").to_numpy())


def _network(address: str) -> str:
    try:
        return str(IPv6Network((address, 64), strict=False))
    except ValueError:
        return ""
