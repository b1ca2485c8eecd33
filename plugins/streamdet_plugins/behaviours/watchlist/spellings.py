"""One line of a watchlist, in any of the ways that people write it. `reading` takes the usual ones faster."""

from __future__ import annotations

import re
import socket
from contextlib import suppress
from ipaddress import ip_network
from typing import NamedTuple

IPV4_BASE = 0xFFFF << 32
"""Where IPv4 lies within IPv6."""
DOMAIN = r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}"

_HOST_MASKS = {"": 0} | {str(bits): (1 << 128 - bits) - 1 for bits in range(3, 129)}
_LOCAL_NAME = re.compile(r"localhost[46]?\.localdomain[46]?")
_URL = re.compile(r"[a-z]+://(?:[^/@]*@)?([^/?]*)(.*)")
_PORT = re.compile(r"\[(.*)\](?::[0-9]+)?|([^:]*):[0-9]+")
_SINKHOLE = re.compile(
    r"0$|(?:0|10|127|255|192\.168|172\.(?:1[6-9]|2[0-9]|3[01]))\.[0-9.]+$|::[01]?$|f[c-f]\w\w:"
)


class Span(NamedTuple):
    first: int
    last: int


def entries_of(line: str) -> list[Span | str]:
    """From a line in lower case, without comments or defanging. A `ValueError` says what is wrong with it."""
    address, _, bits = line.partition("/")
    if ":" in address and bits in _HOST_MASKS and (number := number_of(address) or 0) >> 64:
        return [Span(number & ~_HOST_MASKS[bits], number | _HOST_MASKS[bits])]  # plain IPv6, quickly
    line = re.sub(r"(?<=[0-9])\s+-\s+(?=[0-9]+[.:])", "-", line)
    if len(words := line.split()) == 2 and re.fullmatch(r"255(\.[0-9]+){3}", words[1]):
        return [_entry("/".join(words))]
    first, *others = [word for one in re.split(r"[\s,;]+", line) if (word := one.strip("\"'"))] or [""]
    if _SINKHOLE.match(first) and others and not re.search("[,;]", line) and not _maybe_span(others[0]):
        # A hosts file. Its names without a dot are the machine's own.
        return [_entry(name) for name in others if "." in name and not _LOCAL_NAME.fullmatch(name)]
    entry = _entry(first)
    with suppress(ValueError):
        more = list(map(_entry, others))
        if not re.search("[,;]", line) or all(type(one) is type(entry) for one in more):
            return [entry, *more]
    return [entry]  # the rest is a note, or further columns


def number_of(address: str) -> int | None:
    if ":" not in address:
        octets = re.fullmatch(r"([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})", address)
        with suppress(ValueError):
            return octets and IPV4_BASE + int.from_bytes(bytes(map(int, octets.groups())))
        return None
    try:
        return int.from_bytes(socket.inet_pton(socket.AF_INET6, address))
    except (OSError, ValueError):
        return None


def _entry(word: str) -> Span | str:
    url = _URL.fullmatch(word)
    host = url[1] if url else word.removeprefix("||").removesuffix("^").removesuffix("/")
    if port := _PORT.fullmatch(host):
        host = port[1] or port[2] or ""
    if span := _maybe_span(host):
        if span.first in (0, IPV4_BASE):
            raise ValueError("it would match every address, or none")
        return span
    name = host.removeprefix("*").removeprefix(".").removesuffix(".")
    with suppress(UnicodeError):
        name = name.encode("idna").decode()
    if (url and url[2].strip("/")) or re.match(rf"{DOMAIN}/", name):
        raise ValueError(
            "logs seldom show a page, and its site may be shared; list the domain if you mean it all"
        )
    if not re.fullmatch(DOMAIN, name):
        raise ValueError("it is not an address, a network or a domain")
    return name


def _maybe_span(text: str) -> Span | None:
    text = re.sub(r"(?<![0-9a-f:])0+(?=[0-9])", "", text) if ":" not in text else text
    first, dash, last = text.partition("-")
    if (start := number_of(first)) is not None:
        end = number_of(last) if dash else start
        return (
            Span(start, end)
            if end is not None and start <= end and (":" in first) == (":" in (last or first))
            else None
        )
    if wild := re.fullmatch(r"((?:[0-9]+\.){1,3})\*(?:\.\*)*", text):
        known = wild[1].count(".")
        text = f"{wild[1]}{'.'.join('0' * (4 - known))}/{8 * known}"
    if "/" in text:
        with suppress(ValueError):
            network = ip_network(text, strict=False)
            start = int(network.network_address) + IPV4_BASE * (network.version == 4)
            return Span(start, start + network.num_addresses - 1)
    return None
