"""Reads incidents."""

from __future__ import annotations

import json
import re
import sqlite3
from dataclasses import dataclass
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._state.activity import Activity
from streamdet._state.addresses import covers
from streamdet._state.database import Database
from streamdet._text.moments import rfc3339

_SELECT = "SELECT incidents.*, bad, note, given_at FROM incidents LEFT JOIN verdicts ON incident = id"
_ORDERS = {"evidence": "level DESC, evidence DESC, id", "time": "time DESC, incidents.rowid DESC"}
_MAX_CHOICES = 5
_SINCE_VERSION_1: dict[str, Any] = {"findings": [], "hosts": [], "side": None, "check": ""}


@dataclass(frozen=True)
class Incident:
    id: str
    time: float | None
    last_time: float | None
    count: int
    muted: bool
    held: bool
    """The budget kept its alerts back."""
    verdict: str | None
    note: str
    judged_at: float | None
    alert: dict[str, Any]
    """The output fields of its strongest moment."""
    fields: dict[str, Any]
    """Where that moment's record went: `dst`, `dst_port` and `proto`."""
    activity: Activity

    def to_dict(self) -> dict[str, Any]:
        """A line of `scan`, and what has been decided since."""
        return self.alert | {
            "id": self.id,
            "incident": self.id,
            "time": rfc3339(self.time),
            "count": self.count,
            "last_time": rfc3339(self.last_time),
            "muted": self.muted,
            "held": self.held,
            "verdict": self.verdict,
            "note": self.note or None,
        }


@dataclass(frozen=True)
class Selection:
    since: float | None = None
    until: float | None = None
    entity: str | None = None
    behaviour: str | None = None
    verdict: str | None = None
    """`bad`, `ok` or `none`."""
    muted: bool | None = None
    order: str = "evidence"
    limit: int | None = None
    held: bool | None = None


def select(database: Database, wanted: Selection) -> tuple[list[Incident], int]:
    """The incidents up to the limit, and how many match. One matches a period that it overlaps."""
    rows = database.run(
        f"""SELECT id, entity, json_extract(strongest, '$.hosts')
        FROM incidents LEFT JOIN verdicts ON incident = id
        WHERE (:since IS NULL OR last_time >= :since) AND (:until IS NULL OR time < :until)
        AND (:behaviour IS NULL OR behaviour = :behaviour) AND (:muted IS NULL OR muted = :muted)
        AND (:held IS NULL OR held = :held)
        AND (:verdict IS NULL OR :verdict = CASE bad WHEN 1 THEN 'bad' WHEN 0 THEN 'ok' ELSE 'none' END)
        ORDER BY {_ORDERS[wanted.order]}""",
        vars(wanted),
    )
    ids = [
        id_
        for id_, entity, hosts in rows
        if wanted.entity is None
        or any(covers(wanted.entity, one) for one in (entity, *json.loads(hosts or "[]")))
    ]
    return [_load(database, id_) for id_ in ids[: wanted.limit]], len(ids)


def find(database: Database, typed: str) -> Incident:
    """By the start of its id, or of the id of any of its alerts."""
    prefix = typed.strip().strip("\"',").lower()
    if not re.fullmatch("[0-9a-f]+", prefix):
        raise UsageError(
            f'"{typed}" is not an id, which looks like 9f2c41d0. `streamdet incidents` lists them.'
        )
    # An incident's own id wins, so that what the listing shows is enough.
    for query in (
        "SELECT id FROM incidents WHERE id GLOB ? ORDER BY 1",
        "SELECT DISTINCT incident FROM aliases WHERE id GLOB ? ORDER BY 1",
    ):
        ids = [id_ for (id_,) in database.run(query, [f"{prefix[:64]}*"])]
        if len(ids) == 1:
            return _load(database, ids[0])
        if ids:
            choices = ", ".join(ids[:_MAX_CHOICES]) + (", ..." if len(ids) > _MAX_CHOICES else "")
            raise UsageError(f"{len(ids)} incidents match {prefix}: {choices}. Give more of the id.")
    raise UsageError(
        f"there is no incident {prefix} in {database.directory}. `streamdet incidents` lists those it has."
    )


def records(database: Database, incident: Incident, limit: int | None = None) -> list[dict[str, Any]]:
    """Its sample records, oldest first. With a limit, they are spread from the first to the last."""
    found = database.run("SELECT record FROM samples WHERE incident = ? ORDER BY time, count", [incident.id])
    rows = list(dict.fromkeys(text for (text,) in found))  # alerts of one case share a record
    if limit is not None and len(rows) > limit:
        rows = [rows[round(at * (len(rows) - 1) / max(limit - 1, 1))] for at in range(limit)]
    return [json.loads(text) for text in rows]


def totals(database: Database) -> dict[str, int]:
    (row,) = database.run(
        """SELECT count(*) AS total, sum(bad IS NULL AND NOT muted) AS open, sum(bad) AS bad,
        sum(NOT bad) AS ok, sum(muted) AS muted, sum(held) AS held
        FROM incidents LEFT JOIN verdicts ON incident = id"""
    )
    return {name: number or 0 for name, number in dict(row).items()}


def _load(database: Database, id_: str) -> Incident:
    row: sqlite3.Row = database.run(f"{_SELECT} WHERE id = ?", [id_])[0]
    alert = json.loads(row["strongest"])
    alert |= {name: alert.get(name, empty) for name, empty in _SINCE_VERSION_1.items()}
    return Incident(
        id=id_,
        time=row["time"],
        last_time=row["last_time"],
        count=row["count"],
        muted=bool(row["muted"]),
        held=bool(row["held"]),
        verdict={1: "bad", 0: "ok"}.get(row["bad"]),
        note=row["note"] or "",
        judged_at=row["given_at"],
        fields=alert.pop("fields"),
        alert=alert,
        activity=Activity(**json.loads(row["activity"])),
    )
