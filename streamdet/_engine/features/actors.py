"""Who is behind an address. Counts, cases and incidents go by the actor, which is mostly the address itself.

An outside IPv6 /64 is one actor. An inside device keeps the name of its first address, where a log gives its
hardware address in the field `device`: with the address that it was leased, or with its IPv6 source address.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamdet._api.records import Records, Tracker
from streamdet._engine.features.sides import outside_networks
from streamdet._engine.recent import remember
from streamdet.counting._table import Saved

_MAX_REMEMBERED = 16_384
_MAX_CHARACTERS = 64
_DAY_S = 86400.0
# A host takes a new temporary address a day, and after a restart. A router shows all that are behind it.
_MOST_NEW_ADDRESSES_A_DAY = 4


class _Holder(NamedTuple):
    device: str
    actor: str
    since: int
    """The position of the record that showed it."""
    earlier_actor: str


class Devices(Saved):
    def __init__(self) -> None:
        self._holders: OrderedDict[str, _Holder] = OrderedDict()
        self._actors: OrderedDict[str, str] = OrderedDict()
        self._changes: dict[str, list[float]] = {}
        self._has_moved = False
        self._evictions = 0

    def take_evictions(self) -> int:
        count, self._evictions = self._evictions, 0
        return count

    def state(self) -> Any:
        state = {"holders": self._holders, "actors": self._actors, "changes": self._changes}
        return state if self._holders else None

    def restore(self, state: Any) -> None:
        self._holders = OrderedDict((address, _Holder(*one)) for address, one in state["holders"].items())
        self._actors, self._changes = OrderedDict(state["actors"]), state["changes"]
        self._has_moved = any(address != one.actor for address, one in self._holders.items())

    def learn(self, shown: pl.DataFrame, *, is_lease: bool) -> None:
        """From the columns `address`, `device`, `position` and `time`."""
        texts = pl.col("address", "device").str.head(_MAX_CHARACTERS).str.to_lowercase()
        changes = pl.col("device").ne_missing(pl.col("device").shift().over("address"))
        for address, device, position, time in shown.with_columns(texts).filter(changes).iter_rows():
            # A device is another actor on another network, or a router would join them all.
            own = device if is_lease else f"{device} {':'.join(address.split(':')[:4])}"
            held = self._holders.get(address)
            if held and held.device == own:
                continue
            actor = self._actors.pop(own, None) or (own if held else address)
            self._evictions += remember(self._actors, own, actor, _MAX_REMEMBERED)
            if not is_lease and self._is_router(own, time):
                actor = address
            self._evictions += remember(
                self._holders,
                address,
                _Holder(own, actor, position, held.actor if held else address),
                _MAX_REMEMBERED,
            )
            self._has_moved |= actor != address

    def actor(self, address: str) -> str:
        return self._holders[address].actor if address in self._holders else address

    def actors(self, addresses: pl.Series, position: np.ndarray) -> pl.Series:
        if not self._has_moved:
            return addresses
        moved = [
            (address, one.actor, one.since, one.earlier_actor)
            for address in addresses.unique().to_list()
            if (one := self._holders.get(address)) and {one.actor, one.earlier_actor} != {address}
        ]
        if not moved:
            return addresses
        known = pl.DataFrame(moved, ["address", "actor", "since", "earlier"], orient="row")
        rows = pl.DataFrame({"address": addresses, "position": position})
        rows = rows.join(known, "address", "left", maintain_order="left")
        actor = pl.when(pl.col("position") >= pl.col("since")).then("actor").otherwise("earlier")
        return rows.select(pl.coalesce(actor, "address")).to_series()

    def _is_router(self, device: str, time: float) -> bool:
        times = [one for one in self._changes.pop(device, ()) if time - one < _DAY_S]
        self._changes[device] = [*times[-_MOST_NEW_ADDRESSES_A_DAY:], time]
        if len(self._changes) > _MAX_REMEMBERED:
            del self._changes[next(iter(self._changes))]
        if len(times) == _MOST_NEW_ADDRESSES_A_DAY:
            for address, one in list(self._holders.items()):
                if one.device == device:
                    self._holders[address] = one._replace(actor=address, earlier_actor=address)
        return len(times) >= _MOST_NEW_ADDRESSES_A_DAY


class Actors(Tracker[None]):
    name, across_kinds = "actors", True
    devices = Devices()

    def learn(self, records: Records) -> None:
        """From a batch that has the field `device`."""
        leased, src = records.text("leased_address"), records.text("src")
        is_lease = bool((leased != "").any())
        # The hardware address beside a routed packet is the router's, so only what must move is followed.
        is_temporary = pl.Series(
            records.matches("src", "^(?:[23][0-9a-f]|f[cd])[0-9a-f]{2}:") & records.from_inside
        )
        shown = pl.DataFrame(
            {
                "address": leased if is_lease else src,
                "device": records.text("device"),
                "position": records.position,
                "time": records.number("time"),
            }
        )
        is_shown = ~leased.is_in(("", "0.0.0.0")) if is_lease else is_temporary
        self.devices.learn(shown.filter(is_shown & (shown["device"] != "")), is_lease=is_lease)

    def of_sources(self, records: Records, words: np.ndarray) -> pl.Series:
        """The very column `src`, if each is its own actor. `words` are its `address_words`."""
        actors = self.devices.actors(records.text("src"), records.position)
        if (networks := outside_networks(words, records.from_inside)).any():
            actors = (pl.Series(networks).cast(pl.String) + "/64").zip_with(pl.Series(networks > 0), actors)
        return actors
