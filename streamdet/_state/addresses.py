"""Addresses, networks and ports, as users type them and as logs hold them."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Literal

_PADDED_LENGTH = len("010.000.000.001")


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


def parse_who(text: str) -> tuple[str, Literal["address", "network", "domain"]]:
    """Also takes a URL, with or without its scheme, and a name that has been defanged.

    What is not an address counts as a domain.
    """
    bare = text.strip().lower().replace("[.]", ".")
    if url := re.match(r"[a-z]+(?:://|\[:\]//|\[://\])(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)", bare):
        bare = url[1]
    elif url := re.fullmatch(r"([\w-]+(?:\.[\w-]+)+|\[[^\]]*\])(?::\d+(?:/.*)?|/(?![\d.]+$).*)", bare):
        bare = url[1]  # but a number after the slash makes a network
    entity = parse_entity(bare)
    if _network(entity):
        return entity, "network" if "/" in entity else "address"
    if not (domain := entity.removeprefix("*.").strip(".")):
        raise ValueError("is not an address, a network or a name")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    return domain, "domain"


def usual_spelling(text: str) -> str:
    """Of an address. Any other text stays as it is."""
    if (":" in text or (len(text) == _PADDED_LENGTH and text[3] == ".")) and (found := _as_number(text)):
        return str(IPv4Address(found[1]) if found[0] == 32 else IPv6Address(found[1]))
    return text


def spellings(address: str) -> list[str]:
    """The usual one, and those that some logs have."""
    parsed = ip_address(address)
    if parsed.version == 4:
        others = f"::ffff:{address}", ".".join(octet.zfill(3) for octet in address.split("."))
    else:
        others = parsed.exploded, ":".join(f"{int(part, 16):x}" for part in parsed.exploded.split(":"))
    return list(dict.fromkeys([address, *others]))


class Networks:
    """Tests many addresses, several times faster than `ipaddress`."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._starts: dict[tuple[int, int], set[int]] = {}
        for text in networks:
            start, _, length = text.partition("/")
            if found := _as_number(start):
                bits, number = found
                shift = bits - int(length or bits)
                self._starts.setdefault((bits, shift), set()).add(number >> shift)

    @property
    def pattern(self) -> str:
        """Matches all the addresses that they cover, and few others."""
        choices = []
        for (bits, shift), starts in self._starts.items():
            for start in starts:
                octets = (start << shift).to_bytes(bits // 8)[: min((bits - shift) // 8, 3)]
                choices.append(
                    "^(?:::ffff:)?" + "".join(f"0*{one}\\." for one in octets) if bits == 32 else ":"
                )
        return "|".join(choices)

    def covers(self, address: str) -> bool:
        if found := _as_number(address):
            for (bits, shift), starts in self._starts.items():
                if bits == found[0] and found[1] >> shift in starts:
                    return True
        return False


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


def is_private(address: str) -> bool:
    """Of the ranges for a site's own use. `ipaddress` also counts those for examples."""
    return _private().covers(address)


@cache
def _private() -> Networks:
    return Networks(
        ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fe80::/10"]
    )


def _as_number(text: str) -> tuple[int, int] | None:
    """How many bits an address has, and its value."""
    bare = text.removeprefix("::ffff:") if "." in text else text
    try:
        packed = socket.inet_pton(socket.AF_INET6 if ":" in bare else socket.AF_INET, bare)
    except (OSError, ValueError):
        padded = re.fullmatch(r"(\d{3})\.(\d{3})\.(\d{3})\.(\d{3})", bare)
        if not padded or max(map(int, padded.groups())) > 255:
            return None
        packed = bytes(map(int, padded.groups()))
    return len(packed) * 8, int.from_bytes(packed)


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
