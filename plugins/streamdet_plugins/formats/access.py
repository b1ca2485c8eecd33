"""The access logs of nginx, Apache and the servers that copy their layout."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import pydantic

import streamdet
from streamdet.parsing import (
    BatchMaker,
    Lines,
    ZoneOptions,
    check_roles,
    extract,
    map_cells,
    pl,
    read_time,
    read_value,
    unescape,
)
from streamdet_plugins.formats.access_layout import STOCK, STOCK_TAIL, compile_layout
from streamdet_plugins.formats.common import GLANCE_CHARS, Cells

STOCK_NAMES = [
    name for part in (STOCK, STOCK_TAIL) for name in re.compile(part).groupindex if name != "relays"
]
SOURCES = {
    **{name: name for name in ("time", "method", "path", "status")},
    **{
        "src": "remote_addr",
        "name": "host",
        "user": "remote_user",
        "agent": "user_agent",
        "bytes_in": "size",
    },
}
_REQUEST_LINE = re.compile(r"(?:GET|POST|HEAD) /[^ ]* HTTP/[0-9]")
_REQUEST = r"^(?P<method>[A-Z][A-Z_-]{0,23}) (?P<path>[^ ]+)(?: HTTP/[0-9.]+)?$"
_FIRST_HOP = "the first of forwarded_for"
_ADVICE = "give the server's log_format or LogFormat with --set formats.access.log_format=..."


class AccessOptions(ZoneOptions):
    log_format: str | None = None
    """nginx's log_format or Apache's LogFormat, if it does not begin like the stock ones."""

    @pydantic.field_validator("log_format")
    @classmethod
    def _compiles(cls, log_format: str | None) -> str | None:
        if log_format is not None:
            compile_layout(log_format)
        return log_format


class Access(streamdet.Format):
    """Web servers' access logs: common, combined and their variations, or a layout that is given."""

    name = "access"
    Options = AccessOptions

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        custom = self.options.log_format
        self._pattern, names = compile_layout(custom) if custom else (STOCK, STOCK_NAMES)
        self._names = list(dict.fromkeys(names + ["method", "path"] * ("request" in names)))
        sources = {meaning: name for meaning, name in SOURCES.items() if name in self._names}
        # Where this field is filled, the source is a header's word.
        sources["relays"] = "relays" if not custom or "remote_addr" in names else "forwarded_for"
        self._maker = BatchMaker(
            "access",
            {"src": _FIRST_HOP} | sources,
            self._names,
            self.roles,
            timezone=self.options.timezone,
        )

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        starts = [line[:GLANCE_CHARS] for line in lines]
        if sum(bool(re.match(STOCK, start)) for start in starts) * 2 >= len(lines):
            return 0.95
        return 0.05 if any(map(_REQUEST_LINE.search, starts)) else 0.0

    def claims(self, lines: list[str]) -> bool:
        return bool(self.options.log_format) and bool(pl.Series(lines).str.contains(self._pattern).any())

    def parse(self, text: str, first_line: int) -> streamdet.Parsed:
        check_roles(self.roles, self._names)
        parsed, lines = streamdet.Parsed(), Lines.split(text, first_line)
        cells, rest = extract(lines.text, self._pattern)
        fits = rest.is_not_null().to_numpy()
        lines.where(~fits).refuse(parsed, "wrong_layout", f"not a line of this access log; {_ADVICE}")
        lines, cells = lines.keep(fits, cells)
        if not self.options.log_format:
            cells |= extract(rest.drop_nulls(), STOCK_TAIL)[0]
        if "request" in cells:
            cells = split_requests(cells["request"]) | cells
        if "remote_addr" not in cells:
            cells[_FIRST_HOP] = cells["forwarded_for"].str.replace(",.*", "")
        self._maker.add(parsed, lines, cells, partial(self._record, lines, cells), texts)
        return parsed

    def _record(self, lines: Lines, cells: Cells, index: int) -> dict[str, Any]:
        row = {name: cells[name][index] for name in self._names}
        return request_record(row, self.options.timezone) | {"line": lines.text[index]}


def split_requests(requests: pl.Series) -> Cells:
    """The method and path of each request line. Both are null for one that does not split."""
    return requests.str.extract_groups(_REQUEST).struct.unnest().to_dict()


def request_record(row: dict[str, str | None], timezone: str) -> dict[str, Any]:
    record: dict[str, Any] = {name: cell and _text(cell) for name, cell in row.items()}
    for name in record.keys() & {"status", "size"}:
        record[name] = read_value(record[name] or ("0" if name == "size" else ""))
    if "time" in record:
        record["time"] = read_time(row["time"], timezone)
    return record


def texts(cells: pl.Series) -> pl.Series:
    """Without the server's escapes, and null for `-`."""
    return map_cells(cells.replace("-", None), _text, cells.str.contains("\\", literal=True))


def _text(cell: str) -> str | None:
    return None if cell == "-" else unescape(cell, also='"')
