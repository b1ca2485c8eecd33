"""The domain that a name's owner registered, by the copy of the Public Suffix List that a library bundles."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from streamdet.parsing import map_cells

if TYPE_CHECKING:
    import polars as pl

_LOCAL = re.compile(r"\.(?:arpa|local|localdomain|lan|home|internal)$")
_TOP_LEVEL = re.compile(r"\.[^\W\d_][\w-]+$")
# No rule of the list is longer, so what a tunnel puts before these labels need not be looked at.
_MAX_LABELS = 8
_MAX_NAME_CHARACTERS = 255


def domains_of(names: pl.Series) -> pl.Series:
    """Empty for addresses, bare host names and local names."""
    return map_cells(names.fill_null("") if names.has_nulls() else names, _domain_of_name)


def _domain_of_name(name: str) -> str:
    labels = name[-_MAX_NAME_CHARACTERS:].rsplit(".", _MAX_LABELS)[-_MAX_LABELS:]
    while "" in labels:
        del labels[: labels.index("") + 1]
    return _domain_of(".".join(labels))


@lru_cache(maxsize=1 << 15)
def _domain_of(name: str) -> str:
    if _LOCAL.search(name) or not _TOP_LEVEL.search(name):
        return ""
    # A public suffix can be a site too, as github.io is.
    return str(_suffixes().privatesuffix(name) or name)


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
