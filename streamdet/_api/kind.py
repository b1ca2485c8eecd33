"""A kind of record: which logs hold it, and what its fields are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from streamdet._api.options import Component

Fields = Sequence[str] | Mapping[str, str | Sequence[str]]
"""Columns of a log, to be read under their own names; or, for each field, the columns that may hold it."""


def columns_by_field(fields: Fields) -> dict[str, tuple[str, ...]]:
    if not isinstance(fields, Mapping):
        fields = {name: name for name in ([fields] if isinstance(fields, str) else fields)}
    return {name: (found,) if isinstance(found, str) else tuple(found) for name, found in fields.items()}


class Kind(Component):
    """Records of one kind share a window and models. Behaviours name the kinds that they read."""

    logs: ClassVar[Sequence[str]] = ()
    """The Zeek logs and Suricata event types that hold it, such as `("kerberos", "krb5")`."""
    fields: ClassVar[Fields] = ()
    """What to read besides the time, the addresses and the ports, such as
    `{"user": ("client", "krb5.cname")}`. The first column that the log has is taken. A common field of
    `Batch` gets its usual type, and any other is text."""
