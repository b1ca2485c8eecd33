"""Lines as a column, with their numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streamdet._api.format import Parsed, Rejection
from streamdet._lazy import np, pl
from streamdet.parsing._bulk import threshold

if TYPE_CHECKING:
    from streamdet.parsing._bulk.columns import LineBytes

FEW = 16
"""Up to this many values, Python is done before a Polars query has started."""
_WIDE = 16
_MANY_WANTED = 32
_SHORT_TEXT = 1 << 16
_PIECE_CHARS = 1 << 18


@dataclass(frozen=True)
class Lines:
    """Lines as a column of text, each with its number in the stream."""

    text: pl.Series
    numbers: np.ndarray
    _encoded: LineBytes | None = field(default=None, init=False, repr=False, compare=False)
    """The same lines, for kernels. Not an argument, or `dataclasses.replace` would keep it for other text."""

    def _with(self, encoded: LineBytes | None) -> Lines:
        object.__setattr__(self, "_encoded", encoded)
        return self

    @classmethod
    def split(cls, text: str, first_line: int) -> Lines:
        """From the arguments of `Format.parse`."""
        encoded = None
        if len(text) < _SHORT_TEXT:
            column = pl.Series(text.split("\n")[:-1], dtype=pl.String)
        elif threshold.is_passed:
            from streamdet.parsing._bulk.columns import LineBytes

            column = (encoded := LineBytes.of(text)).column()
        else:
            parts = [pl.Series([piece]).str.split("\n")[0] for piece in _pieces(text)]
            column = pl.concat(parts, rechunk=True)
        threshold.count(len(column))
        return cls(column, np.arange(first_line, first_line + len(column)))._with(encoded)

    @classmethod
    def join(cls, parts: Sequence[Lines]) -> Lines:
        if len(parts) == 1:
            return parts[0]
        text = pl.concat([part.text for part in parts], rechunk=True)
        return cls(text, np.concatenate([part.numbers for part in parts]))

    @classmethod
    def restored(cls, state: Sequence[Sequence[Any]] | None) -> Lines | None:
        return cls(pl.Series(state[0], dtype=pl.String), np.array(state[1], np.int64)) if state else None

    def state(self) -> list[list[Any]]:
        return [self.text.to_list(), self.numbers.tolist()]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> Lines:
        return Lines(self.text[span], self.numbers[span])._with(self._encoded and self._encoded.taken(span))

    def in_order(self) -> Lines:
        if (np.diff(self.numbers) > 0).all():
            return self
        order = np.argsort(self.numbers)
        return Lines(self.text.gather(order), self.numbers[order])

    def where(self, keep: np.ndarray) -> Lines:
        if keep.all():
            return self
        encoded = self._encoded and self._encoded.taken(keep)
        return Lines(self.text.filter(pl.Series(keep)), self.numbers[keep])._with(encoded)

    def keep(self, keep: np.ndarray, cells: Cells) -> tuple[Lines, Cells]:
        """Like `where`, for these lines and their cells together."""
        return self.where(keep), keep_cells(cells, keep)

    def matching(self, pattern: str) -> np.ndarray:
        """The pattern must be one that Polars and Python both take."""
        if len(self) <= FEW:
            return np.array([bool(re.search(pattern, line)) for line in self.text.to_list()], dtype=bool)
        return self.text.str.contains(pattern).to_numpy(writable=True)

    def each(self, chosen: np.ndarray) -> Iterator[tuple[int, int, str]]:
        """Index, number and text of the chosen lines, for a per-line path."""
        for index in np.flatnonzero(chosen).tolist():
            yield index, int(self.numbers[index]), self.text[index]

    def rejected(self, reason: str, detail: str) -> list[Rejection]:
        return [Rejection(number, reason, detail) for number in self.numbers.tolist()]

    def refuse(self, parsed: Parsed, reason: str, detail: str) -> None:
        """Rejects these lines, but skips the blank ones."""
        if len(self):
            filled = self.where(self.text.str.contains(r"\S").to_numpy())
            parsed.rejections += filled.rejected(reason, detail)
            parsed.skipped += len(self) - len(filled)

    def reader(self, record: Callable[[str], dict[str, Any]]) -> Callable[[int], dict[str, Any]]:
        """Builds the record at an index from its line."""
        return lambda index: record(self.text[index])

    def rewritten(self, changes: Mapping[int, str]) -> Lines:
        if not changes:
            return self
        return Lines(self.text.clone().scatter(list(changes), list(changes.values())), self.numbers)

    def cells(
        self, separator: str, width: int, wanted: Mapping[str, int], numbers: Collection[str] = ()
    ) -> tuple[Cells, np.ndarray]:
        """The wanted cells of lines that have no quoting, and which lines have `width` cells.

        `numbers` is for `BatchMaker.number_columns`, which may then come as Float64.
        """
        is_plain = len(separator.encode()) == 1 and all(0 <= at < width for at in wanted.values())
        if self._encoded and len(self) > FEW and is_plain:
            from streamdet.parsing._bulk.separated import cut

            return cut(self._encoded, separator, width, wanted, numbers)
        if len(self) <= FEW:
            rows = [line.split(separator) for line in self.text.to_list()]
            cells = {
                name: pl.Series([row[at] if at < len(row) else None for row in rows], dtype=pl.String)
                for name, at in wanted.items()
            }
            return cells, np.array([len(row) == width for row in rows], dtype=bool)
        if width > _WIDE:
            # A list of all cells costs less than a column for each, when most are not wanted.
            parts = pl.first().list
            picks = [parts.get(at, null_on_oob=True).alias(str(at)) for at in set(wanted.values())]
            frame = self.text.str.split(separator).to_frame().select(*picks, fits=parts.len() == width)
            return {name: frame[str(at)] for name, at in wanted.items()}, frame["fits"].to_numpy()
        columns = self.text.str.split_exact(separator, width).struct.unnest().get_columns()
        fits = columns[width - 1].is_not_null().to_numpy() & columns[width].is_null().to_numpy()
        return {name: columns[at] for name, at in wanted.items()}, fits

    def fitting_cells(
        self, separator: str, width: int, wanted: Mapping[str, int], numbers: Collection[str] = ()
    ) -> tuple[Cells, np.ndarray]:
        """Like `cells`, but the cells are only those of the lines that fit."""
        if len(wanted) <= _MANY_WANTED:
            cells, fits = self.cells(separator, width, wanted, numbers)
            return keep_cells(cells, fits), fits
        # A blank line must not cost a cell in each column.
        fits = (self.text.str.count_matches(separator, literal=True) == width - 1).to_numpy()
        if not fits.any():
            return dict.fromkeys(wanted, self.text.clear()), fits
        return self.where(fits).cells(separator, width, wanted, numbers)[0], fits


def _pieces(text: str) -> Iterator[str]:
    """Runs of whole lines, less the last newline. Polars' allocator is slow to give back larger copies."""
    start = 0
    while start < len(text):
        end = text.index("\n", min(start + _PIECE_CHARS, len(text) - 1))
        yield text[start:end]
        start = end + 1


Cells = dict[str, "pl.Series"]
"""Columns of text, by their names in the log."""


def keep_cells(cells: Cells, keep: np.ndarray) -> Cells:
    if keep.all():
        return cells
    mask = pl.Series(keep)
    return {name: column.filter(mask) for name, column in cells.items()}


def row_of(cells: Cells, index: int) -> dict[str, Any]:
    return {name: column[index] for name, column in cells.items()}


def extract(text: pl.Series, pattern: str) -> tuple[Cells, pl.Series]:
    """The named groups of a pattern that starts with ^, and the text after it: null if there is no match."""
    cells = text.str.extract_groups(f"(?P<_match>{pattern})").struct.unnest().to_dict()
    parts = pl.DataFrame({"text": text, "match": cells.pop("_match")})
    return cells, parts.select(pl.col("text").str.strip_prefix(pl.col("match"))).to_series()
