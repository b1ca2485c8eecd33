"""A kind of record: which logs hold it, and what its fields are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from streamdet._api.options import Component
from streamdet._api.records import Records, Tracker, WithCounters
from streamdet.counting._counters import Count, Tally

Fields = Sequence[str] | Mapping[str, str | Sequence[str]]
"""Columns of a log, to be read under their own names; or, for each field, the columns that may hold it."""


def columns_by_field(fields: Fields) -> dict[str, tuple[str, ...]]:
    if not isinstance(fields, Mapping):
        fields = {name: name for name in ([fields] if isinstance(fields, str) else fields)}
    return {name: (found,) if isinstance(found, str) else tuple(found) for name, found in fields.items()}


class Kind(WithCounters, Component):
    """Records of one kind share a window and models. Behaviours name the kinds that they read."""

    logs: ClassVar[Sequence[str]] = ()
    """The Zeek logs and Suricata event types that hold it, such as `("kerberos", "krb5")`."""
    fields: ClassVar[Fields] = ()
    """What to read besides the time, the addresses and the ports, such as
    `{"user": ("client", "krb5.cname")}`. The first column that the log has is taken. A common field of
    `Batch` gets its usual type, and any other is text."""
    adopts: ClassVar[Sequence[str]] = ()
    """A batch of a kind that no plugin declares is read as this one, if it has all these fields."""
    order: ClassVar[int] = 0
    """Of the batches that cover one stretch of time, those of lower kinds are read first."""
    trackers: ClassVar[Sequence[type[Tracker[Any]]]] = ()
    """Those that must see all its records, whether or not a behaviour asks."""
    is_relayed: ClassVar[bool] = False
    """The destination only passes things on, as a resolver does, and is not the peer."""
    has_visitors: ClassVar[bool] = False
    """Its sources are one server's clients, so the busiest of them is not taken for the user's network."""

    recent = Tally("10m", 1 << 17)

    def corrections(self, records: Records) -> Mapping[str, np.ndarray]:
        """Numeric common fields as earlier records show them to be, for behaviours to read instead."""
        return {}

    def activity(self, records: Records) -> Count:
        """How busy each record's entity is. Among a thousand records, one that is rare is expected."""
        return self.recent.add(records, records.entities)

    def subjects(self, records: Records) -> np.ndarray:
        """A key for whom the entity is dealing with."""
        return records.entities

    def concern(self, records: Records) -> np.ndarray:
        """How much each record's surprise counts as evidence. The usual is 1."""
        return np.ones(len(records))

    def passed_on(self, records: Records) -> np.ndarray:
        """The records that their entity made for a client, as a proxy does. They raise no alert."""
        return np.zeros(len(records), bool)

    def words(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        """Words for the sentences about a record, from its fields and its behaviours' values."""
        return {}
