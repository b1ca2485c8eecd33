"""The public face of delimited text: its layout, and the reader that follows from that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from streamdet._api.format import Parsed
from streamdet.parsing import _values as values
from streamdet.parsing._batch_maker import BatchMaker
from streamdet.parsing._csv_layout import SEPARATORS, Layout, column_names, find_layout
from streamdet.parsing._csv_rows import RowReader, split_record
from streamdet.parsing._lines import Lines


class CsvRows:
    """Delimited text, with its titles, quotes and totals. Call `find`, `sample`, `open`, then `read`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._preamble = layout.start
        self.separator = layout.separator
        self.header = layout.header
        self.rows = layout.rows
        """The cells of each row among the first lines."""

    @classmethod
    def find(cls, lines: Sequence[str], separators: str | None = None) -> Self | None:
        """From a stream's first lines. None if they are not rows, with any of the usual separators."""
        layout = find_layout(lines, separators or SEPARATORS)
        return None if layout is None else cls(layout)

    @property
    def is_plausible(self) -> bool:
        """Whether it is a table, and not prose that has commas."""
        return self._layout.is_plausible

    def sample(self, names: Sequence[str], setting: str) -> dict[str, list[str]]:
        """The first cells of each column. `names` replace the header's; `setting` is the option for them."""
        self._names = column_names(self._layout, names, setting)
        cells = {
            name: [row[at] for row in self.rows if row != self.header] for at, name in enumerate(self._names)
        }
        if self.header and not self.header[-1] and not any(cells[self._names[-1]]):
            del cells[self._names.pop()]  # left by a separator at the end of each line
        return cells

    def open(self, maker: BatchMaker) -> None:
        layout, self._maker = self._layout, maker
        places = {name: at for at, name in enumerate(self._names)}
        wanted = {name: places[name] for name in maker.columns}
        self._reader = RowReader(self.separator, layout.width, self.header, wanted, layout.totals_are_rows)

    def read(self, lines: Lines | None, parsed: Parsed) -> None:
        """Accounts for lines in `parsed`, from the stream's first. None in place of lines ends the stream."""
        if lines is not None and self._preamble:
            parsed.skipped += self._preamble
            lines, self._preamble = lines[self._preamble :], 0
        if rows := self._reader.read(lines, parsed):
            self._maker.add(parsed, *rows, rows[0].reader(self._record))

    def state(self) -> dict[str, Any]:
        return {"preamble": self._preamble, **self._reader.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._preamble = state["preamble"]
        self._reader.restore(state)

    def _record(self, line: str) -> dict[str, Any]:
        cells = zip(self._names, split_record(line, self.separator) or (), strict=False)
        return {name: values.read_value(cell, self._maker.decimal) for name, cell in cells}
