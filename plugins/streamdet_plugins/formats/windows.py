"""Windows event logs as JSON: flat, as NXLog writes them, or nested, as Winlogbeat and evtx_dump do."""

from __future__ import annotations

from typing import Any

import streamdet
from streamdet.parsing import BatchMaker, JsonRows, Lines, SampledFormat, ZoneOptions, check_roles, pl
from streamdet_plugins.formats.windows_events import DATA, FIELDS, is_wanted, login_cells

# Each in NXLog, in Winlogbeat from version 7, in Winlogbeat before that, and in evtx_dump.
_HEADER = {
    "EventID": (
        "EventID",
        "winlog.event_id",
        "event_id",
        "Event.System.EventID",
    ),
    "Channel": ("Channel", "winlog.channel", "log_name", "Event.System.Channel"),
    "Hostname": ("Hostname", "Computer", "winlog.computer_name", "computer_name", "Event.System.Computer"),
    "SourceName": (
        "SourceName",
        "winlog.provider_name",
        "source_name",
        "Event.System.Provider.#attributes.Name",
    ),
    "EventTime": (
        "@timestamp",
        "TimeCreated",
        "EventTime",
        "Event.System.TimeCreated.#attributes.SystemTime",
    ),
}
_PLACES = ("", "winlog.event_data.", "winlog.user_data.", "event_data.", "user_data.", "Event.EventData.")
_QUALIFIED_ID = r'"EventID": ?\{(?:[^{}]|\{[^{}]*\})*"#text": ?"?([0-9]+)'
_TELLING = ("EventID", "Channel", "Hostname")


def _paths(name: str) -> list[tuple[str, ...]]:
    names = _HEADER.get(name) or ([place + name for place in _PLACES] if name in DATA else [name])
    return [tuple(one.split(".")) for one in names]


def _keys(event: dict[str, Any]) -> list[str]:
    return [".".join(path).removesuffix(".#text") for path, _ in JsonRows.leaves(event)]


def _names(sample: list[str]) -> list[str]:
    seen = (key for event in JsonRows.objects(sample) for key in _keys(event))
    return list(dict.fromkeys([*_HEADER, *DATA, *FIELDS, *seen]))


def _numbers(ids: pl.Series, lines: Lines) -> pl.Series:
    """Where an id has qualifiers, evtx_dump writes an object in its place."""
    numbers = ids.str.extract(r"^([0-9]+)(?:\.0+)?$")
    return numbers.fill_null(lines.text.str.extract(_QUALIFIED_ID)) if numbers.has_nulls() else numbers


class Windows(SampledFormat):
    """Windows events. Those of logins, accounts, services and tasks are read, and the rest only counted."""

    name = "windows"
    Options = ZoneOptions

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        keys = (set(_keys(event)) for event in JsonRows.objects(lines))
        return float(any(all(not one.isdisjoint(_HEADER[name]) for name in _TELLING) for one in keys))

    def is_evident(self, first: list[str]) -> bool:
        return self.has_roles(_names(first))

    def prepare(self, sample: list[str]) -> None:
        names, zone, time = _names(sample), self.options.timezone, {"time": "EventTime"}
        check_roles(self.roles, names)
        self._logins = BatchMaker(
            "login", time | {one: one for one in FIELDS}, names, self.roles, timezone=zone
        )
        self._others = BatchMaker("other", time, names, self.roles, timezone=zone)
        asked = [name for name in (*self._logins.columns, *self._others.columns) if name not in FIELDS]
        self._rows = JsonRows(columns=dict.fromkeys([*_HEADER, *DATA, *asked]), paths=_paths)

    def read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        lines, cells = self._rows.read(lines, parsed)
        cells["EventID"] = _numbers(cells["EventID"], lines)
        is_event = cells["EventID"].is_not_null().to_numpy()
        parsed.rejections += lines.where(~is_event).rejected("no_event_id", "not a Windows event")
        wanted = is_wanted(cells)
        if wanted.any():
            logins, own = lines.keep(wanted, cells)
            self._logins.add(parsed, logins, own | login_cells(own), logins.reader(JsonRows.record))
        others, own = lines.keep(is_event & ~wanted, cells)
        self._others.add(parsed, others, own, others.reader(JsonRows.record))
