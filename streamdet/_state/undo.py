"""Takes back a change to verdicts, notes and mutes, by putting back the very rows that it replaced.

Giving the old verdict again would not do: it would cover all that the incident has become since.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from streamdet._state import verdicts
from streamdet._state.database import Database, to_json

_Place = tuple[str, Any]
"""What sort of thing, and its key."""
_Row = tuple[Any, ...]

_CHOSEN = "(SELECT value FROM json_each(:ids))"
_QUERIES = {
    "verdict": f"SELECT * FROM verdicts WHERE incident IN {_CHOSEN}",
    "note": f"SELECT id, note FROM incidents WHERE id IN {_CHOSEN}",
    "mute": "SELECT rule, id, note, made_at, expires_at FROM mutes",
    "muted": "SELECT id FROM incidents WHERE muted",
}


@dataclass
class Change:
    ids: Sequence[str]
    rows: dict[_Place, tuple[_Row | None, _Row | None]] = field(default_factory=dict)
    """Before and after, of those that differ."""


@contextmanager
def recording(database: Database, ids: Sequence[str]) -> Iterator[Change]:
    """`ids` are the incidents whose verdicts or notes the block may change."""
    before, change = _rows(database, ids), Change(ids)
    yield change
    after = _rows(database, ids)
    for place in before | after:
        if before.get(place) != after.get(place):
            change.rows[place] = before.get(place), after.get(place)


def revert(database: Database, change: Change) -> bool:
    """False, with nothing done, if somebody has changed any of it again."""
    now = _rows(database, change.ids)
    # Whether an incident is muted is also the daemon's to say.
    if any(now.get(place) != after for place, (_, after) in change.rows.items() if place[0] != "muted"):
        return False
    for (sort, key), (before, _) in change.rows.items():
        if sort == "verdict":
            verdicts.withdraw(database, key)
            if before:
                database.run(f"INSERT INTO verdicts VALUES ({', '.join('?' * len(before))})", before)
        elif sort == "mute":
            database.run("DELETE FROM mutes WHERE rule = ?", [key])
            if before:
                database.run(
                    "INSERT INTO mutes (rule, id, note, made_at, expires_at) VALUES (?,?,?,?,?)", before
                )
        elif sort == "muted":
            database.run("UPDATE incidents SET muted = ? WHERE id = ?", [before is not None, key])
        elif before:
            database.run("UPDATE incidents SET note = ? WHERE id = ?", [before[1], key])
    return True


def _rows(database: Database, ids: Sequence[str]) -> dict[_Place, _Row]:
    return {
        (sort, row[0]): tuple(row)
        for sort, query in _QUERIES.items()
        for row in database.run(query, {"ids": to_json(ids)})
    }
