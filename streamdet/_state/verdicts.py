"""The operator's verdicts.

Each takes a copy of its incident's examples, so that it covers what was judged, and not what the incident
may turn into later.
"""

from __future__ import annotations

import json
import time
from typing import Any

from streamdet._state.database import Database, to_json

_REVISION = "verdict_revision"


def give(database: Database, incident: str, *, bad: bool, note: str = "") -> None:
    rows = database.run("SELECT example FROM samples WHERE incident = ? ORDER BY time, count", [incident])
    examples = [example for (text,) in rows if (example := json.loads(text))]
    database.run(
        "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)",
        [incident, bad, note, time.time(), to_json(examples)],
    )
    database.advance(_REVISION)


def withdraw(database: Database, incident: str) -> None:
    database.run("DELETE FROM verdicts WHERE incident = ?", [incident])
    database.advance(_REVISION)


def revision(database: Database) -> int:
    """Changes whenever the verdicts do."""
    return int(database.fact(_REVISION, 0))


def excused(database: Database) -> list[str]:
    """Whom the incidents with an `ok` are about."""
    rows = database.run(
        "SELECT entity, strongest FROM incidents JOIN verdicts ON id = incident WHERE NOT bad"
    )
    return [one for entity, alert in rows for one in (entity, *json.loads(alert).get("hosts", ())) if one]


def every(database: Database) -> list[tuple[str, bool, list[dict[str, Any]]]]:
    """Oldest first: the incident, whether it is bad, and its examples."""
    rows = database.run("SELECT incident, bad, examples FROM verdicts ORDER BY given_at, incident")
    return [(incident, bool(bad), json.loads(examples)) for incident, bad, examples in rows]
