"""Tables that keep only their latest keys."""

from collections import OrderedDict
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(table: OrderedDict[_Key, _Value], key: _Key, value: _Value, most: int) -> bool:
    """Whether the oldest key had to go."""
    table[key] = value
    table.move_to_end(key)
    if is_full := len(table) > most:
        table.popitem(last=False)
    return is_full
