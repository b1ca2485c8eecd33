"""The types of a kernel's arguments as plain data, and back to values of those types."""

from pkgutil import resolve_name
from typing import Any

import numpy as np


def described(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return {"class": f"{type(value).__module__}:{type(value).__name__}", "items": described((*value,))}
    if isinstance(value, tuple):
        return [described(one) for one in value]
    array = np.asarray(value)
    if array.dtype.names:
        return {"fields": [[name, array.dtype[name].name] for name in array.dtype.names]}
    return array.dtype.name + "[]" * array.ndim + "!" * (not array.flags.writeable)


def example(description: Any) -> Any:
    """`!` marks an array that cannot be written to."""
    if isinstance(description, list):
        return tuple(map(example, description))
    if isinstance(description, str):
        array = np.zeros((2,) * description.count("["), description.rstrip("[]!"))
        array.flags.writeable = "!" not in description
        return array if array.ndim else array[()]
    if "fields" in description:
        return np.zeros(2, np.dtype(list(map(tuple, description["fields"])), align=True))
    return resolve_name(description["class"])(*example(description["items"]))
