"""JSON values as the text that a field holds, which is the same whichever sensor wrote them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._json_objects import Path, load

_PLAIN_STRINGS = r'^\["[^"\\]*"(?:, ?"[^"\\]*")*\]$'
# Polars leaves these as they are when it writes a nested value as text, and then cannot read that.
_CONTROL = r"[\x00-\x1f]"


def text_of(value: Any) -> str | None:
    """Lists are joined with commas, truth is `true` or `false`, and 60.0 is `60`."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ",".join(text_of(item) or "" for item in value)
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return json.dumps(value, ensure_ascii=False, default=str)


def dig(value: Any, name: str) -> Any:
    """The value under a dotted name. On the way there, a list stands for its first item."""
    while True:
        if isinstance(value, list):
            value = value[0] if value else None
        if not isinstance(value, Mapping):
            return None
        if name in value or "." not in name:
            return value.get(name)
        key, _, name = name.partition(".")
        value = value.get(key)


def reach(cells: pl.Series, path: Path) -> pl.Series:
    """Like `dig`, for cells that hold JSON."""
    for key in path:
        cells = _readable(cells)
        step = f"['{key}']" if "'" not in key else f'["{key}"]'
        inside = cells.str.json_path_match(f"${step}")
        if cells.str.starts_with("[").any():
            inside = values.first_known([inside, cells.str.json_path_match(f"$[0]{step}")])
        cells = inside
    return cells


def as_text(cells: pl.Series) -> pl.Series:
    """Like `text_of`, for cells in which a list is still JSON."""
    if cells.null_count() == len(cells) or not (is_list := cells.str.starts_with("[")).any():
        return cells
    plain = cells.str.contains(_PLAIN_STRINGS).fill_null(False)
    joined = cells.str.strip_prefix('["').str.strip_suffix('"]').str.replace_all('", ?"', ",")
    return values.mend(joined.zip_with(plain, cells), is_list.fill_null(False) & ~plain, _joined)


def _readable(cells: pl.Series) -> pl.Series:
    odd = cells.str.contains(_CONTROL).fill_null(False)
    return values.mend(cells, odd, _escaped) if odd.any() else cells


def _escaped(cell: str) -> str:
    return cell.translate({code: f"\\u{code:04x}" for code in range(32)})


def _joined(cell: str) -> str | None:
    loaded = load(f'{{"list": {_escaped(cell)}}}')
    return cell if loaded is None else text_of(loaded["list"])
