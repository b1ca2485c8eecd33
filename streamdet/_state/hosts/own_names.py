"""The config's own names for addresses and networks."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_address, ip_network

from streamdet._state.addresses import parse_network

_MAX_CHARACTERS = 100


def parse_names(table: object) -> dict[str, str]:
    """A `ValueError` says what is wrong."""
    if not isinstance(table, dict):
        raise ValueError('should be a table, such as { "10.0.0.5" = "backup" }')
    names = {}
    for key, name in _flattened(table):
        try:
            network = parse_network(key)
        except ValueError as error:
            raise ValueError(f"{key!r} {error}") from None
        if not isinstance(name, str) or not 0 < len(name.strip()) <= _MAX_CHARACTERS:
            raise ValueError(f"the name of {key} should be text of 1 to {_MAX_CHARACTERS} characters")
        names[network] = name.strip()
    return names


def _flattened(table: Mapping[str, object], start: str = "") -> list[tuple[str, object]]:
    """TOML reads 10.0.0.5 without quotes as tables within tables."""
    return [
        pair
        for key, value in table.items()
        for pair in (
            _flattened(value, f"{start}{key}.") if isinstance(value, dict) else [(start + key, value)]
        )
    ]


class OwnNames:
    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = {ip_network(key): name for key, name in names.items()}
        self._by_key = dict(names)
        self._sizes = sorted({(one.version, one.prefixlen) for one in self._names}, reverse=True)

    def addresses_named(self, name: str) -> list[str]:
        return [key for key, own in self._by_key.items() if own.lower() == name.lower()]

    def containing(self, text: str) -> list[str]:
        return [key for key, own in self._by_key.items() if text.lower() in own.lower()]

    def of(self, address: str) -> tuple[str | None, str | None]:
        """The name of the address itself, and that of the smallest named network round it."""
        if not self._names or "/" in address:
            return self._by_key.get(address), None
        try:
            parsed = ip_address(address)
        except ValueError:
            return None, None
        own = None
        for version, length in self._sizes:
            if version == parsed.version and (name := self._names.get(ip_network((parsed, length), False))):
                if length < parsed.max_prefixlen:
                    return own, name
                own = name
        return own, None
