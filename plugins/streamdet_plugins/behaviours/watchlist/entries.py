"""A watchlist's entries as sorted arrays: 8 bytes for a domain or an IPv4 range, and 32 for an IPv6 range."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from streamdet.parsing import pl
from streamdet_plugins.behaviours.watchlist.spellings import number_of

IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"


class Ranges:
    def __init__(self, firsts: np.ndarray, lasts: np.ndarray) -> None:
        # Sorted apart, they still tell how many ranges have begun and how many have ended.
        self._firsts, self._lasts = np.sort(firsts), np.sort(lasts)

    def __len__(self) -> int:
        return len(self._firsts)

    def hold(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(self._firsts.dtype)
        return np.asarray(self._firsts.searchsorted(values, "right") > self._lasts.searchsorted(values))


@dataclass(frozen=True)
class Entries:
    ipv4: Ranges
    ipv6: Ranges
    domains: np.ndarray
    """Their hashes, sorted."""
    depths: frozenset[int]
    """How many labels they have."""

    def __len__(self) -> int:
        return len(self.ipv4) + len(self.ipv6) + len(self.domains)

    def among(self, texts: pl.Series) -> pl.Series:
        """Those of these addresses and names that are listed."""
        is_ipv4, is_ipv6 = texts.str.contains(f"^{IPV4}$"), texts.str.contains(":", literal=True)
        found = [texts.clear()]
        if len(self.ipv4) and len(own := texts.filter(is_ipv4)):
            numbers = ipv4_numbers(own)
            found.append(own.filter(self.ipv4.hold(numbers) & (numbers >= 0)))
        if len(self.ipv6) and len(own := texts.filter(is_ipv6)):
            found.append(own.filter(self.ipv6.hold(wide(number_of(one.strip("[]")) or 0 for one in own))))
        if len(self.domains) and len(own := texts.filter(~is_ipv4 & ~is_ipv6)):
            labels = own.str.to_lowercase().str.strip_suffix(".").str.split(".")
            for depth in self.depths:
                hashes = labels.list.tail(depth).list.join(".").hash().to_numpy()
                at = self.domains.searchsorted(hashes).clip(max=len(self.domains) - 1)
                found.append(own.filter(self.domains[at] == hashes))
        return pl.concat(found)


def ipv4_numbers(addresses: pl.Series) -> np.ndarray:
    """From text in the shape of `IPV4`. -1 where a part is over 255."""
    octets = addresses.str.split_exact(".", 3).struct.unnest().cast(pl.Int64).to_numpy().reshape(-1, 4)
    return np.where(octets.max(axis=1, initial=0) < 256, octets @ (1 << np.array([24, 16, 8, 0])), -1)


def wide(numbers: Iterable[int]) -> np.ndarray:
    """As bytes, which sort as the numbers do."""
    return np.array([number.to_bytes(16) for number in numbers], "S16")
