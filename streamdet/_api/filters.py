"""The values of a sink's filters, as users type them. A leading `!` leaves one out."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from ipaddress import ip_network
from typing import Annotated, get_args

from pydantic import BeforeValidator

from streamdet._api.alert import Side
from streamdet._text.suggest import suggest

NOT = "!"


def _items(read: Callable[[str], str], value: object) -> tuple[str, ...]:
    parts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("should be text, or a list of texts")
    text = ",".join(map(str, parts))
    items = [item for one in re.split(r"[,;|]", text) if (item := one.strip("[]\"' "))]
    if not items:
        raise ValueError("is empty; leave it out to take everything")
    return tuple(NOT * (item[0] in "!-") + read(item.lstrip("!- ")) for item in items)


def plain_name(text: str) -> str:
    """The terminal shows `port_scan` as "port scan"."""
    return "_".join(text.lower().replace("-", " ").split())


def _side(text: str) -> str:
    if text.lower() not in get_args(Side):
        raise ValueError(f'"{text}" is not a side. {suggest(text, get_args(Side))}'.removesuffix("."))
    return text.lower()


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError(f'"{text}" is not an address or a network, such as 10.0.0.0/8') from None


def _words(read: Callable[[str], str], value: object) -> tuple[str, ...]:
    """For values that hold no space, so that spaces may part them."""
    parts = value if isinstance(value, list | tuple) else [value]
    return _items(read, [re.sub(r"(?<![!-])\s+", ",", one) if isinstance(one, str) else one for one in parts])


Behaviours = Annotated[tuple[str, ...], BeforeValidator(partial(_items, plain_name))]
Sides = Annotated[tuple[str, ...], BeforeValidator(partial(_words, _side))]
Networks = Annotated[tuple[str, ...], BeforeValidator(partial(_words, _network))]
