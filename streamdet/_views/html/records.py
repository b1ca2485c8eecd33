"""Raw records, made easier to read."""

from __future__ import annotations

import re
from typing import Any

from streamdet._views.wording import cell, filled, moment

_TIME_NAME = re.compile(r"time|date|valid|(^|[\W_])(ts|start|end|first|last|from|till|at|rt)$", re.IGNORECASE)
_EPOCH = re.compile(r"([1-3]\d{9})(?:\.(\d+)|((?:\d{3}){1,3}))?")  # from 2001, in s, ms, µs or ns

# A record does not say which log it is from. The first field here that it has tells.
_TELLTALES = {
    "conn_state": "conn",
    "query": "dns",
    "uri": "http",
    "request_type": "kerberos",
    "server_nb_computer_name": "ntlm",
    "cipher": "tls",
    "server_name": "tls",
    "endpoint": "rpc",
    "share_type": "smb",
    "prev_name": "smb",
    "auth_success": "ssh",
    "mime_type": "files",
    "note": "notice",
    "EventID": "windows",
}


def readable(name: str, value: object) -> str:
    """As the log had it, except that a time since 1970 becomes a date."""
    text = cell(value)
    if (match := _EPOCH.fullmatch(text)) and _TIME_NAME.search(name):
        fraction = (match[2] or match[3] or "")[:3]
        return moment(int(match[1])) + (f".{fraction:0<3}" if fraction.strip("0") else "")
    return text


def filled_columns(columns: list[str], rows: list[dict[str, object]]) -> list[str]:
    used = {name for row in rows for name in filled(row)}
    return [name for name in columns if name in used]


def log_of(record: dict[str, Any]) -> str:
    """Empty if there is no telling."""
    for name in ("_path", "event_type", "program"):
        if isinstance(record.get(name), str):
            return str(record[name])
    return next((log for name, log in _TELLTALES.items() if name in record), "")
