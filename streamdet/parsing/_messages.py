"""Offers a system log's messages to the message parsers. Syslog and the journal end here."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

from streamdet._api.format import Parsed, Roles
from streamdet._api.message import MessageParser
from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._asked_fields import text_key
from streamdet.parsing._batch_maker import BatchMaker
from streamdet.parsing._batches import add_batch, schema_of
from streamdet.parsing._faults import Faults
from streamdet.parsing._lines import Cells, Lines
from streamdet.parsing._roles import check_roles, find_column
from streamdet.parsing._text_reader import TextReader
from streamdet.parsing._times import read_time

Record = Callable[[int], dict[str, Any]]

_log = logging.getLogger("streamdet")

_PLAIN = "syslog"
# These keep the header's fields, and are about the host that logged them unless they name a source.
_OF_HOST = (_PLAIN, "login")
_HEADER = ("time", "host", "program", "pid", "message")
_WHO = "src, or else host"
_PLAIN_SOURCES = {name: name for name in ("time", "host", "program", "message")}


class _Parser:
    def __init__(self, parser: MessageParser, roles: Roles) -> None:
        self.plugin = parser
        self.faults = Faults("message parser", parser, "such lines are left to the other parsers")
        self.reader = TextReader(parser, roles, self.faults)
        self._programs = [parser.program] if isinstance(parser.program, str) else list(parser.program)

    def offered(self, programs: pl.Series, distinct: Callable[[], list[str]]) -> np.ndarray | bool:
        """Which messages are its programs'. Most parsers have none in a batch, and then cost no query."""
        if not self._programs:
            return True
        own = [name for name in distinct() if any(fnmatchcase(name, one) for one in self._programs)]
        return programs.is_in(own).fill_null(False).to_numpy() if own else False


@dataclass(frozen=True)
class _Taken:
    """The messages that one parser took, by their places among the lines."""

    parser: _Parser
    at: np.ndarray
    cells: Cells
    timezone: str

    def record(self, index: int, messages: pl.Series, plain: Record) -> dict[str, Any]:
        place = int(self.at[index])
        try:
            columns = self.parser.reader.columns_at(self.cells, index)
            header = plain(place)
            if (time := read_time(columns.get("time"), self.timezone)) is not None:
                header = header | {"time": time}
            return self.parser.plugin.record(messages[place], columns, header)
        except Exception as error:
            self.parser.faults(error)
            return plain(place)


