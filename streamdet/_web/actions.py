"""What the page's buttons do. Each answers with a sentence, and a key that undoes it. Not public."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from typing import Any

from flask import Blueprint, current_app
from werkzeug.exceptions import BadRequest, Conflict, Gone

from streamdet._daemon.plugins.reasons import require_reason
from streamdet._state import feedback, triage, undo
from streamdet._state.addresses import parse_entity, parse_network, parse_port
from streamdet._state.database import Database
from streamdet._state.incidents import Incident, Selection, select
from streamdet._state.mutes import Rule, plain_name
from streamdet._text.amounts import counted, length_of_time
from streamdet._text.durations import parse_duration
from streamdet._views.wording import short
from streamdet._web import asking
from streamdet._web.store import store

routes = Blueprint("actions", __name__, url_prefix="/actions")

_MAX_AT_ONCE = 200  # each change holds the lock that the daemon's commits need
_MAX_UNDOS = 50


class Undoing:
    """The latest changes. Used only while writing, which one request does at a time."""

    def __init__(self) -> None:
        self.changes: dict[str, undo.Change] = {}

    def keep(self, change: undo.Change) -> str:
        self.changes[key := secrets.token_hex(8)] = change
        if len(self.changes) > _MAX_UNDOS:
            del self.changes[next(iter(self.changes))]
        return key


@routes.post("/verdict")
def give_verdict() -> dict[str, str]:
    fields = asking.body(ids=list, verdict=str)
    verdict = asking.verdict(fields)

    def act(database: Database, chosen: list[Incident]) -> str:
        for incident in chosen:
            triage.judge(database, incident, verdict, incident.note)
        return f"Marked {_about(chosen)} {verdict}." if verdict else f"Took the verdict off {_about(chosen)}."

    return _change(_ids(fields), act)


@routes.post("/note")
def write_note() -> dict[str, str]:
    fields = asking.body(ids=list, note=str)
    note = (fields.get("note") or "").strip()

    def act(database: Database, chosen: list[Incident]) -> str:
        for incident in chosen:
            feedback.annotate(database, incident.id, note)
        return f"{'Saved' if note else 'Removed'} the note on {_about(chosen)}."

    return _change(_ids(fields), act)


@routes.post("/mute")
def mute() -> dict[str, str]:
    """Either the host and behaviour of each incident, or one rule that is spelled out."""
    fields = asking.body(ids=list, entity=str, to=str, port=str, reason=str, duration=str, note=str)
    seconds = asking.parsed("For", fields.get("duration"), parse_duration)
    spelled_out = [] if "ids" in fields else [_rule(fields)]

    def act(database: Database, chosen: list[Incident]) -> str:
        rules = spelled_out or list(dict.fromkeys(map(triage.rule_for, chosen)))
        triage.mute(database, rules, fields.get("note") or "", seconds and time.time() + seconds)
        return f"Muted {_in_words(rules)} {f'for {length_of_time(seconds)}' if seconds else 'until undone'}."

    return _change([] if spelled_out else _ids(fields), act)


@routes.post("/unmute")
def unmute() -> dict[str, str]:
    """Either one mute, or all that fit the incidents."""
    fields = asking.body(ids=list, number=int)

    def act(database: Database, chosen: list[Incident]) -> str:
        rules = triage.unmute(database, chosen, fields.get("number"))
        return f"No longer muting {_in_words(rules) if rules else _about(chosen)}."

    return _change(_ids(fields) if fields.get("number") is None else [], act)


@routes.post("/undo")
def take_back() -> dict[str, str]:
    key = asking.body(key=str).get("key")
    with store().writing() as database:
        if (change := current_app.extensions["undoing"].changes.get(key)) is None:
            raise Gone("That can no longer be undone.")
        if not undo.revert(database, change):
            raise Conflict("That has been changed again since, and so was not undone.")
    return {"said": "Undone."}


def _change(ids: list[str], act: Callable[[Database, list[Incident]], str]) -> dict[str, str]:
    with store().writing() as database:
        chosen = [asking.incident(database, one) for one in ids]
        with undo.recording(database, [one.id for one in chosen]) as change:
            said = act(database, chosen)
        return {"said": said, "undo": current_app.extensions["undoing"].keep(change)}


def _ids(fields: dict[str, Any]) -> list[str]:
    ids = fields.get("ids") or []
    if not 0 < len(ids) <= _MAX_AT_ONCE or not all(isinstance(one, str) for one in ids):
        raise BadRequest(f"Choose from 1 to {_MAX_AT_ONCE} incidents.")
    return list(dict.fromkeys(ids))


def _rule(fields: dict[str, Any]) -> Rule:
    port, proto = asking.parsed("Port", fields.get("port"), parse_port) or (None, None)
    rule = Rule(
        asking.parsed("About", fields.get("entity"), parse_entity),
        asking.parsed("To", fields.get("to"), parse_network),
        port,
        proto,
        asking.parsed("Behaviour", fields.get("reason"), plain_name),
    )
    if rule == Rule():
        raise BadRequest("Say what to mute: a host, a destination, a port or a behaviour.")
    if rule.reason:
        with store().reading() as database:
            recorded, _ = select(database, Selection())
        require_reason(rule.reason, recorded, "Behaviour")
    return rule


def _about(chosen: list[Incident]) -> str:
    entity = chosen[0].alert["entity"]
    return short(entity) if len(chosen) == 1 and entity else counted(len(chosen), "incident")


def _in_words(rules: list[Rule]) -> str:
    return short(str(rules[0]), 160) if len(rules) == 1 else f"{len(rules)} kinds of alert"
