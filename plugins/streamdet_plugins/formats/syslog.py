"""Syslog: RFC 3164 and 5424 as they come over the wire, and the files that syslog daemons write."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import streamdet
from streamdet.parsing import (
    MONTHS,
    Lines,
    Messages,
    ZoneOptions,
    extract,
    np,
    pl,
    read_time,
    read_value,
)
from streamdet_plugins.formats import own_logs
from streamdet_plugins.formats.common import GLANCE_CHARS, GREP_PREFIX, Cells
from streamdet_plugins.formats.syslog_years import Years
from streamdet_plugins.formats.system_log import SystemLog
from streamdet_plugins.messages import packets

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?"
_MONTH = "|".join(f"[{word[0].upper()}{word[0]}]{word[1:]}" for word in MONTHS)
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_PRIORITY = r"<(?P<priority>[0-9]{1,3})>"
_RFC_5424 = (
    rf"^{_PRIORITY}1 (?P<time>[^ ]+) (?P<host>[^ ]+) (?P<program>[^ ]+) (?P<pid>[^ ]+) (?P<msgid>[^ ]+) "
    r'(?P<structured_data>-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+)(?: +\x{feff}?|$)'
)
# Cisco counts its lines, and OpenWrt and `dmesg -T` add the weekday and the year.
# The full time and the epoch are journalctl's `short-full` and `short-unix`.
# BIND begins with the day, and Unbound with an epoch in brackets.
_STAMP = (
    rf"^{GREP_PREFIX}(?:{_PRIORITY} ?(?:[0-9]+: [*.]?)?)?"
    rf"(?:\[?(?:[A-Z][a-z]{{2}} )?(?P<day>(?:{_MONTH})\.? +[0-9]{{1,2}})"
    rf"(?: (?P<year>[0-9]{{4}}))? (?P<clock>{_CLOCK})(?: (?P<late_year>20[0-9]{{2}}))?[:\]]? +"
    rf"|(?:[A-Z][a-z]{{2}} (?P<full_time>{_DATE} {_CLOCK} (?:[A-Z]{{3,5}}|[+-][0-9]{{2,4}}))"
    rf"|(?P<time>{_DATE}[T ]{_CLOCK}(?:Z|[+-][0-9:]{{4,5}})?|[0-9]{{10}}\.[0-9]{{6}}"
    rf"|[0-9]{{2}}-[A-Z][a-z]{{2}}-[0-9]{{4}} {_CLOCK}|\[[0-9]{{10}}\])):? +)?"
)
_FACILITY = (
    r"<?(?:kern|user|mail|daemon|auth|authpriv|syslog|cron|local[0-7])"
    r"\.(?:emerg|alert|crit|err|warn|notice|info|debug)>? "
)
# A local sender leaves out the host, and BusyBox and FreeBSD add the facility.
_SENDER = (
    rf"^(?:{_FACILITY})?(?:(?P<host>[A-Za-z0-9_:][A-Za-z0-9_.:-]*[A-Za-z0-9]|[A-Za-z0-9]) +(?:{_FACILITY})?)?"
    r"(?:(?P<program>[^ :\[]{1,64})(?:\[(?P<pid>[0-9]+)\])?:(?: |$))?"
)
_COLUMNS = ("time", "priority", "host", "program", "pid", "msgid", "structured_data", "message")
# journalctl's notes, and its indented continuations.
_FURNITURE = r"^(?:-- .* --$|[ \t])"
# Colours, as journalctl and grep leave them.
_DECORATION = r"\x1b\[[0-9;]*[mK]"
_ELEMENT = re.compile(r'\[([^ \]"]*+)((?:[^\]"]|"(?:[^"\\]|\\.)*+")*+)\]')
_PARAMETER = re.compile(r' ([^ ="]++)="((?:[^"\\]|\\.)*+)"')


class SyslogOptions(ZoneOptions):
    reference_time: datetime | None = None
    """Dates without a year begin in the twelve months up to this time. By default, now."""


class Syslog(SystemLog):
    """System logs. Their messages go to the message parsers."""

    name = "syslog"
    Options = SyslogOptions

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._years = Years(self.options.reference_time and self.options.reference_time.date())
        self.messages = Messages(self.roles, _COLUMNS, timezone=self.options.timezone)

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        sureness = sum(_sureness(re.sub(_DECORATION, "", line[:GLANCE_CHARS])) for line in lines) / len(lines)
        return 0.9 if sureness > 0.5 else sureness

    def headers(self, lines: Lines, parsed: streamdet.Parsed) -> tuple[Lines, Cells]:
        lines = Lines(lines.text.str.replace_all(_DECORATION, "").str.strip_chars_end(" \0"), lines.numbers)
        cells, fits = self._read_3164(lines.text)
        if lines.matching(r"^<[0-9]{1,3}>1 ").any():
            found, message = extract(lines.text, _RFC_5424)
            found = {name: column.replace("-", None) for name, column in found.items()} | {"message": message}
            modern = message.is_not_null()
            cells = {name: found[name].zip_with(modern, column) for name, column in cells.items()}
        if not fits.all():
            others = lines.where(~fits)
            furniture = others.matching(_FURNITURE)
            parsed.skipped += int(furniture.sum())
            others.where(~furniture).refuse(parsed, "not_syslog", "it begins with no priority and no time")
        return lines.keep(fits, cells)

    def reader(self, lines: Lines, cells: Cells) -> Callable[[int], dict[str, Any]]:
        return partial(self._record, cells)

    def state(self) -> dict[str, Any]:
        return super().state() | self._years.state()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._years.restore(state)

    def _read_3164(self, lines: pl.Series) -> tuple[Cells, np.ndarray]:
        stamp, rest = extract(lines, _STAMP)
        stamp["time"] = stamp["time"].str.strip_chars("[]").fill_null(stamp["full_time"])
        if len(at := stamp["day"].is_not_null().arg_true()):
            years = stamp["year"].zip_with(stamp["year"].is_not_null(), stamp["late_year"])
            dates = self._years.dates(stamp["day"].gather(at), years.gather(at))
            stamp["time"] = stamp["time"].clone().scatter(at, dates + " " + stamp["clock"].gather(at))
        programs = own_logs.programs(rest)
        sender, message = extract(
            rest if programs is None else rest.set(programs.is_not_null(), None), _SENDER
        )
        timed = stamp["time"].is_not_null()
        fits = timed | stamp["priority"].is_not_null()
        if not timed.all():
            # Without a time there is no header, so a first word is no host. `dmesg` prints such lines.
            untagged = ~timed & sender["program"].is_null()
            sender["host"], message = sender["host"].set(untagged, None), rest.zip_with(untagged, message)
            fits = fits | lines.str.contains(packets.MARK)
        if programs is not None:
            sender["program"], message = programs.fill_null(sender["program"]), message.fill_null(rest)
            fits = fits | programs.is_not_null()
        found, nulls = stamp | sender | {"message": message}, lines.clear(len(lines))
        return {name: found.get(name, nulls) for name in _COLUMNS}, fits.to_numpy()

    def _record(self, cells: Cells, index: int) -> dict[str, Any]:
        row = {name: column[index] for name, column in cells.items()}
        record = {name: value for name, value in row.items() if value is not None}
        record |= {name: read_value(row[name]) for name in ("priority", "pid") if name in record}
        if "structured_data" in record:
            record["structured_data"] = {
                name: {key: re.sub(r'\\(["\\\]])', r"\1", value) for key, value in _PARAMETER.findall(body)}
                for name, body in _ELEMENT.findall(row["structured_data"])
            }
        return record | {"time": read_time(row["time"], self.options.timezone)}


def _sureness(line: str) -> float:
    stamp = re.match(_STAMP, line)
    if stamp and (stamp["priority"] or re.search(packets.MARK, line)):
        return 1.0
    if stamp and own_logs.is_known(line[stamp.end() :]):
        return 1.0
    if not stamp or not stamp[0]:
        return 0.0
    # Many programs begin their lines with a time.
    sender = re.match(_SENDER, line[stamp.end() :])
    return 1.0 if sender and (sender["program"] or own_logs.is_known(sender.string[sender.end() :])) else 0.4
