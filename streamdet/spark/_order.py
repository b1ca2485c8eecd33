"""One order for the records of a micro-batch: by merge time, then by stream, then by line, as in `scan`.

The router gives each record its place. A shard sorts its own records by that, and the decider those of all
shards, so the two agree without a word between them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Places:
    """Of some records of one stream, in the order of their lines."""

    stream: tuple[Any, ...]
    """Sorts the streams."""
    lines: np.ndarray
    times: np.ndarray
    """Merge times, which never go back within a stream."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: slice | np.ndarray) -> Places:
        return replace(self, lines=self.lines[which], times=self.times[which])


def ranks_of(parts: Sequence[Places]) -> list[np.ndarray]:
    """For each part, where its records come among those of all."""
    starts, by_stream = [0, *accumulate(map(len, parts))], []
    numbers = sorted(range(len(parts)), key=lambda number: parts[number].stream)
    for _, group in groupby(numbers, lambda number: parts[number].stream):
        own = list(group)
        records = np.concatenate([np.arange(starts[number], starts[number + 1]) for number in own])
        lines = np.concatenate([parts[number].lines for number in own])
        by_stream.append(records[np.argsort(lines, kind="stable")])
    order, times = np.concatenate(by_stream), np.concatenate([part.times for part in parts])
    ranks = np.empty(len(order), np.int64)
    ranks[order[np.argsort(times[order], kind="stable")]] = np.arange(len(order))
    return np.split(ranks, starts[1:-1])
