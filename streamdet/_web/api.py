"""The JSON API. It is public: docs/web.md describes it."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from flask import Blueprint, request
from werkzeug.exceptions import BadRequest

from streamdet._state import hosts, incidents, triage
from streamdet._state.status import read_status
from streamdet._text.suggest import suggest
from streamdet._web import asking
from streamdet._web.store import store

routes = Blueprint("api", __name__, url_prefix="/api")

_MOST = 1000
_FILTERS = {
    "q",
    "entity",
    "behaviour",
    "since",
    "until",
    "verdict",
    "muted",
    "held",
    "sort",
    "limit",
    "offset",
}


@routes.get("/incidents")
def list_incidents() -> dict[str, Any]:
    if unknown := sorted(request.args.keys() - _FILTERS - {"token"}):  # or a typo would select everything
        raise BadRequest(f"There is no parameter {unknown[0][:40]!r}. {suggest(unknown[0][:40], _FILTERS)}")
    wanted = replace(
        asking.selection(),
        verdict=asking.argument("verdict", asking.one_of(("bad", "ok", "none"))),
        muted=asking.argument("muted", asking.flag),
        held=asking.argument("held", asking.flag),
        limit=_limit(_MOST),
        offset=asking.argument("offset", asking.whole) or 0,
    )
    with store().reading() as database:
        found, total = incidents.select(database, wanted)
    return {"incidents": [one.to_dict() for one in found], "total": total}


@routes.get("/incidents/<typed_id>")
def show_incident(typed_id: str) -> dict[str, Any]:
    with store().reading() as database:
        incident = asking.incident(database, typed_id)
        return incident.to_dict() | {"records": incidents.records(database, incident)}


@routes.post("/incidents/<typed_id>/verdict")
def give_verdict(typed_id: str) -> dict[str, Any]:
    fields = asking.body(verdict=str, note=str)
    verdict = asking.verdict(fields)
    with store().writing() as database:
        incident = asking.incident(database, typed_id)
        triage.judge(database, incident, verdict, fields.get("note"))
        return incidents.find(database, incident.id).to_dict()


@routes.get("/hosts/<path:who>")
def show_host(who: str) -> dict[str, Any]:
    if (entity := asking.parsed("host", who, asking.who)) is None:
        raise BadRequest("Give an address, a network or a name.")
    with store().reading() as database:
        return hosts.look_up(database, entity, _limit(100))


@routes.get("/status")
def show_status() -> dict[str, Any]:
    with store().reading() as database:
        return read_status(database, time.time())


def _limit(usual: int) -> int:
    limit = asking.argument("limit", asking.whole)
    return usual if limit is None else min(limit, _MOST)
