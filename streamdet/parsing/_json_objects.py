"""One line of JSON as Python's objects, however hostile the line."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Path = tuple[str, ...]
"""The keys that lead to a value."""

FIRST = "[0]"
"""In a path, the first item of a list of objects."""

MAX_DEPTH = 300
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
# nginx writes these unless it is told `escape=json`.
_BYTE_ESCAPE = re.compile(r"\\\\|\\x([0-9A-Fa-f]{2})")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _finite(text: str) -> float | None:
    return value if math.isfinite(value := float(text)) else None


def _integer(text: str) -> int | float | None:
    return int(text) if len(text) <= 20 else _finite(text)


def _as_json_escape(match: re.Match[str]) -> str:
    return f"\\u00{match[1]}" if match[1] else match[0]


_DECODER = json.JSONDecoder(parse_float=_finite, parse_int=_integer, parse_constant=lambda _: None)


def load(line: str) -> dict[str, Any] | None:
    """The line's object, with non-finite numbers as None; None if the line is anything else."""
    if _too_deep(line):
        return None
    try:
        value = _DECODER.decode(_BYTE_ESCAPE.sub(_as_json_escape, line) if "\\x" in line else line)
        if "\\ud" in line or "\\uD" in line:
            # Half a surrogate pair cannot be written out again as UTF-8.
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def record(line: str) -> dict[str, Any]:
    """The line's object, as `Batch.record` wants it."""
    loaded = load(line)
    return {"line": line} if loaded is None else loaded


def objects(lines: Iterable[str]) -> list[dict[str, Any]]:
    """The objects among some lines."""
    return [loaded for loaded in map(load, lines) if loaded is not None]


def leaves(value: Mapping[str, Any], parent: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value that is not an object, with the keys that lead to it."""
    for key, child in value.items():
        if isinstance(child, dict):
            yield from leaves(child, (*parent, key))
        else:
            yield (*parent, key), child


def _too_deep(line: str) -> bool:
    if line.count("{") + line.count("[") <= MAX_DEPTH:
        return False
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRING.sub("", line)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_DEPTH:
            return True
    return False
