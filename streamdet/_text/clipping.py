"""Bounds what is kept of a record: a line of a log can be a megabyte long."""

import json
from itertools import islice
from typing import Any

_MAX_VALUE_CHARS = 2000
_MAX_FIELDS = 200
_SIZED = (str, list, dict)


def clipped(record: dict[str, Any]) -> dict[str, Any]:
    return {
        name[:_MAX_VALUE_CHARS]: _clip(value) if isinstance(value, _SIZED) else value
        for name, value in islice(record.items(), _MAX_FIELDS)
    }


def _clip(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
    return f"{text[:_MAX_VALUE_CHARS]}…" if len(text) > _MAX_VALUE_CHARS else value
