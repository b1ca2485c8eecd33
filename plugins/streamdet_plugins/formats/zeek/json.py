"""Zeek's JSON logs."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass
from typing import Any

import streamdet
from streamdet.parsing import (
    BatchMaker,
    JsonRows,
    Lines,
    SampledFormat,
    check_roles,
    read_time,
)
from streamdet_plugins.formats.zeek import logs as zeek_logs

_log = logging.getLogger(__name__)

_NO_LOG = ""
_MAX_LOGS = 64
_MAX_COLUMNS = 256
_ID_KEYS = {f"id_{end}": f"id.{end}" for end in ("orig_h", "orig_p", "resp_h", "resp_p")}
_TYPES = {bool: "bool", int: "count", float: "double", list: "vector[string]"}
_MARKS = {"id.orig_h", "_path", "@stream", "fuid", "uids", "certificate.serial"}
_PATH_KEY = r'"(?:_path|@stream)"[ \t]*:[ \t]*"([A-Za-z0-9_.-]{1,40})"'


def _record(line: str) -> dict[str, Any]:
    """With the names and the kind of time that Zeek writes by default."""
    record = {_ID_KEYS.get(key, key): value for key, value in JsonRows.record(line).items()}
    if (seconds := read_time(str(record.get("ts")))) is not None:
        record["ts"] = seconds
    return record


def _types(record: dict[str, Any]) -> dict[str, str]:
    found = {".".join(path): _TYPES.get(type(value), "string") for path, value in JsonRows.leaves(record)}
    return {_ID_KEYS.get(name, name): type_ for name, type_ in list(found.items())[:_MAX_COLUMNS]}


def _is_zeek_s(record: dict[str, Any]) -> bool:
    keys = _types(record).keys()
    if keys == {"ts", "host"}:  # all that known_hosts has
        return True
    return not _MARKS.isdisjoint(keys) or any(marks <= keys for marks in zeek_logs.WITHOUT_CONNECTION)


def _paths(name: str) -> list[tuple[str, ...]]:
    return list(dict.fromkeys([(name,), (name.replace(".", "_"),), tuple(name.split("."))]))


@dataclass(frozen=True)
class _Log:
    types: dict[str, str]
    maker: BatchMaker
    rows: JsonRows


class ZeekJson(SampledFormat):
    """Zeek's JSON logs, one or several to a stream."""

    name = "zeek-json"

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._logs: dict[str, _Log] = {}
        self._sampled: dict[str, str] = {}
        # A quote inside a JSON string is escaped, so these can only match keys.
        self._telltales = {
            log: rf'"(?:{"|".join(map(re.escape, keys))})"[ \t]*:'
            for log, keys in zeek_logs.telltales(self.roles).items()
        }
        if "smb_files" in self._telltales:
            self._telltales["smb_files"] += r'|"action"[ \t]*:[ \t]*"SMB::'

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        return float(any("ts" in value and _is_zeek_s(value) for value in JsonRows.objects(lines)))

    def is_evident(self, first: list[str]) -> bool:
        return self.has_roles(self._names(first))

    def prepare(self, sample: list[str]) -> None:
        check_roles(self.roles, self._names(sample))
        for value in JsonRows.objects(sample):
            self._sampled |= _types(value)

    def read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        for name, part in self._route(lines):
            log = self._logs.get(name) or self._open(name, part)
            valid, cells = (log.rows if log else JsonRows()).read(part, parsed)
            if log:
                log.maker.add(parsed, valid, cells, valid.reader(_record))
            else:
                parsed.rejections += valid.rejected("unknown_log", "no Zeek log that this stream can hold")

    def state(self) -> dict[str, Any]:
        logs = [[name, list(map(list, log.types.items()))] for name, log in self._logs.items()]
        return super().state() | {"logs": logs}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        for name, types in state["logs"]:
            self._plan(name, dict(types))

    def _names(self, sample: list[str]) -> list[str]:
        """Unset fields are left out of a record, so the usual ones count as present."""
        names: dict[str, str] = {}
        for value in JsonRows.objects(sample):
            for log, keys in zeek_logs.TELLTALES.items():
                if not value.keys().isdisjoint(keys):
                    names |= zeek_logs.KNOWN.get(log, {})
            names |= _types(value)
        return list(names)

    def _route(self, lines: Lines) -> list[tuple[str, Lines]]:
        """Each log's lines, in the order in which the logs first appear."""
        is_conn = lines.matching(r'"conn_state"[ \t]*:')
        parts = [("conn", lines.where(is_conn))]
        rest = lines.where(~is_conn) if not is_conn.all() else lines[:0]
        if len(rest) and (named := rest.matching(_PATH_KEY)).any():
            part, rest = rest.where(named), rest.where(~named)
            logs = part.text.str.extract(_PATH_KEY)
            parts += [(log, part.where((logs == log).to_numpy())) for log in logs.unique()]
        for log, keys in self._telltales.items():
            if len(rest) and (told := rest.matching(keys)).any():
                parts.append((log, rest.where(told)))
                rest = rest.where(~told)
        timed = rest.matching(r'"ts"[ \t]*:')
        parts += [(zeek_logs.OTHER, rest.where(timed)), (_NO_LOG, rest.where(~timed))]
        by_log: dict[str, list[Lines]] = {}
        for log, part in parts:
            if len(part):
                by_log.setdefault(log, []).append(part)
        merged = [(log, Lines.join(found).in_order()) for log, found in by_log.items()]
        return sorted(merged, key=lambda entry: entry[1].numbers[0])

    def _open(self, name: str, lines: Lines) -> _Log | None:
        """Plans a log from its usual columns or, failing those, from its first record."""
        if name in zeek_logs.KNOWN:
            # The sample's other keys are there for a role to name; as containers they stay out of the table.
            others = {key: "vector[string]" for key in self._sampled if key not in zeek_logs.KNOWN[name]}
            types = zeek_logs.KNOWN[name] | others
        else:
            first = next((value for line in lines.text for value in JsonRows.objects([line])), None)
            if first is None or name == _NO_LOG or len(self._logs) >= _MAX_LOGS:
                return None
            if (fields := sum(1 for _ in JsonRows.leaves(first))) > _MAX_COLUMNS:
                _log.warning(
                    "Zeek's %s log has %d fields: the limit is %d columns, so the later ones are not used",
                    *(name, fields, _MAX_COLUMNS),
                )
            types = _types(first) | {"ts": "time"}
            types |= {key: zeek_logs.CONN[key] for key in _ID_KEYS.values() if key in types}
        return self._plan(name, types)

    def _plan(self, name: str, types: dict[str, str]) -> _Log:
        maker = zeek_logs.maker_for(name, types, self.roles, sparse=True)
        self._logs[name] = _Log(types, maker, JsonRows(maker, paths=_paths))
        return self._logs[name]
