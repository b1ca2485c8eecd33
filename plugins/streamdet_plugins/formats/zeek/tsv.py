"""Zeek's tab-separated logs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import streamdet
from streamdet.parsing import (
    BatchMaker,
    Lines,
    check_roles,
    map_cells,
    np,
    pl,
    read_value,
    unescape,
)
from streamdet_plugins.formats.zeek import logs as zeek_logs

_CONN_ROW = re.compile(
    r"\d+\.\d{6}\tC\w+\t[0-9a-f.:]+\t\d+\t[0-9a-f.:]+\t\d+\t(?:tcp|udp|icmp|unknown_transport)\t"
)
_LABEL_GAP = "   "
_MAX_COLUMNS = 4096
_FEW = 16
_TRUTH = {"T": "true", "F": "false"}
_FRACTIONS = ("time", "interval", "double")
_MARKERS = {
    "#set_separator": "set_separator",
    "#empty_field": "empty",
    "#unset_field": "unset",
    "#path": "log",
}


@dataclass(frozen=True)
class _Header:
    """The directives in force."""

    separator: str = "\t"
    set_separator: str = ","
    empty: str = "(empty)"
    unset: str = "-"
    log: str = ""
    names: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    spaced: bool = False
    """IoT-23 joins its label columns on with three spaces."""

    def after(self, directive: str) -> _Header:
        if directive.startswith("#separator "):
            written = directive.removeprefix("#separator ").strip(" ")
            return _Header(separator=unescape(written.replace("\\t", "\t")) or "\t")
        key, _, value = directive.partition(self.separator)
        if key in _MARKERS and value:
            change: dict[str, Any] = {_MARKERS[key]: value.strip()}
            return replace(self, **change)
        words = tuple(value.strip().replace(_LABEL_GAP, self.separator).split(self.separator)[:_MAX_COLUMNS])
        if key == "#fields":
            return replace(self, names=words, types=(), spaced=_LABEL_GAP in value.strip())
        return replace(self, types=words) if key == "#types" else self

    @cached_property
    def schema(self) -> dict[str, str]:
        usual = zeek_logs.KNOWN.get(self.log_name(), zeek_logs.CONN)
        declared = dict(zip(self.names, self.types, strict=False))
        return {name: declared.get(name) or usual.get(name, "string") for name in self.names}

    def log_name(self, telltales: Mapping[str, tuple[str, ...]] = zeek_logs.TELLTALES) -> str:
        told = (log for log, keys in telltales.items() if not set(keys).isdisjoint(self.names))
        # Filters and packages write conn's columns under other paths, such as conn_long.
        return "conn" if "conn_state" in self.names else self.log or next(told, zeek_logs.OTHER)

    def split_labels(self, lines: Lines) -> Lines:
        if not self.spaced:
            return lines
        return Lines(lines.text.str.replace_all(_LABEL_GAP, self.separator, literal=True), lines.numbers)

    def text(self, cells: pl.Series, *, has_escapes: bool) -> pl.Series:
        """A column of strings, without markers and escapes."""
        if len(cells) <= _FEW:
            return map_cells(cells, self._string)
        marked = cells == self.empty
        if has_escapes:
            marked |= cells.str.contains("\\", literal=True)
        is_unset = (cells == self.unset).fill_null(False)
        cells = map_cells(cells, self._string, marked)
        return cells.set(is_unset, None) if is_unset.any() else cells

    def as_in_json(self, cells: pl.Series, type_: str) -> pl.Series:
        """Truth, fractions and sets, spelled as they are when Zeek writes JSON."""
        item = type_.partition("[")[2].rstrip("]") or type_
        if item != type_ and self.set_separator != ",":
            cells = cells.str.replace_all(self.set_separator, ",", literal=True)
        if item == "bool":
            return map_cells(cells, lambda cell: ",".join(_TRUTH.get(one, one) for one in cell.split(",")))
        if item in _FRACTIONS:
            return cells.str.replace_all(r"(?:(\.[0-9]*[1-9])|\.)0*(,|$)", "${1}${2}")
        return cells

    def record(self, line: str) -> dict[str, Any]:
        cells = zip(self.names, line.split(self.separator), strict=True)
        return {name: self._value(cell, self.schema[name]) for name, cell in cells}

    def _string(self, cell: str) -> str | None:
        return None if cell == self.unset else "" if cell == self.empty else unescape(cell)

    def _value(self, cell: str, type_: str) -> Any:
        if cell == self.unset:
            return None
        if type_.endswith("]"):
            items = [] if cell == self.empty else cell.split(self.set_separator)
            return [self._value(item, type_.partition("[")[2].rstrip("]")) for item in items]
        if type_ == "bool":
            return {"t": True, "true": True, "f": False, "false": False}.get(cell.lower())
        if type_ in ("count", "int", "port"):
            return read_value(cell)
        if type_ in _FRACTIONS and not isinstance(number := read_value(cell), str):
            return None if number is None else float(number)
        return self._string(cell)


def _stock_conn_header(row: str) -> _Header | None:
    """For `tail -f conn.log`, which brings no header."""
    names = list(zeek_logs.CONN)
    width = row.count("\t") + 1
    if not _CONN_ROW.match(row) or width not in (len(names) - 1, len(names)):
        return None
    return _Header(names=tuple(names[:width]))


class ZeekTsv(streamdet.Format):
    """Zeek's tab-separated logs: conn, dns, http, ssl and those of any `Kind`, and the rest only counted."""

    name = "zeek"

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._header = _Header()
        self._maker: BatchMaker | None = None
        self._roles_checked = False

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        if any(line.startswith(("#separator ", "#fields\t")) for line in lines):
            return 1.0
        return 0.95 if any(map(_stock_conn_header, lines)) else 0.0

    def parse(self, text: str, first_line: int) -> streamdet.Parsed:
        parsed = streamdet.Parsed()
        lines = Lines.split(text, first_line)
        start, has_escapes = 0, "\\" in text
        for index, _, directive in lines.each(lines.matching("^#")) if "#" in text else ():
            self._read_rows(lines[start:index], parsed, has_escapes=has_escapes)
            header = self._header.after(directive)
            if header != self._header:
                self._header, self._maker = header, None
            parsed.skipped += 1
            start = index + 1
        self._read_rows(lines[start:] if start else lines, parsed, has_escapes=has_escapes)
        return parsed

    def state(self) -> dict[str, Any]:
        return {"header": asdict(self._header), "roles_checked": self._roles_checked, "roles": self._named()}

    def restore(self, state: dict[str, Any]) -> None:
        header = state["header"]
        self._header = _Header(**header | {key: tuple(header[key]) for key in ("names", "types")})
        self._roles_checked = state["roles_checked"] and state.get("roles", self._named()) == self._named()

    def _named(self) -> list[str | None]:
        return [self.roles.entity, self.roles.time, self.roles.label, *self.roles.ignore]

    def _read_rows(self, lines: Lines, parsed: streamdet.Parsed, *, has_escapes: bool) -> None:
        if len(lines) and not self._header.names:
            lines = self._await_header(lines, parsed)
        if not len(lines):
            return
        header = self._header
        maker = self._maker = self._maker or self._new_maker()
        lines = header.split_labels(lines)
        places = {name: at for at, name in reversed(list(enumerate(header.names)))}
        wanted = {name: places[name] for name in maker.columns if name in places}
        numbers = maker.number_columns if header.unset == "-" else ()
        cells, fits = lines.fitting_cells(header.separator, len(header.names), wanted, numbers)
        for _, number, line in lines.each(~fits):
            found = line.count(header.separator) + 1
            if found > len(header.names) == _MAX_COLUMNS:
                why = "too_many_columns", f"{found:,} columns, and the limit is {_MAX_COLUMNS:,}"
            else:
                why = "wrong_width", f"{found} columns, not {len(header.names)}"
            self._refuse(parsed, number, line, *why)
        if not len(lines := lines.where(fits)):
            return
        for name, type_ in self._as_text.items():
            cells[name] = header.as_in_json(cells[name], type_)
        if header.unset != "-":
            cells = {name: column.set(column == header.unset, None) for name, column in cells.items()}
        maker.add(
            parsed, lines, cells, lines.reader(header.record), partial(header.text, has_escapes=has_escapes)
        )

    def _await_header(self, lines: Lines, parsed: streamdet.Parsed) -> Lines:
        """Rejects lines up to the first that is a stock conn row, and returns the rest."""
        for index, number, line in lines.each(np.ones(len(lines), dtype=bool)):
            if header := _stock_conn_header(line):
                self._header = header
                return lines[index:]
            self._refuse(parsed, number, line, "no_header", "no #fields line came before it")
        return lines[:0]

    @staticmethod
    def _refuse(parsed: streamdet.Parsed, number: int, line: str, reason: str, detail: str) -> None:
        if line.strip():
            parsed.rejections.append(streamdet.Rejection(number, reason, detail))
        else:
            parsed.skipped += 1

    def _new_maker(self) -> BatchMaker:
        # A later header may be another log's, which need not have the columns that were named.
        if not self._roles_checked:
            check_roles(self.roles, self._header.names)
            self._roles_checked = True
        header = self._header
        maker = zeek_logs.maker_for(
            header.log_name(zeek_logs.telltales(self.roles)), header.schema, self.roles
        )
        self._as_text = {name: type_ for name, type_ in header.schema.items() if name in maker.text_columns}
        return maker