class Messages:
    """Makes each message a record of the first `MessageParser` that takes it, or else a plain `syslog` one.

    `names` are the header's columns besides `time`, `host`, `program`, `pid` and `message`.
    """

    def __init__(
        self, roles: Roles, names: Sequence[str] = (), *, timezone: str = "UTC", sparse: bool = False
    ) -> None:
        self._roles, self._timezone, self._sparse = roles, timezone, sparse
        self._roles_checked = False
        self._header = [*_HEADER, *names]
        parsers = list(_working(roles))
        self._names = list(dict.fromkeys([*self._header, *(n for one in parsers for n in one.reader.names)]))
        # Each of these kinds is one batch, whichever parsers took its messages.
        self._of_host = {kind: self._maker_of_host(kind, parsers) for kind in _OF_HOST}
        self._makers = {
            one: self._of_host.get(one.plugin.kind)
            or self._maker(one.plugin.kind, {"time": "time"} | one.reader.sources, [one.reader])
            for one in parsers
        }
        self._schemas: dict[str, dict[str, Any]] = {}
        makers = [*self._makers.values(), self._of_host[_PLAIN]]
        self._used = {*_HEADER, *(name for maker in makers for name in maker.columns)}
        self.columns = list(dict.fromkeys(name for maker in makers for name in maker._plan.asked_columns))
        """The columns that plugins ask for, which a `sparse` header may have."""

    def add(self, parsed: Parsed, lines: Lines, cells: Cells, record: Record) -> None:
        """Accounts for each line in `parsed`. `cells` has the header's columns, and `record` builds one."""
        if not self._roles_checked:
            check_roles(self._roles, self._names)
            self._roles_checked = True
        cells = {name: column for name, column in cells.items() if name in self._used}
        cells["message"] = cells["message"].fill_null("")
        kinds = np.zeros(len(lines), np.int8)  # places in _OF_HOST
        parts: dict[str, list[_Taken]] = {kind: [] for kind in _OF_HOST}
        for taken in self._offer(cells):
            if (kind := taken.parser.plugin.kind) in parts:
                parts[kind].append(taken)
                kinds[taken.at] = _OF_HOST.index(kind)
                continue
            kinds[taken.at], maker = -1, self._makers[taken.parser]
            own = partial(taken.record, messages=cells["message"], plain=record)
            self._add(parsed, maker, lines, taken.at, _joined(_rows(cells, taken.at), taken.cells), own)
        for place, (kind, maker) in enumerate(self._of_host.items()):
            if len(at := np.flatnonzero(kinds == place)):
                own = partial(_plain_record, parts[kind], at, cells["message"], record)
                self._add(parsed, maker, lines, at, _merged(maker, _rows(cells, at), at, parts[kind]), own)

    def _offer(self, cells: Cells) -> Iterator[_Taken]:
        left = np.ones(len(cells["message"]), bool)
        distinct = cache(lambda: cells["program"].drop_nulls().unique().to_list())
        header = {name: cells[name] for name in ("time", "host", "program", "pid")}
        for parser, maker in self._makers.items():
            if len(offered := np.flatnonzero(left & parser.offered(cells["program"], distinct))):
                at, found = parser.reader.read(cells["message"], header, maker.columns, offered)
                if len(at):
                    left[at] = False
                    yield _Taken(parser, at, found, self._timezone)

    def _maker_of_host(self, kind: str, parsers: Sequence[_Parser]) -> BatchMaker:
        readers = [one.reader for one in parsers if one.plugin.kind == kind]
        own = {name: name for reader in readers for name in reader.sources}
        return self._maker(kind, _PLAIN_SOURCES | own | {"entity": _WHO}, readers)

    def _maker(self, kind: str, sources: Mapping[str, str], readers: Sequence[TextReader]) -> BatchMaker:
        names = [*(name for reader in readers for name in reader.names), *self._header]
        # A role may name another parser's column, which is then empty here.
        roles = (self._roles.entity, self._roles.time, self._roles.label)
        for role in (role for role in roles if role and role not in sources and not find_column(role, names)):
            names += filter(None, [find_column(role, self._names)])
        sparse = self._sparse or any(reader.is_open for reader in readers)
        return BatchMaker(kind, sources, names, self._roles, timezone=self._timezone, sparse=sparse)

    def _add(
        self, parsed: Parsed, maker: BatchMaker, lines: Lines, at: np.ndarray, cells: Cells, record: Record
    ) -> None:
        plan = maker._plan
        lines = lines if len(at) == len(lines) else Lines(lines.text[at], lines.numbers[at])
        text = None if plan.is_flow else values.verbatim
        add_batch(parsed, plan, lines, cells, record, maker._spelling, text, self._schema(plan.kind))

    def _schema(self, kind: str) -> dict[str, Any]:
        """A kind has the same fields in every batch, whichever of its parsers took the lines."""
        if kind not in self._schemas:
            plans = [one._plan for one in dict.fromkeys(self._makers.values()) if one._plan.kind == kind]
            schemas = map(schema_of, plans if len(plans) > 1 else ())
            self._schemas[kind] = {name: type_ for schema in schemas for name, type_ in schema.items()}
        return self._schemas[kind]


def _working(roles: Roles) -> Iterable[_Parser]:
    for parser in roles.requests.messages:
        try:
            yield _Parser(parser, roles)
        except (ValueError, TypeError, AttributeError) as error:
            _log.warning('message parser "%s" is left out: %s', parser.name, error)


def _joined(header: Cells, found: Cells) -> Cells:
    """A parser's columns replace the header's, but its time falls back on the header's."""
    replaced = set(map(text_key, found))
    cells = {name: column for name, column in header.items() if name not in replaced} | found
    if "time" in found:
        cells["time"] = values.first_known([found["time"], header["time"]])
    return cells


def _merged(maker: BatchMaker, cells: Cells, at: np.ndarray, parts: Sequence[_Taken]) -> Cells:
    """The header's cells for the lines `at`, under what each parser found in its share of them."""
    for taken in parts:
        sources, places = taken.parser.reader.sources, np.searchsorted(at, taken.at)
        for name in (*maker.columns, "entity"):
            if (found := taken.cells.get(sources.get(name, name))) is not None:
                found = values.nulls(len(at)).scatter(places, found)
                cells[name] = values.first_known([found, cells[name]]) if name in cells else found
    cells[_WHO] = values.first_known([cells[name] for name in ("entity", "src", "host") if name in cells])
    return cells


def _plain_record(
    parts: Sequence[_Taken], at: np.ndarray, messages: pl.Series, plain: Record, index: int
) -> dict[str, Any]:
    for taken in parts:
        own = int(np.searchsorted(taken.at, at[index]))
        if own < len(taken.at) and taken.at[own] == at[index]:
            return taken.record(own, messages, plain)
    return plain(int(at[index]))


def _rows(cells: Cells, at: np.ndarray) -> Cells:
    return {name: column if len(at) == len(column) else column[at] for name, column in cells.items()}
