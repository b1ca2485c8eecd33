"""Bounds what is kept of a record: a line of a log can be a megabyte long."""

import json
from typing import Any

_MAX_VALUE_CHARS = 2000
_MAX_FIELDS = 200


def clipped(record: dict[str, Any]) -> dict[str, Any]:
    return {name[:_MAX_VALUE_CHARS]: _clip(value) for name, value in list(record.items())[:_MAX_FIELDS]}


def _clip(value: Any) -> Any:
    nested = isinstance(value, list | dict)
    text = json.dumps(value, separators=(",", ":"), default=str) if nested else value
    return f"{text[:_MAX_VALUE_CHARS]}…" if isinstance(text, str) and len(text) > _MAX_VALUE_CHARS else value
