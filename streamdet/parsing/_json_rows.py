"""Lines of JSON to cells of text: by a kernel if they are plain, else by Polars, else by Python."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from streamdet._api.format import Parsed, Rejection
from streamdet._lazy import np, pl
from streamdet.parsing import _json_objects as json_objects
from streamdet.parsing import _values as values
from streamdet.parsing._asked_fields import text_key
from streamdet.parsing._batch_maker import BatchMaker
from streamdet.parsing._flows import NUMBERS
from streamdet.parsing._json_objects import FIRST, MAX_DEPTH, Path, load
from streamdet.parsing._json_text import as_text, reach
from streamdet.parsing._lines import FEW, Cells, Lines

if TYPE_CHECKING:
    from streamdet.parsing._bulk.columns import LineBytes
    from streamdet.parsing._bulk.json_lines import JsonScanner

_TIMES = ("time", "end")
_SHALLOW_BYTES = 2 * MAX_DEPTH
_BLOCK_LINES = 128
# Polars builds a tree of all that it decodes at once, and is faster while that fits the processor's cache.
_DECODED_LINES = 512
# Batches for which the faster reader is not tried after it has met a list or an object that is asked for.
_REST_BATCHES = 32


def _keep_objects(lines: Lines, parsed: Parsed) -> Lines:
    """Accounts for the lines that are plainly not one object, and returns the others."""
    keep = np.zeros(len(lines), dtype=bool)
    if len(lines) > FEW:
        text = pl.first().str
        braced = text.starts_with("{") & text.strip_chars_end(" ").str.ends_with("}")
        found = lines.text.to_frame().select(braced=braced, long=text.len_bytes() > _SHALLOW_BYTES)
        keep, long = found["braced"].to_numpy(writable=True), found["long"].to_numpy()
        # Parsers recurse, so a line with many brackets has its depth measured before one sees it.
        if long.any():
            keep[long] &= lines.where(long).text.str.count_matches(r"[\[{]").to_numpy() <= MAX_DEPTH
    for index, number, line in lines.each(~keep):
        if not line.strip():
            parsed.skipped += 1
        elif load(line) is None:
            parsed.rejections.append(_rejection(number, line))
        else:
            keep[index] = True
    return lines.where(keep)


def _rejection(number: int, line: str) -> Rejection:
    return Rejection(number, "invalid_json", f"not one JSON object: {line[:40]!r}")


def _literal_or_nested(name: str) -> list[Path]:
    return list(dict.fromkeys([(name,), tuple(name.split("."))]))


def _split_at_text(path: Path, objects: set[Path]) -> tuple[Path, Path]:
    """Below the objects that the format knows, a key may hold a list as well, so it is read as JSON text."""
    known: Path = ()
    while path and (not known or known in objects):
        if (*known, FIRST) in objects and path[0] != FIRST:
            known += (FIRST,)
        known, path = (*known, path[0]), path[1:]
    return known, path


class JsonRows:
    """Cuts the columns that some `BatchMaker`s want, and any other `columns`, out of lines of JSON.

    `paths` says where a column may be, as tuples of keys, and the first with a value counts. The key `"[0]"`
    is the first object of a list. By default a dotted name is one key, or else nested keys.
    `asked` is for the `columns` of `Messages`.
    """

    objects = staticmethod(json_objects.objects)
    leaves = staticmethod(json_objects.leaves)
    record = staticmethod(json_objects.record)

    def __init__(
        self,
        *makers: BatchMaker,
        columns: Iterable[str] = (),
        asked: Iterable[str] = (),
        paths: Callable[[str], Sequence[Path]] = _literal_or_nested,
    ) -> None:
        plans, columns = [maker._plan for maker in makers], list(columns)
        self._paths = {name: paths(name) for name in columns} | {
            name: [path for spelling in plan.spellings.get(name, (name,)) for path in paths(spelling)]
            for plan in plans
            for name in plan.columns
        }
        every = [path for options in self._paths.values() for path in options]
        objects = {path[:end] for path in every for end in range(1, len(path))}
        self._asked = {
            name: [
                _split_at_text(path, objects)
                for path in dict.fromkeys([*paths(name), *_literal_or_nested(name)])
            ]
            for name in (*asked, *(name for plan in plans for name in plan.asked_columns))
        }
        texts = [path for ways in self._asked.values() for path, _ in ways]
        every += texts
        # These come as Float64, which is faster, where all their values allow it.
        numbers = {name for plan in plans for name in plan.numbers}
        numbers -= {
            name for plan in plans for meaning, name in plan.sources.items() if meaning not in NUMBERS
        }
        numeric = {path for name in numbers for path in self._paths[name]} - set(texts)
        self._numeric, self._resting = numeric, 0
        # A time is as good however its fraction is spelled, unless something else reads that column too.
        times = {plan.sources[one] for plan in plans for one in _TIMES if one in plan.sources} - {*columns}
        times -= {name for plan in plans for one, name in plan.sources.items() if one not in _TIMES}
        times -= {name for plan in plans for name in plan.table or ()}
        self._any_number = numeric | {path for name in times for path in self._paths[name]} - set(texts)
        self._schema = self._types(every, set()) or {"": pl.String}
        self._shape = pl.Struct(self._types(every, numeric) or self._schema)

    def read(self, lines: Lines, parsed: Parsed) -> tuple[Lines, Cells]:
        """The lines that hold one object each, and their cells. Accounts for the others in `parsed`."""
        if lines._encoded and len(lines) > FEW:
            lines, found = self._scan(lines, lines._encoded, parsed)
        else:
            lines, found = self._by_polars(lines, parsed)
        cells, nulls = {}, values.nulls(len(lines))
        for name, paths in self._paths.items():
            cells[name] = values.first_known([found[path] for path in paths if path in found] or [nulls])
        for name, ways in self._asked.items():
            reached = [reach(found[path], rest) for path, rest in ways if path in found]
            cells[text_key(name)] = as_text(values.first_known(reached or [nulls]))
        return lines, cells

    @cached_property
    def _scanner(self) -> JsonScanner:
        from streamdet.parsing._bulk.json_lines import JsonScanner, Spelling

        ways = [way for options in self._asked.values() for way in options]
        spellings = {path: Spelling.LISTS for path, _ in ways}
        for path in (path for options in self._paths.values() for path in options):
            spellings[path] = Spelling.FRACTIONS if path in self._any_number else Spelling.NOTHING_ELSE
        return JsonScanner(spellings)

    def _scan(self, lines: Lines, encoded: LineBytes, parsed: Parsed) -> tuple[Lines, dict[Path, pl.Series]]:
        found, is_plain = self._scanner.read(encoded, self._numeric)
        if is_plain.all():
            return lines, found
        others, theirs = self._by_polars(lines.where(~is_plain), parsed, with_numbers=False)
        at = np.flatnonzero(~is_plain)[np.isin(lines.numbers[~is_plain], others.numbers)]
        for path, column in theirs.items():
            found[path] = found.get(path, values.nulls(len(lines))).scatter(at, column)
        is_plain[at] = True
        return lines.where(is_plain), {path: column.filter(is_plain) for path, column in found.items()}

    def _by_polars(
        self, lines: Lines, parsed: Parsed, *, with_numbers: bool = True
    ) -> tuple[Lines, dict[Path, pl.Series]]:
        lines, frame = _keep_objects(lines, parsed), None
        if self._resting:
            self._resting -= 1
        elif (
            with_numbers and len(lines) > FEW and (frame := self._decode(lines.text)) is None and self._asked
        ):
            self._resting = _REST_BATCHES
        if frame is None and (frame := self._try(lines.text)) is None:
            blocks = [
                self._read_block(lines[start : start + _BLOCK_LINES], parsed)
                for start in range(0, len(lines), _BLOCK_LINES)
            ]
            lines = Lines.join([block for block, _ in blocks])
            frame = pl.concat([part for _, part in blocks], rechunk=True)
        return lines, dict(self._flatten(frame, ()))

    @classmethod
    def _types(cls, paths: Sequence[Path], numeric: set[Path]) -> dict[str, Any]:
        """All but `numeric` is read as text, so that no value can be of the wrong type."""
        children: dict[str, list[Path]] = {}
        for key, *rest in paths:
            children.setdefault(key, []).extend([tuple(rest)] if rest else [])
        types: dict[str, Any] = {}
        for key, below in children.items():
            if inner := cls._types(below, {path[1:] for path in numeric if path[:1] == (key,)}):
                types[key] = pl.List(inner[FIRST]) if FIRST in inner else pl.Struct(inner)
            else:
                types[key] = pl.Float64 if (key,) in numeric else pl.String
        return types

    @classmethod
    def _flatten(cls, frame: pl.DataFrame, parent: Path) -> Iterator[tuple[Path, pl.Series]]:
        for column in frame.get_columns():
            if column.null_count() == len(column):
                continue
            if not column.dtype.is_nested():
                yield (*parent, column.name), column
            elif column.dtype == pl.List:
                yield from cls._flatten(column.list.first().alias(FIRST).to_frame(), (*parent, column.name))
            else:
                yield from cls._flatten(column.struct.unnest(), (*parent, column.name))

    def _decode(self, text: pl.Series) -> pl.DataFrame | None:
        """The faster reader, which gives up at any value of an unexpected shape."""
        parts = [
            pl.first().slice(start, _DECODED_LINES).str.json_decode(self._shape)
            for start in range(0, len(text), _DECODED_LINES)
        ]
        try:
            frame = text.to_frame().select(pl.concat(parts, rechunk=True)).to_series().struct.unnest()
        except pl.exceptions.PolarsError:
            return None
        # It takes two objects with a comma between them for two lines.
        return frame if len(frame) == len(text) else None

    def _try(self, text: pl.Series) -> pl.DataFrame | None:
        if not len(text):
            return pl.DataFrame(schema=self._schema)
        try:
            data = (
                "\n".join(text.to_list()).encode()
                if len(text) <= FEW
                else text.str.join("\n").cast(pl.Binary)[0]
            )
            # What is ignored is a value where an object was expected. Invalid JSON still raises.
            return pl.read_ndjson(data, schema=self._schema, ignore_errors=True)
        except pl.exceptions.PolarsError:
            return None

    def _read_block(self, lines: Lines, parsed: Parsed) -> tuple[Lines, pl.DataFrame]:
        if (frame := self._try(lines.text)) is not None:
            return lines, frame
        loaded = [load(line) for line in lines.text.to_list()]
        valid = np.array([value is not None for value in loaded])
        parsed.rejections += [_rejection(number, line) for _, number, line in lines.each(~valid)]
        lines = lines.where(valid)
        if (frame := self._try(lines.text)) is not None:
            return lines, frame
        # Python's JSON has NaN, Infinity and numbers of any size. Written again, they are null.
        again = [json.dumps(value) for value in loaded if value is not None]
        frame = self._try(pl.Series(again, dtype=pl.String))
        if frame is not None:
            return lines, frame
        frames = [self._try(pl.Series([line])) for line in again]
        valid = np.array([frame is not None for frame in frames])
        parsed.rejections += [_rejection(number, line) for _, number, line in lines.each(~valid)]
        empty = pl.DataFrame(schema=self._schema)
        return lines.where(valid), pl.concat([empty, *(frame for frame in frames if frame is not None)])
