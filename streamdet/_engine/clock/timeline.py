"""The event times of a piece of input."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamdet._api.format import Batch
from streamdet.counting._keys import numbers


class Timeline(NamedTuple):
    """The records of one piece of input, of every kind, in their order."""

    lines: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[Batch]) -> Timeline:
        return cls.joined(cls(batch.lines, times_of(batch)) for batch in batches)

    @classmethod
    def joined(cls, parts: Iterable[Timeline]) -> Timeline:
        lines, times = map(np.concatenate, zip(cls(np.empty(0, np.int64), np.empty(0)), *parts, strict=True))
        order = np.argsort(lines, kind="stable")
        return cls(lines[order], times[order])


def times_of(batch: Batch) -> np.ndarray:
    """NaN where a record has none."""
    return numbers(batch.fields, "time") if batch.fields.width else np.full(len(batch), np.nan)
