"""Runs a line format or a message parser over text, and gives cells."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from streamdet._api.format import FIELD_TYPES, Roles
from streamdet._api.kind import columns_by_field
from streamdet._api.text_parser import TextParser
from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._declarations import PAIRS, defines, has_method, mistake_in, patterns_of
from streamdet.parsing._json_text import text_of
from streamdet.parsing._lines import Cells, keep_cells
from streamdet.parsing._pairs import pair_cells, pairs_of
from streamdet.parsing._plan import meanings_of

_EITHER = " or "
# Halving finds a few lines that make `read_many` raise. If there are more, it is the method that is broken.
_MAX_RETRIES = 128
_MAX_COLUMNS = 256


class TextReader:
    """`on_error` gets whatever the parser's own code raises. Raises ValueError if it cannot work at all."""

    def __init__(self, parser: TextParser, roles: Roles, on_error: Callable[[Exception], None]) -> None:
        if mistake := mistake_in(type(parser)):
            raise ValueError(mistake)
        self._parser, self._on_error = parser, on_error
        self._patterns = patterns_of(parser)
        groups = dict.fromkeys(name for one in self._patterns for name in one.groups)
        constants = dict.fromkeys(name for one in self._patterns for name in one.constants)
        self._matched, self._hidden = list(groups | constants), constants.keys() - groups.keys()
        hidden = (*roles.ignore, roles.label)
        self._fields = {
            name: [one for one in columns if one not in hidden] or list(columns[:1])
            for name, columns in columns_by_field(parser.fields).items()
        }
        self._declared = [one for columns in columns_by_field(parser.fields).values() for one in columns]
        asked = roles.requests.fields.get(parser.kind, {})
        known = {*meanings_of(parser.kind), *FIELD_TYPES, *asked} - {"label"}
        self.sources = {name: name for name in self._matched if name in known} | {
            name: _EITHER.join(columns) for name, columns in self._fields.items()
        }
        """The column behind each field."""
        self.names = [name for name in dict.fromkeys([*self._matched, *self._declared]) if name != PAIRS]
        """The columns that the parser is known to give."""
        self.is_open = has_method(type(parser)) or PAIRS in groups
        """Whether a line may have other columns too."""

    def read(
        self, texts: pl.Series, header: Cells, wanted: Sequence[str], offered: np.ndarray
    ) -> tuple[np.ndarray, Cells]:
        """Which `offered` texts it takes, and their cells. The `wanted` are looked for in any pairs."""
        at, cells = self._match(texts if len(offered) == len(texts) else texts[offered])
        at = offered[at]
        if not len(at):
            return at, cells
        taken = None
        if has_method(type(self._parser)):
            rows = {"text": texts, **header}
            rows = rows if len(at) == len(texts) else {name: column[at] for name, column in rows.items()}
            given = self._call(pl.DataFrame(rows | cells | {"text": rows["text"]}))
            cells, taken = cells | given, _any_known(list(given.values()), len(at))
        if PAIRS in cells:
            keys = [name for name in dict.fromkeys([*self._declared, *wanted]) if name not in cells]
            cells |= (pairs := pair_cells(cells[PAIRS], keys))
            if taken is None and (own := [name for name in keys if name in self._declared]):
                taken = _any_known([pairs[name] for name in own if name in pairs], len(at))
        for columns in self._fields.values():
            if found := [cells[name] for name in columns if name in cells]:
                cells[_EITHER.join(columns)] = values.first_known(found)
        return (at, cells) if taken is None else (at[taken], keep_cells(cells, taken))

    def columns_at(self, cells: Cells, index: int) -> dict[str, str]:
        """What one line holds, for its record."""
        row = {name: column[index] for name, column in cells.items() if name not in self._hidden}
        known = {name: cell for name, cell in row.items() if cell is not None and _EITHER not in name}
        return pairs_of(known.pop(PAIRS, "")) | known

    def _match(self, texts: pl.Series) -> tuple[np.ndarray, Cells]:
        if not self._patterns:
            return np.arange(len(texts)), {}
        matches = _matches(texts, [one.regex for one in self._patterns])
        at = np.flatnonzero(matches.any(axis=0))
        if not len(at):
            return at, {}
        texts, first = texts if len(at) == len(texts) else texts[at], matches[:, at].argmax(axis=0)
        cells = {name: values.nulls(len(at)) for name in self._matched}
        for number, pattern in enumerate(self._patterns):
            if len(rows := np.flatnonzero(first == number)):
                whole = len(rows) == len(at)
                for name, constant in pattern.constants.items():
                    cells[name].scatter(rows, constant)
                if pattern.groups:
                    found = (
                        (texts if whole else texts[rows]).str.extract_groups(pattern.regex).struct.unnest()
                    )
                    for name in pattern.groups:
                        cells[name] = found[name] if whole else cells[name].scatter(rows, found[name])
        return at, cells

    def _call(self, rows: pl.DataFrame) -> Cells:
        if defines(type(self._parser), "read_many"):
            self._retries = _MAX_RETRIES
            return self._read_many(rows).to_dict()
        found = [self._read_one(text) for text in rows["text"].to_list()]
        names = dict.fromkeys(name for row in found for name in row)
        # A log's own keys may be passed on, and a hostile log has no end of them.
        kept = [name for at, name in enumerate(names) if at < _MAX_COLUMNS or name in self._declared]
        return {name: pl.Series([row.get(name) for row in found], dtype=pl.String) for name in kept}

    def _read_one(self, text: str) -> dict[str, str | None]:
        try:
            row = self._parser.read(text) or {}
            return {str(name): text_of(value) for name, value in row.items()}
        except Exception as error:
            self._on_error(error)
            return {}

    def _read_many(self, rows: pl.DataFrame) -> pl.DataFrame:
        try:
            return _as_text(self._parser.read_many(rows), len(rows))
        except Exception as error:
            self._on_error(error)
        self._retries -= 1
        if len(rows) == 1 or self._retries < 0:
            return pl.DataFrame({PAIRS: values.nulls(len(rows))})
        half = len(rows) // 2
        return pl.concat([self._read_many(rows[:half]), self._read_many(rows[half:])], how="diagonal")


def _matches(texts: pl.Series, regexes: Sequence[str]) -> np.ndarray:
    """A row for each expression. One query for all costs less than one for each."""
    if len(regexes) == 1:
        return texts.str.contains(regexes[0]).to_numpy()[np.newaxis]
    tests = (pl.first().str.contains(regex).alias(str(at)) for at, regex in enumerate(regexes))
    return np.array([column.to_numpy() for column in texts.to_frame().select(tests)])


def _as_text(columns: Mapping[str, pl.Series], size: int) -> pl.DataFrame:
    frame = pl.DataFrame(columns or {PAIRS: values.nulls(size)})
    if len(frame) != size:
        raise ValueError(f"`read_many` gave {len(frame)} rows for {size}")
    return frame if all(type_ == pl.String for type_ in frame.dtypes) else frame.cast(pl.String)


def _any_known(columns: Sequence[pl.Series], size: int) -> np.ndarray:
    known = np.zeros(size, bool)
    for column in columns:
        if known.all():
            break
        known |= column.is_not_null().to_numpy()
    return known
