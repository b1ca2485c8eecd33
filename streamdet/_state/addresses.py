"""Addresses, networks and ports, as users type them and as logs hold them."""

from __future__ import annotations

import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network


def parse_network(text: str) -> str:
    """The usual spelling of an address or a network. A `ValueError` says what is wrong."""
    bare = text.strip().replace("[.]", ".").removeprefix("[").removesuffix("]")
    if re.fullmatch(r"[\d.*/]+", bare):  # some logs pad with zeros, and their records are shown as written
        bare = re.sub(r"\b0+(?=\d)", "", bare)
    if wild := re.fullmatch(r"((?:\d+\.){1,3})\*(?:\.\*)*", bare):
        known = wild[1].count(".")
        bare = f"{wild[1]}{'.'.join('0' * (4 - known))}/{8 * known}"
    if address := _address(bare):
        return str(address)
    try:
        network = ip_network(bare, strict=False)
    except ValueError:
        if re.fullmatch(r"([\d.]+|\[.*\]):\d+", text.strip()):
            raise ValueError("has a port; give the address alone, and mute a port with --port") from None
        raise ValueError("is not an address or a network, such as 10.0.0.5 or 10.0.0.0/8") from None
    return str(network.network_address if network.num_addresses == 1 else network)


def parse_entity(text: str) -> str:
    """Any name will do, but one that is nearly an address is a slip."""
    try:
        return parse_network(text)
    except ValueError:
        if re.fullmatch(r"\d+(\.\d+){2,}\.?([/:]\d*)?", text):
            raise
        return text


def parse_port(text: str) -> tuple[int, str | None]:
    """The number, and the protocol if one is named."""
    match = re.fullmatch(r"(?:(tcp|udp|sctp)[/:])?(\d{1,5})(?:/(tcp|udp|sctp))?", text.strip().lower())
    if not match or int(match[2]) > 65535:
        raise ValueError("should be one port number up to 65535, such as 873 or 53/udp")
    return int(match[2]), match[1] or match[3]


def covers(wanted: str, value: object) -> bool:
    """Whether `value` is the name `wanted`, or an address within it."""
    if wanted == value:
        return True
    network, address = _network(wanted), _address(str(value))
    return network is not None and address is not None and address in network


def overlaps(first: str, second: str) -> bool:
    """Whether two addresses or networks have an address in common."""
    one, other = (_network(str(_address(text) or text)) for text in (first, second))
    return one is not None and other is not None and one.version == other.version and one.overlaps(other)


@lru_cache(1024)
def _network(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
