"""Collects what full tables have had to forget."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from streamdet.counting._table import Saved


def collect(parts: Iterable[tuple[str, Saved | np.ndarray]], totals: Counter[str], place: str = "") -> None:
    """Adds what is new to `totals`, under the names that the parts are saved by."""
    for name, part in parts:
        if isinstance(part, Saved):
            if count := part.take_evictions():
                totals[place + name] += count
            if inner := part.parts():
                collect(inner.items(), totals, f"{place}{name}/")
