"""Fills in a behaviour's sentence. Log text is only ever a value, never part of the template."""

import re
from collections.abc import Callable, Mapping, Sequence
from string import Formatter
from typing import Any

from streamdet._api.behaviour import Behaviour
from streamdet._text.amounts import count, length_of_time, size

UNITS: dict[str, Callable[[float], str]] = {"count": count, "bytes": size, "seconds": length_of_time}

_MAX_QUOTED_CHARACTERS = 80
UNKNOWN = "(unknown)"
_AFTER_A_SPACE = re.compile(r" \{(\w+)\}")


class _Filler(Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        # A column may have a dot in its name, which `Formatter` would take for an attribute.
        return kwargs.get(field_name), field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return UNKNOWN
        if format_spec in UNITS:
            return UNITS[format_spec](float(value))
        text = format(int(value) if isinstance(value, float) and value.is_integer() else value, format_spec)
        return text if len(text) <= _MAX_QUOTED_CHARACTERS else f"{text[:_MAX_QUOTED_CHARACTERS]}..."


def fill(template: str, words: Mapping[str, Any]) -> str:
    """An empty word takes the space before it along."""
    template = _AFTER_A_SPACE.sub(lambda found: "" if words.get(found[1]) == "" else found[0], template)
    return _Filler().vformat(template, (), words)


def figure_words(behaviour: Behaviour, amount: float, span_s: float, is_rough: bool) -> dict[str, str]:
    figure = UNITS[behaviour.unit](amount)
    return {
        "value": f"about {figure}" if is_rough else figure,
        "s": "s" * (figure != "1"),
        "when": f"in {length_of_time(span_s)}" if span_s >= 1 else "",
        "behaviour": behaviour.name,
    }
