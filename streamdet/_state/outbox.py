"""Alerts that a sink has yet to take. Each is a row until it is delivered or given up."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterable

from streamdet._api.alert import Alert, Reason
from streamdet._state.database import Database, Values, to_json

UNCLAIMED_DAYS = 7


def pack(alert: Alert) -> str:
    return to_json({**vars(alert), "reasons": [vars(reason) for reason in alert.reasons]})


def unpack(text: str) -> Alert:
    values = json.loads(text)
    return Alert(**values | {"reasons": tuple(Reason(**reason) for reason in values["reasons"])})


def last_number(database: Database) -> int:
    return database.value("SELECT max(number) FROM outbox") or 0


def add(database: Database, number: int, key: str, label: str, packed: str) -> None:
    database.run(
        "INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?, ?)", [number, key, label, packed, time.time()]
    )


def remove(database: Database, numbers: Iterable[int]) -> None:
    for number in numbers:
        database.run("DELETE FROM outbox WHERE number = ?", [number])


def waiting(database: Database, key: str) -> list[tuple[int, str]]:
    """Numbers and packed alerts, oldest first."""
    rows = database.run("SELECT number, alert FROM outbox WHERE sink = ? ORDER BY number", [key])
    return [(number, packed) for number, packed in rows]


def counts(database: Database) -> dict[str, int]:
    """By the label of the sink."""
    return _by_label(database, "TRUE", {})


def unclaimed(database: Database, keys: Collection[str]) -> dict[str, int]:
    """Counts, by label, the alerts for none of these sinks. A sink named as such a label gets them."""
    stray = "sink NOT IN (SELECT value FROM json_each(:keys))"
    values = {"keys": to_json(list(keys)), "oldest": time.time() - UNCLAIMED_DAYS * 86400}
    database.run(
        f"UPDATE outbox SET sink = label WHERE {stray} AND label IN (SELECT value FROM json_each(:keys))",
        values,
    )
    database.run(f"DELETE FROM outbox WHERE {stray} AND written_at < :oldest", values)
    return _by_label(database, stray, values)


def _by_label(database: Database, condition: str, values: Values) -> dict[str, int]:
    rows = database.run(f"SELECT label, count(*) AS alerts FROM outbox WHERE {condition} GROUP BY 1", values)
    return {row["label"]: row["alerts"] for row in rows}
