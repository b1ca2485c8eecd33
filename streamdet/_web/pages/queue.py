"""The queue: what needs review, worst first."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from flask import Blueprint

from streamdet._state import hosts, incidents, listing, traffic
from streamdet._state.addresses import parse_network
from streamdet._state.database import Database
from streamdet._state.incidents import Selection
from streamdet._views.html.coverage import coverage_of
from streamdet._views.html.overview import overview_of
from streamdet._web import asking
from streamdet._web.pages.frame import render, surroundings
from streamdet._web.store import store

routes = Blueprint("queue", __name__)

_PAGE = 50
_HOSTS = 6
_CHART_MINUTES = 14 * 24 * 60
_TABS = {"open": "To review", "bad": "Bad", "ok": "OK", "muted": "Muted", "held": "Held back", "all": "All"}


@routes.get("/")
def show() -> str:
    filters = asking.selection()
    tab = asking.argument("show", asking.one_of(_TABS)) or "open"
    with store().reading() as database:
        frame = surroundings(database)
        is_filtered = filters != Selection(order=filters.order)
        ids = listing.by_state(database, filters)
        counts = {name: len(each) for name, each in ids.items()}
        last_page = max(1, -(-counts[tab] // _PAGE))
        page = min(max(asking.argument("page", asking.whole) or 1, 1), last_page)
        offset = (page - 1) * _PAGE
        found = [incidents.find(database, one) for one in ids[tab][offset : offset + _PAGE]]
        since = listing.start_of_latest(database, _CHART_MINUTES, filters.until)
        minutes = traffic.minutes(database, max(since, filters.since or since), filters.until)
        return render(
            "queue.html",
            **frame,
            coverage=coverage_of(frame["status"]),
            overview=overview_of(minutes, found, offset + 1),
            incidents=found,
            offset=offset,
            page=page,
            last_page=last_page,
            tab=tab,
            tabs=_TABS,
            counts=counts,
            is_filtered=is_filtered,
            filters=filters,
            behaviours=listing.behaviours(database),
            hosts=_hosts(database, filters.text or ""),
        )


def _hosts(database: Database, text: str) -> list[dict[str, Any]]:
    """A host that is in no incident may still be what the search is for."""
    with suppress(ValueError):
        address = parse_network(text)
        return [{"entity": address, "names": hosts.names_of(database, [address]).get(address, [])}]
    return hosts.search(database, text, _HOSTS)
