"""Finds a delimited file's separator, header and column names in its first lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from streamdet._api.errors import UsageError
from streamdet.parsing import _values as values
from streamdet.parsing._column_types import is_date
from streamdet.parsing._csv_headerless import names_from_content
from streamdet.parsing._csv_rows import is_empty, is_totals, split_record

SEPARATORS = ",\t;|"
_MAX_COLUMNS = 4096
_MAX_TITLE_LINES = 20
_NAME = re.compile(r"[^\x00-\x08\x0e-\x1f{}]{0,100}")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    start: int
    """How many lines come before the first row: titles and the header."""
    rows: list[list[str]]
    agreement: float
    """The share of lines after the header that have its width."""
    totals_are_rows: bool
    """Whether "total" is so common in the first column that it must be a value like any other."""

    @property
    def is_plausible(self) -> bool:
        """Prose and service logs have commas too, but no header and few numbers."""
        if self.width > _MAX_COLUMNS:
            return self.agreement >= 0.5
        cells = [cell for row in self.rows[:32] for cell in row if not values.is_missing(cell)]
        data = sum(map(_is_data, cells)) / max(len(cells), 1)
        if self.width == 1:
            return data > 0.9 and self.agreement > 0.9
        if self.header is None:
            return data > 0.5 and self.agreement >= 0.5
        wordy = any(len(name.split()) > 4 for name in self.header)
        return self.agreement >= 0.5 if data else self.agreement >= 0.9 and not wordy


def find_layout(lines: Sequence[str], separators: str = SEPARATORS) -> Layout | None:
    present = [mark for mark in separators if any(mark in line for line in lines)] or separators[:1]
    layouts = [layout for separator in present if (layout := _layout(lines, separator))]
    # With decimal commas the rows split evenly at commas too, but then the header does not.
    return max(layouts, key=_merit, default=None)


def _merit(layout: Layout) -> tuple[bool, bool, bool, float, int]:
    cells = [cell for row in layout.rows[:8] for cell in row]
    clean = sum(not re.search(r"[\t;|]", cell) for cell in cells) / max(len(cells), 1)
    headed = layout.header is not None and layout.width > 1
    return layout.is_plausible, headed, layout.width > 1, round(layout.agreement * clean, 1), layout.width


def _layout(lines: Sequence[str], separator: str) -> Layout | None:
    split = [(index, split_record(line, separator)) for index, line in enumerate(lines)]
    # nfdump ends with a second, smaller table, which in a short file would outvote the first.
    split = list(takewhile(lambda row: row[0] < 2 or row[1] != ["Summary"], split))
    rows = [(index, cells) for index, cells in split if cells and not is_empty(cells)]
    if not rows:
        return None
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    if width > _MAX_COLUMNS:
        # Only enough of a layout for it to be recognised, and refused for what it is.
        wide = [cells[:_MAX_COLUMNS] for _, cells in rows if len(cells) == width]
        return Layout(separator, width, None, 0, wide[1:2], len(wide) / len(rows), False)
    header, start = None, 0
    for index, cells in rows[:_MAX_TITLE_LINES]:
        # Either the header or the rows may end with a separator that the other lacks.
        fits = len(cells) == width or (len(cells) == width + 1 and not cells[-1])
        fits = fits or (len(cells) == width - 1 and _is_header(cells) and _last_is_empty(rows, width))
        if fits and sum(map(bool, cells)) * 2 > width:
            if _is_header(cells):
                header, start = [*cells, ""][:width], index + 1
            break
    body = [(index, cells) for index, cells in rows if index >= start]
    if header and len(body) > 1 and body[0][0] == start and _is_units(body[0][1], body[1][1]):
        body, start = body[1:], start + 1
    totals_are_rows = sum(is_totals(cells) and "sub" not in cells[0].lower() for _, cells in body) > 2
    records = [cells for _, cells in body if totals_are_rows or not is_totals(cells)]
    fitting = [cells for cells in records if len(cells) == width]
    agreement = len(fitting) / len(records) if records else 1.0
    return Layout(separator, width, header, start, fitting, agreement, totals_are_rows)


def _is_units(cells: list[str], below: list[str]) -> bool:
    """A second header row has words, and nothing else, above numbers."""
    if len(cells) != len(below) or any(map(_is_data, cells)):
        return False
    return any(
        not values.is_missing(cell) and _is_data(under) for cell, under in zip(cells, below, strict=True)
    )


def _last_is_empty(rows: list[tuple[int, list[str]]], width: int) -> bool:
    return not any(cells[-1] for _, cells in rows if len(cells) == width)


def _is_data(cell: str) -> bool:
    return values.number(cell) is not None or values.read_address(cell) is not None or is_date(cell)


def _is_header(cells: list[str]) -> bool:
    if len(cells) > 2 and cells == [str(number) for number in range(len(cells))]:
        return True  # as pandas names columns
    return all(_NAME.fullmatch(cell) and not _is_data(cell) for cell in cells)


def column_names(layout: Layout, given: Sequence[str], setting: str) -> list[str]:
    """Distinct names: those given, the header's, or made up from what the columns hold."""
    if layout.width > _MAX_COLUMNS:
        raise UsageError(
            f"it has {layout.width:,} columns, and the limit is {_MAX_COLUMNS:,}; keep those that matter."
        )
    if given and len(given) != layout.width:
        raise UsageError(f"{setting} names {len(given)} columns, but the rows have {layout.width}.")
    names = list(given or layout.header or names_from_content(layout.rows, layout.width, setting))
    if layout.header and not given:
        # An unnamed first column is a data frame's index.
        names[0] = names[0].lstrip("# ") or "index"
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or f"column_{position}"
        while name in distinct:
            name = f"{name}_{position}"
        distinct[name] = None
    return list(distinct)
