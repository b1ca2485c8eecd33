"""Which end of a flow is inside the user's network.

With `--home-net`, exactly those networks are. Without it: private addresses, whatever the sensor calls
local, and, for a site on public addresses, the /16 (or IPv6 /48) that most flows have in common.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import numpy as np

from streamdet._api.alert import Side
from streamdet.counting._keys import Text
from streamdet.counting._slots import kernel, mix
from streamdet.counting._table import Saved

_PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "127.0.0.0/8"),
    *("0.0.0.0/32", "fc00::/7", "fe80::/10", "::/127"),
)
_GROUPS = ("224.0.0.0/4", "255.255.255.255/32", "ff00::/8")

_WORDS = 8
_LONGER_THAN_ANY_ADDRESS = 64
_PREFIX_COUNTERS = 1 << 16
_MIN_FLOWS_TO_INFER = 20
_FLOWS_TO_DOUBT_HOME = 250
_COLON, _DOT, _ZERO, _LOWER_A = (ord(character) for character in ":.0a")


class Sides(Saved):
    def __init__(self, home_nets: Sequence[IPv4Network | IPv6Network]) -> None:
        self._infer = not home_nets
        self._home_nets = home_nets or [ip_network(text) for text in _PRIVATE]
        self._home = _as_ranges(self._home_nets)
        self._groups = _as_ranges([ip_network(text) for text in _GROUPS])
        self._foreign_flows: int | None = 0
        """None once a flow has had an end at home, or the user has been told."""
        # The last counter is the total.
        self._prefix_flows = np.zeros(_PREFIX_COUNTERS + 1)

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"prefix_flows": self._prefix_flows}

    def classify(
        self,
        src: np.ndarray,
        dst: np.ndarray,
        src_local: np.ndarray,
        dst_local: np.ndarray,
        *,
        by_share: bool = True,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From `address_words`: the source is inside; the destination is; it is a multicast group."""
        src_inside, dst_inside = _within(src, self._home), _within(dst, self._home)
        if self._infer:
            src_inside |= src_local
            dst_inside |= dst_local
            if by_share:
                _infer_inside(self._prefix_flows, src, dst, src_inside, dst_inside)
        elif by_share and self._foreign_flows is not None:
            self._doubt_home(self._foreign_flows + len(src), src_inside | dst_inside)
        return src_inside, dst_inside, _within(dst, self._groups)

    def side_of(self, host: str, is_inside: bool) -> Side | None:
        """`is_inside` is what `classify` said, if the host is an end of the record."""
        if (address := _address(host[:_LONGER_THAN_ANY_ADDRESS])) is None:
            return None
        return "inside" if is_inside or any(address in net for net in self._home_nets) else "outside"

    def _doubt_home(self, flows: int, at_home: np.ndarray) -> None:
        """With the wrong home every host is outside, where little is alerted: a false all-clear."""
        if not at_home.any() and flows >= _FLOWS_TO_DOUBT_HOME:
            logging.getLogger("streamdet").warning(
                "no flow so far has an end in --home-net, so every host counts as outside. Is it right?"
            )
        self._foreign_flows = None if at_home.any() or flows >= _FLOWS_TO_DOUBT_HOME else flows


@lru_cache(maxsize=4096)
def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def outside_networks(words: np.ndarray, is_inside: np.ndarray) -> np.ndarray:
    """The first 64 bits of each global IPv6 address that is outside. Zero for all others."""
    return np.asarray(words.view(np.uint64)[:, 0] * ((words[:, 0] >> 13 == 1) & ~is_inside))


def _as_ranges(networks: Sequence[IPv4Network | IPv6Network]) -> np.ndarray:
    """Each network's address and mask in 16-bit words, with IPv4 mapped into IPv6."""
    ranges = []
    for network in networks:
        address, mask = network.network_address.packed, network.netmask.packed
        if network.version == 4:
            address, mask = bytes(10) + b"\xff\xff" + address, b"\xff" * 12 + mask
        ranges.append([np.frombuffer(address, ">u2"), np.frombuffer(mask, ">u2")])
    return np.array(ranges, np.uint16)


def address_words(addresses: Text) -> np.ndarray:
    """Eight of 16 bits for each, with IPv4 mapped into IPv6."""
    words = np.zeros((len(addresses.ends), _WORDS), np.uint16)
    _parse_each(*addresses, words)
    return words


def _within(words: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    found = np.zeros(len(words), np.bool_)
    _match_each(words.view(np.uint64), ranges.view(np.uint64), found)
    return found


@kernel
def _parse_each(data: np.ndarray, ends: np.ndarray, words: np.ndarray) -> None:
    """Text that is no address, such as a host name, gets arbitrary words: it is only ever compared."""
    start = 0
    for row in range(len(ends)):
        count, gap, dots, decimal, hexadecimal, quad = 0, -1, 0, 0, 0, 0
        for at in range(start, ends[row]):
            byte = int(data[at])
            if byte == _DOT:
                dots, quad, decimal = dots + 1, (quad << 8) | decimal, 0
            elif byte != _COLON:
                digit = byte - _ZERO if byte < _COLON else (byte | 32) - _LOWER_A + 10
                decimal, hexadecimal = decimal * 10 + digit, hexadecimal * 16 + digit
            elif at > start and data[at - 1] == _COLON:
                gap = count
            elif count < _WORDS - 1:
                words[row, count] = hexadecimal
                count, decimal, hexadecimal = count + 1, 0, 0
        start = ends[row]
        if dots == 3:
            quad = (quad << 8) | decimal
            words[row, 5], words[row, 6], words[row, 7] = 0xFFFF, quad >> 16, quad & 0xFFFF
        elif count == 0:
            words[row, 0] = 0x100  # the discard prefix, which is in nobody's network
        else:
            words[row, count] = hexadecimal
            shift = _WORDS - 1 - count
            if gap >= 0 and shift > 0:
                for word in range(count, gap - 1, -1):
                    words[row, word + shift], words[row, word] = words[row, word], 0


@kernel
def _match_each(words: np.ndarray, ranges: np.ndarray, found: np.ndarray) -> None:
    """On each address as two 64-bit halves."""
    for row in range(len(words)):
        for network in range(len(ranges)):
            high = (words[row, 0] & ranges[network, 1, 0]) == ranges[network, 0, 0]
            found[row] |= high & ((words[row, 1] & ranges[network, 1, 1]) == ranges[network, 0, 1])


@kernel
def _prefix(words: np.ndarray, row: int) -> int:
    if words[row, 0] == 0:
        return int(words[row, 6])
    site = (int(words[row, 0]) << 32) | (int(words[row, 1]) << 16) | int(words[row, 2])
    return (mix(site, 0) >> 1) % _PREFIX_COUNTERS


@kernel
def _infer_inside(
    flows: np.ndarray, src: np.ndarray, dst: np.ndarray, src_inside: np.ndarray, dst_inside: np.ndarray
) -> None:
    for row in range(len(src)):
        source, destination = _prefix(src, row), _prefix(dst, row)
        if not src_inside[row] and not dst_inside[row]:
            flows[-1] += 1
            flows[source] += 1
            flows[destination] += destination != source
            src_inside[row] = flows[source] >= flows[destination]
            dst_inside[row] = flows[destination] >= flows[source]
        elif flows[-1] >= _MIN_FLOWS_TO_INFER:
            src_inside[row] |= 2 * flows[source] > flows[-1]
            dst_inside[row] |= 2 * flows[destination] > flows[-1]
