"""What may stand in a blocklist. Only what comes out of `entry_for` is ever written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network

Network = IPv4Network | IPv6Network

_NOT_OUTSIDE = """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16
    224.0.0.0/3 ::/3 4000::/2 8000::/1"""
_TEREDO = "2001::/32"  # a /64 there is a relay's, with all its clients
# Behind it, a log that names no client has these addresses for all of them.
_CLOUDFLARE = """103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 104.16.0.0/13 104.24.0.0/14 108.162.192.0/18
    131.0.72.0/22 141.101.64.0/18 162.158.0.0/15 172.64.0.0/13 173.245.48.0/20 188.114.96.0/20
    190.93.240.0/20 197.234.240.0/22 198.41.128.0/17 2400:cb00::/32 2405:8100::/32 2405:b500::/32
    2606:4700::/32 2803:f800::/32 2a06:98c0::/29 2c0f:f248::/32"""
_ACTOR_BITS = {4: 32, 6: 64}


def networks_in(text: str) -> list[Network]:
    """Parted by commas or spaces, with `#` comments. A `ValueError` names what is none."""
    networks = []
    for word in re.findall(r"""[^\s,;"'\[\]]+""", re.sub(r"#.*", "", text)):
        if (network := _network(word)) is None:
            raise ValueError(f'"{word[:60]}" is not an address or a network, such as 192.0.2.0/24')
        networks.append(network)
    return networks


def entry_for(offender: str, never: Iterable[Network]) -> str | None:
    """One IPv4 address or one IPv6 /64, in its usual spelling. None for whatever must not be listed."""
    network = _network(offender)
    if network is None or network.prefixlen < (bits := _ACTOR_BITS[network.version]):
        return None
    network = network.supernet(new_prefix=bits)
    if any(one.version == network.version and one.overlaps(network) for one in (*_built_in(), *never)):
        return None
    return str(network).removesuffix("/32")


def _network(text: str) -> Network | None:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        return None
    if mapped := getattr(network.network_address, "ipv4_mapped", None):
        return IPv4Network((mapped, network.prefixlen - 96))
    return None if "%" in text else network  # a zone may hold any text


@cache
def _built_in() -> list[Network]:
    return networks_in(f"{_NOT_OUTSIDE} {_TEREDO} {_CLOUDFLARE}")
