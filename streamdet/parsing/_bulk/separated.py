"""Cells with one byte between them, and no quoting."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from streamdet.counting._slots import kernel
from streamdet.parsing._bulk.columns import ABSENT, LineBytes, columns_of


def cut(
    lines: LineBytes, separator: str, width: int, wanted: Mapping[str, int], numbers: Collection[str]
) -> tuple[dict[str, pl.Series], np.ndarray]:
    """As `Lines.cells`. Each wanted place must be in `range(width)`, as the kernel checks no bounds."""
    data, size = lines.data, len(lines.spans)
    places = np.array(list(wanted.values()), np.int64)
    spans, fits = np.empty((len(places), size, 2), np.int32), np.empty(size, np.bool_)
    _cut(data, lines.spans, ord(separator), np.empty(width + 1, np.int64), places, spans, fits)
    return dict(zip(wanted, columns_of(data, spans, [name in numbers for name in wanted]), strict=True)), fits


@kernel
def _cut(
    data: np.ndarray,
    lines: np.ndarray,
    separator: int,
    cuts: np.ndarray,
    places: np.ndarray,
    spans: np.ndarray,
    fits: np.ndarray,
) -> None:
    width = np.uint64(len(cuts) - 1)
    for row in range(len(lines)):
        at, end = lines[row, 0], lines[row, 1]
        cuts[0], cells = at - 1, np.uint64(1)
        # Each place is written, and kept only at a separator: a branch there would often be mispredicted.
        while at < end and cells <= width:
            cuts[cells] = at
            cells += np.uint64(data[np.uint64(at)] == separator)
            at += 1
        fits[row] = cells == width
        if cells <= width:
            cuts[cells] = at
        for column in range(len(places)):
            is_there = np.uint64(places[column]) < cells
            spans[column, row, 0] = cuts[places[column]] + 1 if is_there else ABSENT
            spans[column, row, 1] = cuts[places[column] + 1] if is_there else ABSENT
