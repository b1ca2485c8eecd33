"""Whom an inside host is really talking to. Logs are joined by connection id, DNS answer and server name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import streamdet
from streamdet_plugins.kinds.logged import Logged
from streamdet_plugins.kinds.registered import domains_of

if TYPE_CHECKING:
    import polars as pl

CONNECTION: dict[str, str | tuple[str, ...]] = {"connection": ("uid", "flow_id")}
ADDRESS = r"^(?:[0-9.]+|\[?[0-9a-f]*:[0-9a-f:.]*\]?)$"

_DAY_S = 86400
# In the order in which their batches are read. Each may look up what those before it have said.
_NAMING_KINDS = ("dns", "tls", "http")


@dataclass(frozen=True)
class Peer:
    domain: pl.Series
    """Empty if it has none, or none is known."""
    name: pl.Series
    """The domain, or else the address."""
    key: np.ndarray
    is_outbound: np.ndarray
    """From inside to the Internet, directly or through a proxy."""
    is_named: np.ndarray
    is_resolved: np.ndarray
    """It has a name, or its address has been in a DNS answer to anyone."""
    is_established: np.ndarray
    """Its domain has several host names, or one in a subdomain, as nearly any vendor's or site's has."""
    is_lone: np.ndarray
    """Its domain has been seen with no host name but itself or www, as one bought for a single job is."""


class Peers(streamdet.Tracker[Peer]):
    name, across_kinds = "peers", True

    by_connection = Logged(1 << 15, with_text=True)
    by_address = Logged(1 << 16, with_text=True)
    """For one host on one day, as a shared server has other names for other clients."""
    answered = Logged(1 << 17)
    first_host_name = Logged(1 << 15, with_number=True)
    with_hosts = Logged(1 << 15)
    established = Logged(1 << 15)

    def measure(self, records: streamdet.Records) -> Peer:
        if records.kind in _NAMING_KINDS:
            domain = domains_of(records.text("name"))
            is_outbound = self._learn(records, domain)
        else:
            domain, is_outbound = self._recall(records)
        is_named, key = (domain != "").to_numpy(), records.key("dst")
        name, (is_established, has_hosts) = records.text("dst"), np.zeros((2, len(records)), bool)
        if is_named.any():
            name, key = domain.zip_with(domain != "", name), np.where(is_named, records.key(domain), key)
            for number in range(_writers_before(records.kind)):
                keys = key, np.full_like(key, number)
                is_established |= self.established.find(keys, records.position, is_named) >= 0
                has_hosts |= self.with_hosts.find(keys, records.position, is_named) >= 0
        if records.kind == "http":  # behind a proxy, only the request knows a bare address
            bare = records.text("name").str.contains(ADDRESS)
            name, key = records.text("name").zip_with(bare, name), np.where(bare, records.key("name"), key)
        answered = (
            self.answered.find((records.key("dst"),) * 2, records.position, is_outbound & ~is_named) >= 0
        )
        is_resolved, is_lone = is_named | answered, is_named & ~has_hosts
        return Peer(domain, name, key, is_outbound, is_named, is_resolved, is_established, is_lone)

    def _learn(self, records: streamdet.Records, domain: pl.Series) -> np.ndarray:
        is_named = (domain != "").to_numpy()
        if records.kind == "dns":
            self._learn_answers(records, domain)
            is_outbound = is_named
        else:
            by_proxy = is_proxied(records) & (is_named | (records.kind == "http"))
            is_outbound = records.from_inside & (~records.to_inside | by_proxy)
            at = np.flatnonzero(is_outbound & is_named & (records.text("connection") != "").to_numpy())
            self.by_connection.write(
                (records.key("connection")[at],) * 2, records.position[at], _of(domain, at)
            )
            at = np.flatnonzero(is_outbound & is_named & ~records.to_inside)
            keys = records.key("src")[at] + _day(records)[at], records.key("dst")[at]
            self.by_address.write(keys, records.position[at], _of(domain, at))
        self._learn_host_names(records, domain, is_named & is_outbound)
        return np.asarray(is_outbound)

    def _learn_answers(self, records: streamdet.Records, domain: pl.Series) -> None:
        from streamdet_plugins.kinds.answer_kernel import addresses_in

        answers, more = records.text("answers"), records.text("ipv6_answers")
        at, addresses = addresses_in(answers + "," + more if (more != "").any() else answers)
        self.answered.write((addresses, addresses), records.position[at])
        is_public = (domain != "").to_numpy()[at]
        at, addresses = at[is_public], addresses[is_public]
        keys = (records.key("src") + _day(records))[at], addresses
        self.by_address.write(keys, records.position[at], _of(domain, at))

    def _learn_host_names(self, records: streamdet.Records, domain: pl.Series, among: np.ndarray) -> None:
        at, names = np.flatnonzero(among), records.text("name").str.strip_prefix("www.")
        keys = records.key(domain), np.full(len(records), _NAMING_KINDS.index(records.kind))
        # A hash, as a name may be longer than the table holds.
        marks = records.key(names).astype(np.float64)
        self.first_host_name.write((keys[0][at], keys[1][at]), records.position[at], marks[at].take)
        first = self.first_host_name.numbers(self.first_host_name.find(keys, records.position, among))
        at = np.flatnonzero(among & ((first != marks) | (_dots(names) - _dots(domain) > 1)))
        self.established.write((keys[0][at], keys[1][at]), records.position[at])
        at = np.flatnonzero(among & (names != domain).to_numpy())
        self.with_hosts.write((keys[0][at], keys[1][at]), records.position[at])

    def _recall(self, records: streamdet.Records) -> tuple[pl.Series, np.ndarray]:
        position, direct = records.position, records.from_inside & ~records.to_inside & ~records.to_group
        slots = np.full(len(records), -1)
        if self.by_connection.is_used:
            slots = self.by_connection.find((records.key("connection"),) * 2, position, records.from_inside)
        domain, by_id = self.by_connection.texts(slots), slots >= 0
        if self.by_address.is_used:
            today, yesterday = (
                self.by_address.find(
                    (records.key("src") + day, records.key("dst")), position, direct & ~by_id
                )
                for day in (_day(records), _day(records) - 1)
            )
            domain = domain.zip_with(
                domain != "", self.by_address.texts(np.where(today >= 0, today, yesterday))
            )
        return domain, direct | by_id


def is_proxied(records: streamdet.Records) -> np.ndarray:
    if records.kind == "http":
        return np.asarray(records.matches("method", "^CONNECT$") | records.matches("path", "^https?://"))
    # A public name on 443 inside is the site's own server.
    return np.asarray(np.isin(records.number("dst_port"), (3128, 8080)))


def _writers_before(kind: str) -> int:
    return _NAMING_KINDS.index(kind) + 1 if kind in _NAMING_KINDS else len(_NAMING_KINDS)


def _day(records: streamdet.Records) -> np.ndarray:
    return np.asarray(np.floor(records.number("time") / _DAY_S), np.int64)


def _of(domain: pl.Series, at: np.ndarray) -> Callable[[np.ndarray], pl.Series]:
    return lambda places: domain[at[places]]


def _dots(names: pl.Series) -> np.ndarray:
    return names.str.count_matches(".", literal=True).to_numpy().astype(np.int64)
