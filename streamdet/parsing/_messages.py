"""Offers a system log's messages to the message parsers. Syslog and the journal end here."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamdet._api.format import Parsed, Roles
from streamdet._api.message import MessageParser
from streamdet._lazy import np
from streamdet.parsing import _values as values
from streamdet.parsing._asked_fields import text_key
from streamdet.parsing._batch_maker import BatchMaker
from streamdet.parsing._batches import add_batch, schema_of
from streamdet.parsing._faults import Faults
from streamdet.parsing._lines import Cells, Lines
from streamdet.parsing._roles import check_roles, find_column
from streamdet.parsing._text_reader import TextReader

Record = Callable[[int], dict[str, Any]]

_log = logging.getLogger("streamdet")

_PLAIN = "syslog"
_HEADER = ("time", "host", "program", "pid", "message")
_WHO = "src, or else host"
_PLAIN_SOURCES = {name: name for name in ("time", "host", "program", "message")}


class _Parser:
    def __init__(self, parser: MessageParser, roles: Roles) -> None:
        self.plugin = parser
        self.faults = Faults("message parser", parser, "such lines are left to the other parsers")
        self.reader = TextReader(parser, roles, self.faults)
        programs = [parser.program] if isinstance(parser.program, str) else parser.program
        self.programs = "|".join(".*".join(map(_literal, one.split("*"))) for one in programs)


class Messages:
    """Makes each message a record of the first `MessageParser` that takes it, or else a plain `syslog` one.

    `names` are the header's columns besides `time`, `host`, `program`, `pid` and `message`.
    """

    def __init__(
        self, roles: Roles, names: Sequence[str] = (), *, timezone: str = "UTC", sparse: bool = False
    ) -> None:
        self._roles, self._timezone, self._sparse = roles, timezone, sparse
        self._header = [*_HEADER, *names]
        parsers = list(_working(roles))
        self._names = list(dict.fromkeys([*self._header, *(n for one in parsers for n in one.reader.names)]))
        self._parsers = [(one, self._maker(one.plugin.kind, one.reader)) for one in parsers]
        self._plain = self._maker(_PLAIN, None)
        makers = [*(maker for _, maker in self._parsers), self._plain]
        # A kind has the same fields in every batch, whichever parsers its lines went to.
        self._schemas: dict[str, dict[str, Any]] = {}
        for maker in makers:
            self._schemas.setdefault(maker._plan.kind, {}).update(schema_of(maker._plan))
        self._used = {*_HEADER, *(name for maker in makers for name in maker.columns)}
        self.columns = list(dict.fromkeys(name for maker in makers for name in maker._plan.asked_columns))
        """The columns that plugins ask for, which a `sparse` header may have."""

    def add(self, parsed: Parsed, lines: Lines, cells: Cells, record: Record) -> None:
        """Accounts for each line in `parsed`. `cells` has the header's columns, and `record` builds one."""
        check_roles(self._roles, self._names)
        cells = {name: column for name, column in cells.items() if name in self._used}
        cells["message"] = cells["message"].fill_null("")
        left = np.ones(len(lines), bool)
        for parser, maker in self._parsers:
            offered = left
            if parser.programs:
                offered = (
                    left
                    & cells["program"].str.contains(f"^(?:{parser.programs})$").fill_null(False).to_numpy()
                )
            if not len(at := np.flatnonzero(offered)):
                continue
            rows = _rows({name: cells[name] for name in _HEADER[1:]}, at)
            taken, found = parser.reader.read(rows.pop("message"), rows, maker.columns)
            if len(at := at[taken]):
                left[at] = False
                header = _rows(cells, at)
                own = _record_of(parser, header, found, record, at)
                self._add(parsed, maker, _some(lines, at), _joined(header, found, parser.plugin.kind), own)
        if len(rest := np.flatnonzero(left)):
            self._add(
                parsed, self._plain, _some(lines, rest), _rows(cells, rest), lambda i: record(int(rest[i]))
            )

    def _maker(self, kind: str, reader: TextReader | None) -> BatchMaker:
        sources = (_PLAIN_SOURCES if kind == _PLAIN else {"time": "time"}) | (
            reader.sources if reader else {}
        )
        if kind == _PLAIN:
            sources.setdefault("entity", _WHO)
        names = [*(reader.names if reader else ()), *self._header]
        # A role may name another parser's column, which is then empty here.
        roles = (self._roles.entity, self._roles.time, self._roles.label)
        for role in (role for role in roles if role and role not in sources and not find_column(role, names)):
            names += filter(None, [find_column(role, self._names)])
        sparse = self._sparse or bool(reader and reader.is_open)
        return BatchMaker(kind, sources, names, self._roles, timezone=self._timezone, sparse=sparse)

    def _add(self, parsed: Parsed, maker: BatchMaker, lines: Lines, cells: Cells, record: Record) -> None:
        plan = maker._plan
        if plan.kind == _PLAIN:
            source = [cells[name] for name in (plan.sources.get("src"), "host") if name in cells]
            cells[_WHO] = values.first_known(source)
        text = None if plan.is_flow else values.verbatim
        add_batch(parsed, plan, lines, cells, record, maker._spelling, text, self._schemas[plan.kind])


def _working(roles: Roles) -> Iterable[_Parser]:
    for parser in roles.requests.messages:
        try:
            yield _Parser(parser, roles)
        except (ValueError, TypeError, AttributeError) as error:
            _log.warning('message parser "%s" is left out: %s', parser.name, error)


def _joined(header: Cells, found: Cells, kind: str) -> Cells:
    """A parser's columns replace the header's. The time, and a plain record's host, fall back on it."""
    shared = found.keys() & (_PLAIN_SOURCES.keys() if kind == _PLAIN else {"time"})
    replaced = set(map(text_key, found))
    kept = {name: column for name, column in header.items() if name not in replaced}
    return kept | found | {name: values.first_known([found[name], header[name]]) for name in shared}


def _record_of(parser: _Parser, header: Cells, found: Cells, plain: Record, at: np.ndarray) -> Record:
    def record(index: int) -> dict[str, Any]:
        usual = plain(int(at[index]))
        try:
            columns = parser.reader.columns_at(found, index)
            return parser.plugin.record(header["message"][index], columns, usual)
        except Exception as error:
            parser.faults(error)
            return usual

    return record


def _rows(cells: Cells, at: np.ndarray) -> Cells:
    return {name: column if len(at) == len(column) else column[at] for name, column in cells.items()}


def _some(lines: Lines, at: np.ndarray) -> Lines:
    return lines if len(at) == len(lines) else Lines(lines.text[at], lines.numbers[at])


def _literal(text: str) -> str:
    return re.sub(r"\W", lambda char: rf"\x{{{ord(char[0]):x}}}", text)
