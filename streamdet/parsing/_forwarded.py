"""The client behind a proxy.

Each proxy adds the address that called it to the end of X-Forwarded-For, and a client can write whatever
comes before. So the list is read from the right, for as long as it names trusted proxies.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address, ip_network

from streamdet._lazy import pl
from streamdet.parsing import _values as values
from streamdet.parsing._lines import Cells

_PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "127.0.0.0/8"),
    *("fc00::/7", "fe80::/10", "::1/128"),
)
_MAX_CHARS = 1024
_BETWEEN_HOPS = re.compile(r"(?:[,\s+]|%20)+")  # IIS writes a space as +, and CloudFront as %20


@dataclass(frozen=True)
class Proxies:
    trusted: tuple[str, ...]
    """If there are none, whoever connects is taken for a proxy, as are private addresses."""
    is_entity: bool
    """The entity is the source or the header, and so becomes the client."""

    def clients(self, fields: Cells) -> Cells:
        """The fields that change when each request is put down to its client."""
        src = fields["src"]
        header, relays = (fields.get(name, values.nulls(len(src))) for name in ("forwarded_for", "relays"))
        # Some logs have the header in place of the address that connected.
        in_place = relays.fill_null("") != ""
        listed = (src + relays).zip_with(relays.str.starts_with(",").fill_null(False), relays)
        hops = listed.zip_with(in_place, header).str.tail(_MAX_CHARS)
        if self.trusted:
            is_proxy = values.by_distinct(src, lambda one: _is_in(one, self.trusted), pl.Boolean)
            hops = hops.set(~(is_proxy.fill_null(False) | in_place), None)
        client = values.by_distinct(hops, self._client, pl.String)
        found = values.first_known([client, src])
        changed = {"src": found, "forwarded_for": values.first_known([client, header])}
        if not self.trusted:  # nobody vouches for it, so it is marked as a header's word
            changed["relays"] = values.first_known([hops.set(client.is_null(), None), relays])
        return changed | ({"entity": found} if self.is_entity else {})

    def _client(self, hops: str) -> str | None:
        client = None
        for hop in filter(None, reversed(_BETWEEN_HOPS.split(hops))):
            if (address := _address(hop)) is None:
                break
            client = address
            if not _is_in(address, self.trusted or _PRIVATE):
                break
        return client


@lru_cache(maxsize=1 << 12)
def _address(hop: str) -> str | None:
    return values.read_address(hop) or values.read_address(hop.strip('[]"'))


@lru_cache(maxsize=1 << 12)
def _is_in(address: str, networks: tuple[str, ...]) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return address == "unix:"  # nginx's name for a proxy on a local socket
    return any(parsed in network for network in map(_network, networks))


_network = lru_cache(maxsize=1 << 12)(ip_network)
