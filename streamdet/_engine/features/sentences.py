"""Fills in a behaviour's sentence. Log text is only ever a value, never part of the template."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from string import Formatter
from typing import Any

from streamdet._api.behaviour import Behaviour
from streamdet._text.amounts import count, length_of_time, size

UNITS: dict[str, Callable[[float], str]] = {"count": count, "bytes": size, "seconds": length_of_time}

_MAX_QUOTED_CHARACTERS = 80
UNKNOWN = "(unknown)"
_FORMATTER = Formatter()


def fill(template: str, words: Mapping[str, Any]) -> str:
    """An empty word takes the space before it along."""
    parts = []
    for text, name, spec, conversion in _parsed(template):
        if name is None:
            parts.append(text)
        elif isinstance(word := words.get(name), str) and not (word or spec or conversion):
            parts.append(text.removesuffix(" "))
        else:
            word = _FORMATTER.convert_field(word, conversion) if conversion else word
            parts += text, _spelled(word, fill(spec, words) if "{" in spec else spec)
    return "".join(parts)


@lru_cache(maxsize=1024)
def _parsed(template: str) -> list[tuple[Any, ...]]:
    return list(_FORMATTER.parse(template))


def _spelled(word: Any, spec: str) -> str:
    if word is None:
        return UNKNOWN
    if spec in UNITS:
        return UNITS[spec](float(word))
    text = format(int(word) if isinstance(word, float) and word.is_integer() else word, spec)
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else f"{text[:_MAX_QUOTED_CHARACTERS]}..."


def figure_words(behaviour: Behaviour, amount: float, span_s: float, is_rough: bool) -> dict[str, str]:
    figure = UNITS[behaviour.unit](amount)
    return {
        "value": f"about {figure}" if is_rough else figure,
        "s": "s" * (figure != "1"),
        "when": f"in {length_of_time(span_s)}" if span_s >= 1 else "",
        "behaviour": behaviour.name,
    }
