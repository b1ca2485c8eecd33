"""From a watchlist's file to its entries. Polars takes the usual lines, and so holds up no other thread."""

from __future__ import annotations

import codecs
import io
import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamdet.parsing import pl
from streamdet_plugins.behaviours.watchlist.entries import IPV4, Entries, Ranges, ipv4_numbers, wide
from streamdet_plugins.behaviours.watchlist.spellings import DOMAIN, IPV4_BASE, entries_of

log = logging.getLogger(__name__)

_CHUNK_CHARACTERS = 1 << 19
_MAX_LINE_CHARACTERS = 4096
_SHOWN_CHARACTERS = 80
_COMMENT = r"#.*|(?:^|\s)(?:;|//).*|^\s*!.*"
_DEFANGED = {"[.]": ".", "(.)": ".", "{.}": ".", "[dot]": ".", "(dot)": ".", "[:]": ":", "[://]": "://"}
_INVISIBLE = dict.fromkeys("\ufeff\u200b", "")
_PLAIN_DOMAIN = rf"^(?:(?:0\.0\.0\.0|127\.0\.0\.1)[ \t]+|\*\.|\|\|)?({DOMAIN})[.^]?$"
_PLAIN_IPV4 = rf"^({IPV4})(?:/([1-9]|[12][0-9]|3[0-2]))?(?:[ \t]+[0-9]+)?$"


def read(path: Path) -> Entries:
    """A bad line costs only itself. Raises `OSError`."""
    reader = _Reader()
    for lines in _chunks(path):
        reader.add(lines)
    for problem, (count, number, line) in reader.problems.items():
        lines_left = f"{count:,} line{'s' * (count != 1)}"
        log.warning(
            'watchlist %s: left out %s, first "%s" at line %d: %s', path, lines_left, line, number, problem
        )
    return reader.entries()


def _chunks(path: Path) -> Iterator[pl.Series]:
    with path.open("rb") as raw:
        is_wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
        with io.TextIOWrapper(raw, "utf-16" if is_wide else "utf-8", "replace") as file:
            while text := file.read(_CHUNK_CHARACTERS):
                rest = "" if text.endswith("\n") else file.readline()
                yield pl.Series((text + rest).removesuffix("\n").split("\n"))


class _Reader:
    def __init__(self) -> None:
        self.problems: dict[str, tuple[int, int, str]] = {}
        """For each, how many lines have it, and the number and text of the first."""
        self._lines = 0
        self._parts = defaultdict[str, list[np.ndarray]](list)
        self._depths: set[int] = set()

    def add(self, written: pl.Series) -> None:
        lines = (
            written.str.head(_MAX_LINE_CHARACTERS).str.to_lowercase().str.replace_many(_DEFANGED | _INVISIBLE)
        )
        lines = lines.str.replace(_COMMENT, "").str.strip_chars(" \t\xa0\x1a,;")
        names = lines.str.extract(_PLAIN_DOMAIN)
        self._add_domains(names.drop_nulls())
        is_left = ((lines != "") & names.is_null()).to_numpy().copy()
        is_left[self._add_plain_ipv4(lines)] = False
        self._add_others(lines, written, np.flatnonzero(is_left))
        self._lines += len(lines)

    def entries(self) -> Entries:
        ipv4, ipv6, domains = (
            np.concatenate(self._parts.pop(name, [empty])) for name, empty in _EMPTY.items()
        )
        return Entries(Ranges(*ipv4.T), Ranges(*ipv6.T), np.unique(domains), frozenset(self._depths))

    def _add_domains(self, names: pl.Series) -> None:
        names = names.filter(names != "localhost.localdomain")
        self._parts["domains"].append(names.hash().to_numpy())
        self._depths.update(names.str.count_matches(".", literal=True).unique() + 1)

    def _add_plain_ipv4(self, lines: pl.Series) -> np.ndarray:
        """Returns the places of the lines that it took."""
        addresses, bits = lines.str.extract_groups(_PLAIN_IPV4).struct.unnest()
        at = np.flatnonzero(addresses.is_not_null().to_numpy())
        hosts = (1 << (32 - bits.gather(at).cast(pl.Int64).fill_null(32).to_numpy())) - 1
        firsts = ipv4_numbers(addresses.gather(at)) & ~hosts
        self._parts["ipv4"].append(np.column_stack([firsts, firsts | hosts])[firsts > 0].astype(np.uint32))
        return np.asarray(at[firsts > 0])

    def _add_others(self, lines: pl.Series, written: pl.Series, at: np.ndarray) -> None:
        names, ipv4, ipv6 = list[str](), list[int](), list[int]()
        for place, line in zip(at.tolist(), lines.gather(at).to_list(), strict=True):
            try:
                entries = entries_of(line)
            except ValueError as error:
                first = 0, self._lines + place + 1, written[place].strip()[:_SHOWN_CHARACTERS]
                count, number, shown = self.problems.get(str(error), first)
                self.problems[str(error)] = count + 1, number, shown
                continue
            for entry in entries:
                if isinstance(entry, str):
                    names.append(entry)
                elif entry.first >> 32 == entry.last >> 32 == IPV4_BASE >> 32:
                    ipv4 += entry.first - IPV4_BASE, entry.last - IPV4_BASE
                else:
                    ipv6 += entry
        self._add_domains(pl.Series(names, dtype=pl.String))
        self._parts["ipv4"].append(np.array(ipv4, np.uint32).reshape(-1, 2))
        self._parts["ipv6"].append(wide(ipv6).reshape(-1, 2))


_EMPTY = {
    "ipv4": np.empty((0, 2), np.uint32),
    "ipv6": np.empty((0, 2), "S16"),
    "domains": np.empty(0, np.uint64),
}
