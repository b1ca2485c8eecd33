"""`key=value` text. It is read from the left, so a quoted value cannot pose as another pair."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice

from streamdet._lazy import pl
from streamdet.parsing import _values as values
from streamdet.parsing._lines import Cells

_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_WORD = rf'[^\s="]+=(?:{_QUOTED}|\S*)|{_QUOTED}|[^\s="]+'
_MAX_PAIRS = 256


def pair_cells(texts: pl.Series, keys: Iterable[str]) -> Cells:
    """The first value of each key, for the keys that occur."""
    present = [key for key in keys if texts.str.contains(f"{key}=", literal=True).any()]
    if not present:
        return {}
    words = pl.DataFrame({"word": texts.str.extract_all(_WORD)}).with_row_index()
    words = words.explode("word", empty_as_null=False)
    cells = {}
    for key in present:
        found = words.filter(pl.col("word").str.starts_with(f"{key}="))
        found = found.filter(pl.col("index").is_first_distinct())
        written = found["word"].str.strip_prefix(f"{key}=")
        odd = written.str.contains(r'^"|[,;]$')
        cells[key] = values.nulls(len(texts)).scatter(found["index"], values.mend(written, odd, _value))
    return cells


def pairs_of(text: str) -> dict[str, str]:
    """All the pairs of one line."""
    found: dict[str, str] = {}
    for word in islice(re.finditer(_WORD, text), _MAX_PAIRS):
        key, equals, written = word[0].partition("=")
        if equals and not key.startswith('"'):
            found.setdefault(key, _value(written))
    return found


def _value(written: str) -> str:
    if written.startswith('"'):
        return re.sub(r'\\(["\\])|"\Z', r"\1", written[1:])
    return written.rstrip(",;")
