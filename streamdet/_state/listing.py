"""Counts and short lists across all incidents, which load none of them."""

from __future__ import annotations

from streamdet._state import terms
from streamdet._state.database import Database
from streamdet._state.incidents import Selection

_JUDGED = "incidents LEFT JOIN verdicts ON verdicts.incident = id"
_WORST_FIRST = "ORDER BY level DESC, evidence DESC, id"
_NEWEST_FIRST = "ORDER BY time DESC, incidents.rowid DESC"


def by_state(database: Database, wanted: Selection) -> dict[str, list[str]]:
    """The ids of those that match by period, behaviour, entity and text, in order, from one search."""
    rows = database.run(
        f"""SELECT id, parties, ports, words, bad, muted, held FROM {_JUDGED}
        JOIN terms ON terms.incident = id
        WHERE (:since IS NULL OR last_time >= :since) AND (:until IS NULL OR time < :until)
        AND (:behaviour IS NULL OR behaviour = :behaviour)
        {_WORST_FIRST if wanted.order == "evidence" else _NEWEST_FIRST}""",
        vars(wanted),
    )
    if wanted.entity is not None:
        has_party = terms.has_party(database, wanted.entity)
        rows = [row for row in rows if has_party(terms.Terms(*row[1:4]))]
    if wanted.text:
        matches = terms.matches(database, wanted.text)
        rows = [row for row in rows if matches(row[0], terms.Terms(*row[1:4]))]
    return {
        "open": [row["id"] for row in rows if row["bad"] is None and not row["muted"]],
        "bad": [row["id"] for row in rows if row["bad"] == 1],
        "ok": [row["id"] for row in rows if row["bad"] == 0],
        "muted": [row["id"] for row in rows if row["muted"]],
        "held": [row["id"] for row in rows if row["held"]],
        "all": [row["id"] for row in rows],
    }


def behaviours(database: Database) -> list[str]:
    return [name for (name,) in database.run("SELECT DISTINCT behaviour FROM incidents ORDER BY 1")]


def entities(database: Database, limit: int) -> list[str]:
    """Whom the worst incidents are about."""
    rows = database.run(
        f"SELECT entity FROM incidents WHERE entity IS NOT NULL {_WORST_FIRST} LIMIT ?", [limit]
    )
    return list(dict.fromkeys(entity for (entity,) in rows))


def suspects(database: Database) -> set[str]:
    """Those with an incident that is not marked ok."""
    rows = database.run(
        """SELECT DISTINCT entity FROM incidents WHERE entity IS NOT NULL AND rowid NOT IN
        (SELECT incidents.rowid FROM verdicts JOIN incidents ON id = incident WHERE NOT bad)"""
    )
    return {entity for (entity,) in rows}


def next_to_review(database: Database, after: str) -> str | None:
    """In the queue's order, and from its top again after the last."""
    rows = database.run(
        f"SELECT id FROM {_JUDGED} WHERE id = ? OR (bad IS NULL AND NOT muted) {_WORST_FIRST}", [after]
    )
    ids = [id_ for (id_,) in rows]
    return ids[(ids.index(after) + 1) % len(ids)] if len(ids) > 1 else None


def start_of_latest(database: Database, minutes: int, until: float | None) -> float:
    """Where the last so many minutes that had records begin."""
    start = database.value(
        "SELECT time FROM minutes WHERE time < coalesce(?, 1e18) ORDER BY time DESC LIMIT 1 OFFSET ?",
        [until, minutes],
    )
    return float(start or 0)


def first_minute(database: Database) -> int | None:
    first: int | None = database.value("SELECT min(time) FROM minutes")
    return first
