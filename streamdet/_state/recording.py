"""Writes incidents. Writing the same ones again, as a replay does, changes nothing."""

from __future__ import annotations

import json
import time
from dataclasses import replace
from typing import Any

from streamdet._api.alert import SEVERITIES, Alert
from streamdet._state import terms
from streamdet._state.activity import MAX_NAMES, Activity
from streamdet._state.database import Database, to_json
from streamdet._state.findings import Findings, joined
from streamdet._text.clipping import clipped

MAX_SAMPLES = 24

_MAX_ALIASES = 64
_SAME_START_S = 600.0
_PLACE_FIELDS = ("dst", "dst_port", "proto")


class IncidentWriter:
    """Use within a transaction. `run` tells this pass over the input from earlier ones."""

    def __init__(self, database: Database, run: int) -> None:
        self._database, self._run = database, run

    def update(
        self,
        incident: str,
        alert: Alert,
        *,
        fields: dict[str, Any],
        example: dict[str, Any] | None,
        spoken: bool = True,
        muted: bool = False,
        held: bool = False,
        remoteness: int = 0,
    ) -> None:
        """`remoteness` is above 0 if the alert's record only came from the host at that time."""
        place = {name: fields[name] for name in _PLACE_FIELDS if fields.get(name) is not None}
        record = clipped(alert.record)
        told = alert.to_dict() | {"record": record, "fields": place}
        stored = self.stored_id(incident) or self._open(incident, alert, place, to_json(told))
        if remoteness:
            told, fields = self._with_earlier_record(stored, told), {}
            alert = replace(alert, findings=told["findings"])
        strongest = to_json(told)
        terms.add_alert(self._database, stored, told, fields)
        self._join_run(stored)
        earlier, earlier_strength = self._findings(stored)
        strength = SEVERITIES.index(alert.severity), len(alert.hosts), alert.evidence
        is_stronger = strength > earlier_strength
        self._database.run(
            """UPDATE incidents SET
                strongest = iif(:is_stronger, :strongest, strongest),
                behaviour = iif(:is_stronger, :behaviour, behaviour),
                level = max(level, :level), evidence = max(evidence, :evidence), count = max(count, :count),
                last_time = coalesce(max(last_time, iif(:remoteness, NULL, :time)), last_time),
                muted = :muted, held = :held, written_at = :now
            WHERE id = :stored""",
            vars(alert)
            | {"strongest": strongest, "is_stronger": is_stronger, "level": strength[0], "stored": stored}
            | {"muted": muted, "held": held, "remoteness": remoteness, "now": time.time()},
        )
        self._keep_findings(
            stored, *((alert.findings, earlier) if is_stronger else (earlier, alert.findings))
        )
        if spoken:
            self._alias(alert.id, stored)
        if example is None:  # no record has brought it
            return
        self._database.run(
            "INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                stored,
                alert.id,
                alert.time,
                alert.count,
                alert.evidence,
                to_json(record),
                to_json(example),
                remoteness,
            ],
        )
        self._thin_samples(stored)

    def stored_id(self, alert_id: str) -> str | None:
        stored: str | None = self._database.value("SELECT incident FROM aliases WHERE id = ?", [alert_id])
        return stored

    def grow(self, incident: str, alert: Alert) -> None:
        """Takes its size and figures as they now stand, unless an earlier run had got further."""
        stored = self.stored_id(incident)
        told = {name: to_json(alert.to_dict()[name]) for name in ("summary", "reasons")}
        is_retold = self._database.run(
            """UPDATE incidents SET count = :count, strongest = iif(behaviour = :behaviour,
                json_set(strongest, '$.summary', json(:summary), '$.reasons', json(:reasons)), strongest)
            WHERE id = :stored AND count <= :count RETURNING behaviour = :behaviour""",
            told | {"count": alert.count, "behaviour": alert.behaviour, "stored": stored},
        )
        if stored and is_retold and is_retold[0][0]:
            self._keep_findings(stored, alert.findings, self._findings(stored)[0])

    def is_mostly_own(self, stored: str) -> bool:
        return bool(
            self._database.value("SELECT avg(remoteness = 0) > 0.5 FROM samples WHERE incident = ?", [stored])
        )

    def activity(self, stored: str) -> Activity:
        text = self._database.value("SELECT activity FROM incidents WHERE id = ?", [stored])
        return Activity(**json.loads(text))

    def save_activity(self, stored: str, activity: Activity, last_time: float | None) -> None:
        self._database.run(
            """UPDATE incidents SET activity = ?, last_time = coalesce(max(last_time, ?), last_time),
            written_at = ? WHERE id = ?""",
            [to_json(vars(activity)), last_time, time.time(), stored],
        )
        terms.add(self._database, stored, activity.peers, activity.ports, [*activity.users, *activity.paths])

    def _with_earlier_record(self, stored: str, told: dict[str, Any]) -> dict[str, Any]:
        earlier = json.loads(self._database.value("SELECT strongest FROM incidents WHERE id = ?", [stored]))
        own = {"record": earlier["record"]}
        findings = [one | own if one["record"] == told["record"] else one for one in told["findings"]]
        return told | own | {"fields": earlier["fields"], "findings": findings}

    def _open(self, incident: str, alert: Alert, place: dict[str, Any], strongest: str) -> str:
        stored = self._seen_before(alert, place) or incident
        if stored == incident:
            self._database.run(
                """INSERT INTO incidents VALUES (:stored, :entity, :behaviour, :time, :time, :evidence,
                :count, 0, :strongest, '{}', :run, 0, 0, 0, '')""",
                vars(alert) | {"stored": stored, "strongest": strongest, "run": self._run},
            )
        self._alias(incident, stored)
        return stored

    def _seen_before(self, alert: Alert, place: dict[str, Any]) -> str | None:
        """After a verdict or with other settings, a replay opens the same incident at another record."""
        candidates = self._database.run(
            """SELECT id, activity, strongest FROM incidents WHERE entity = :entity AND run != :run
            AND behaviour = :behaviour AND :time BETWEEN time - :slack AND last_time
            ORDER BY abs(time - :time)""",
            vars(alert) | {"run": self._run, "slack": _SAME_START_S},
        )
        for stored, activity, strongest in candidates:
            peers = {*json.loads(activity).get("peers", ()), json.loads(strongest)["fields"].get("dst")}
            if place.get("dst") in peers or len(peers) >= MAX_NAMES:
                return str(stored)
        return None

    def _findings(self, stored: str) -> tuple[Findings, tuple[int, int, float]]:
        """With the severity, the hosts and the evidence of its strongest moment."""
        ((text, level, hosts, evidence),) = self._database.run(
            """SELECT json_extract(strongest, '$.findings'), level, json_array_length(strongest, '$.hosts'),
            json_extract(strongest, '$.evidence') FROM incidents WHERE id = ?""",
            [stored],
        )
        return json.loads(text or "[]"), (level, hosts or 0, evidence)

    def _keep_findings(self, stored: str, strongest: Findings, others: Findings) -> None:
        self._database.run(
            "UPDATE incidents SET strongest = json_set(strongest, '$.findings', json(?)) WHERE id = ?",
            [to_json(joined(strongest, others)), stored],
        )

    def _join_run(self, stored: str) -> None:
        self._database.run(
            """UPDATE incidents SET run = :run, activity = json_set(activity, '$.records_in_run', 0)
            WHERE id = :stored AND run != :run""",
            {"run": self._run, "stored": stored},
        )

    def _alias(self, alert_id: str, stored: str) -> None:
        self._database.run("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [alert_id, stored])
        self._database.run(
            """DELETE FROM aliases WHERE rowid IN (SELECT rowid FROM aliases
            WHERE incident = ? AND id != incident ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
            [stored, _MAX_ALIASES],
        )

    def _thin_samples(self, stored: str) -> None:
        """Keeps the first, the last and the strongest, and drops the one whose neighbours are closest."""
        samples = self._database.run(
            "SELECT coalesce(time, count), evidence, id FROM samples WHERE incident = ? ORDER BY 1, 2, 3",
            [stored],
        )
        if len(samples) > MAX_SAMPLES:
            strongest = max(range(len(samples)), key=lambda at: samples[at]["evidence"])
            spare = (at for at in range(1, len(samples) - 1) if at != strongest)
            crowded = min(spare, key=lambda at: samples[at + 1][0] - samples[at - 1][0])
            self._database.run(
                "DELETE FROM samples WHERE incident = ? AND id = ?", [stored, samples[crowded]["id"]]
            )
