"""The systemd journal, as `journalctl -o json` prints it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import streamdet
from streamdet.parsing import (
    JsonRows,
    Lines,
    Messages,
    map_cells,
)
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.formats.system_log import SystemLog

_KEYS = {
    "time": ("__REALTIME_TIMESTAMP",),
    "host": ("_HOSTNAME",),
    "program": ("SYSLOG_IDENTIFIER", "_COMM"),
    "pid": ("_PID", "SYSLOG_PID"),
    "message": ("MESSAGE",),
}
# How a message that is not printable UTF-8 is written.
_BYTES = r"^\[[0-9]{1,3}(?:, ?[0-9]{1,3})*\]$"


class Journal(SystemLog):
    """`journalctl -o json`, understood as syslog is."""

    name = "journal"

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self.messages = Messages(self.roles, sparse=True)
        self._rows = JsonRows(columns=_KEYS, asked=self.messages.columns, paths=_paths)

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        return float(any("__REALTIME_TIMESTAMP" in entry for entry in JsonRows.objects(lines)))

    def headers(self, lines: Lines, parsed: streamdet.Parsed) -> tuple[Lines, Cells]:
        lines, cells = self._rows.read(lines, parsed)
        message = cells["message"].fill_null("")
        cells["message"] = map_cells(message, _from_bytes, message.str.contains(_BYTES))
        return lines, cells

    def reader(self, lines: Lines, cells: Cells) -> Callable[[int], dict[str, Any]]:
        return lines.reader(JsonRows.record)


def _paths(name: str) -> list[tuple[str]]:
    return [(key,) for key in _KEYS.get(name, (name,))]


def _from_bytes(cell: str) -> str:
    return bytes(int(number) % 256 for number in re.findall(r"[0-9]+", cell)).decode(errors="replace")
