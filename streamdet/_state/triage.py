"""Verdicts, notes and mutes as the live page gives them: each can be repeated, and shows at once."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Sequence

from streamdet._state import feedback, mutes
from streamdet._state.database import Database, to_json
from streamdet._state.incidents import Incident
from streamdet._state.mutes import Rule


def judge(database: Database, incident: Incident, verdict: str | None, note: str | None) -> None:
    """No verdict withdraws any that was given."""
    if verdict or incident.verdict:
        feedback.judge(database, incident.id, verdict, note)
    if note is not None:
        feedback.annotate(database, incident.id, note)


def rule_for(incident: Incident) -> Rule:
    return Rule(incident.alert["entity"], reason=mutes.plain_name(incident.alert["behaviour"]))


def mute(database: Database, rules: Sequence[Rule], note: str, expires_at: float | None) -> None:
    """Also marks the incidents that they fit. A daemon would do so only at each one's next record."""
    for rule in rules:
        feedback.mute(database, rule, note, expires_at)
    _mark(database, _fitting(database, rules, muted=False), muted=True)


def unmute(database: Database, chosen: Sequence[Incident], number: int | None) -> list[Rule]:
    """Removes the mute with this number, and those that fit the incidents. Returns their rules."""
    active = mutes.active(database, time.time())
    numbers = {one.id for one in active if any(one.rule.matches(each.alert, each.fields) for each in chosen)}
    removed = [mutes.remove(database, one).rule for one in sorted(numbers | ({number or 0} - {0}))]
    freed = _fitting(database, removed, muted=True) | {one.id for one in chosen}
    remaining = [one.rule for one in active if one.rule not in removed]
    _mark(database, freed - _fitting(database, remaining, muted=True), muted=False)
    return removed


def _fitting(database: Database, rules: Sequence[Rule], *, muted: bool) -> set[str]:
    by_entity: defaultdict[str | None, list[Rule]] = defaultdict(list)
    for rule in rules:  # those of a network are tried on every incident, like those of no entity
        by_entity[None if "/" in (rule.entity or "") else rule.entity].append(rule)
    found = set()
    for id_, entity in database.run("SELECT id, entity FROM incidents WHERE muted = ?", [muted]):
        if likely := by_entity[None] + by_entity[entity]:
            alert = json.loads(database.value("SELECT strongest FROM incidents WHERE id = ?", [id_]))
            if any(rule.matches(alert, alert["fields"]) for rule in likely):
                found.add(id_)
    return found


def _mark(database: Database, ids: set[str], *, muted: bool) -> None:
    database.run(
        "UPDATE incidents SET muted = ? WHERE id IN (SELECT value FROM json_each(?))",
        [muted, to_json([*ids])],
    )
