"""Reads incidents."""

from __future__ import annotations

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._state import terms
from streamdet._state.activity import Activity
from streamdet._state.database import Database
from streamdet._state.hosts import names
from streamdet._state.hosts.labels import Labels, mentioned
from streamdet._text.durations import DAY_S
from streamdet._text.moments import rfc3339

_SELECT = """SELECT incidents.*, bad, verdicts.note AS verdict_note, given_at
FROM incidents LEFT JOIN verdicts ON incident = id"""
_OVER_AFTER_S = 900.0
_OVER_AFTER_PAUSES = 3  # a slow beacon is not over between two calls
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
    ongoing: bool = False
    """As of the latest record that was read."""

    def to_dict(self) -> dict[str, Any]:
        """A line of `scan`, and what has been decided since."""
        return self.alert | {
            "id": self.id,
            "incident": self.id,
            "time": rfc3339(self.time),
            "count": self.count,
            "last_time": rfc3339(self.last_time),
            "ongoing": self.ongoing,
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
    """Either party."""
    behaviour: str | None = None
    verdict: str | None = None
    """`bad`, `ok` or `none`."""
    muted: bool | None = None
    order: str = "evidence"
    limit: int | None = None
    held: bool | None = None
    text: str | None = None
    """Words that must all match: an address, a network, a port, an id, or part of a name, user or path."""
    offset: int = 0


def select(database: Database, wanted: Selection) -> tuple[list[Incident], int]:
    """The incidents up to the limit, and how many match. One matches a period that it overlaps."""
    is_search = wanted.entity is not None or bool(wanted.text)
    searched = ", parties, ports, words" if wanted.text else ", parties, '', ''"
    rows = database.run(
        f"""SELECT id{searched if is_search else ""}
        FROM incidents INDEXED BY incidents_by_strength LEFT JOIN verdicts ON verdicts.incident = id
        {"JOIN terms ON terms.incident = id" if is_search else ""}
        WHERE (:since IS NULL OR last_time >= :since) AND (:until IS NULL OR time < :until)
        AND (:behaviour IS NULL OR behaviour = :behaviour) AND (:muted IS NULL OR muted = :muted)
        AND (:held IS NULL OR held = :held)
        AND (:verdict IS NULL OR :verdict = CASE bad WHEN 1 THEN 'bad' WHEN 0 THEN 'ok' ELSE 'none' END)
        ORDER BY {_ORDERS[wanted.order]}""",
        vars(wanted),
    )
    if wanted.entity is not None:
        has_party = terms.has_party(database, wanted.entity)
        rows = [row for row in rows if has_party(terms.Terms(*row[1:]))]
    if wanted.text:
        matches = terms.matches(database, wanted.text)
        rows = [row for row in rows if matches(row[0], terms.Terms(*row[1:]))]
    return _load(database, [row[0] for row in rows[wanted.offset :][: wanted.limit]]), len(rows)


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
            return _load(database, ids)[0]
        if ids:
            choices = ", ".join(ids[:_MAX_CHOICES]) + (", ..." if len(ids) > _MAX_CHOICES else "")
            raise UsageError(f"{len(ids)} incidents match {prefix}: {choices}. Give more of the id.")
    raise UsageError(
        f"there is no incident {prefix} in {database.directory}. `streamdet incidents` lists those it has."
    )


def records(database: Database, incident: Incident, limit: int | None = None) -> list[dict[str, Any]]:
    """Its sample records, oldest first. With a limit, they are spread from the first to the last."""
    found = database.run(
        """SELECT record FROM samples WHERE incident = :id
        AND remoteness = (SELECT min(remoteness) FROM samples WHERE incident = :id) ORDER BY time, count""",
        {"id": incident.id},
    )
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


def _load(database: Database, ids: list[str]) -> list[Incident]:
    labels, latest = Labels.of_latest_run(database), database.fact("latest_run", {}).get("event_time")
    rows = (database.run(f"{_SELECT} WHERE id = ?", [id_])[0] for id_ in ids)
    with closing(labels.owners):
        return [_incident(database, row, labels, latest) for row in rows]


def _is_ongoing(last_time: float | None, activity: Activity, latest: float | None) -> bool:
    if last_time is None or latest is None:
        return False
    patience = min(max(_OVER_AFTER_S, _OVER_AFTER_PAUSES * activity.usual_pause_s), DAY_S)
    return -DAY_S <= latest - last_time <= patience  # one from a later capture is no part of this one


def _incident(database: Database, row: sqlite3.Row, labels: Labels, latest: float | None) -> Incident:
    alert, activity = json.loads(row["strongest"]), Activity(**json.loads(row["activity"]))
    alert |= {name: alert.get(name, empty) for name, empty in _SINCE_VERSION_1.items()}
    addresses = mentioned(alert["summary"], alert["entity"], alert["hosts"])
    seen = names.best(database, addresses, row["last_time"]) | alert.get("names", {})
    now_known = labels.fields(alert["summary"], addresses, seen)
    alert |= now_known | {"owners": alert.get("owners", {}) | now_known["owners"]}
    return Incident(
        id=row["id"],
        time=row["time"],
        last_time=row["last_time"],
        count=row["count"],
        muted=bool(row["muted"]),
        held=bool(row["held"]),
        verdict={1: "bad", 0: "ok"}.get(row["bad"]),
        note=row["verdict_note"] or row["note"],
        judged_at=row["given_at"],
        fields=alert.pop("fields"),
        alert=alert,
        activity=activity,
        ongoing=_is_ongoing(row["last_time"], activity, latest),
    )
