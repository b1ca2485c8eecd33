"""One incident's story."""

from __future__ import annotations

import time

from flask import Blueprint

from streamdet._state import hosts, incidents, listing, mutes
from streamdet._state.incidents import Selection
from streamdet._web import asking
from streamdet._web.pages.frame import render, surroundings
from streamdet._web.pages.graph import graph_of
from streamdet._web.store import store

routes = Blueprint("incident", __name__)

_RELATED = 6


@routes.get("/incidents/<typed_id>")
def show(typed_id: str) -> str:
    with store().reading() as database:
        incident = asking.incident(database, typed_id)
        alert, graph = incident.alert, graph_of(database, incident)
        entity = alert["entity"]
        related = (
            incidents.select(database, Selection(entity=entity, limit=_RELATED + 1))[0] if entity else []
        )
        mentioned = [entity, *alert["hosts"], *incident.activity.peers, *(graph.entities() if graph else ())]
        names = {one: few[0] for one, few in hosts.names_of(database, filter(None, mentioned)).items()}
        active = mutes.active(database, time.time())
        return render(
            "incident.html",
            **surroundings(database),
            incident=incident,
            names=names | alert["names"],
            graph=graph,
            records=incidents.records(database, incident),
            related=[one for one in related if one.id != incident.id][:_RELATED],
            following=listing.next_to_review(database, incident.id),
            mutes=[one for one in active if one.rule.matches(alert, incident.fields)],
        )
