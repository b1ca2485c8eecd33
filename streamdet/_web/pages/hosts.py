"""What is remembered of one host, and the search for one."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import Any

from flask import Blueprint, redirect
from werkzeug import Response

from streamdet._state import hosts, incidents, listing
from streamdet._state.addresses import parse_network
from streamdet._text.durations import HOUR_S
from streamdet._views.series import Series, series_of
from streamdet._web import asking, links
from streamdet._web.pages.frame import render, surroundings
from streamdet._web.store import store

routes = Blueprint("hosts", __name__)

_ROWS = 20
_MOST_ROWS = 1000
_INCIDENTS = 5
_FOUND = 60
_COLUMNS = 96
_LEAST_HOURS = 24
_AMOUNTS = ("calls_out", "calls_in", "bytes_out", "bytes_in")


@routes.get("/hosts")
def find() -> str | Response:
    text = asking.argument("q", asking.search) or ""
    with suppress(ValueError):
        return redirect(links.host(parse_network(text)))
    with store().reading() as database:
        if text:
            found = hosts.search(database, text, _FOUND)
        else:
            entities = listing.entities(database, _FOUND)
            names = hosts.names_of(database, entities)
            found = [{"entity": one, "names": names.get(one, [])} for one in entities]
        is_domain = links.host(text).startswith("/hosts/") and "." in text
        return render(
            "hosts.html",
            **surroundings(database),
            text=text,
            found=found,
            is_domain=is_domain,
            suspects=listing.suspects(database),
        )


@routes.get("/hosts/<path:who>")
def show(who: str) -> str | Response:
    try:
        who = asking.who(who)
    except ValueError:
        return redirect(links.search(who))
    rows = min(asking.argument("rows", asking.whole) or _ROWS, _MOST_ROWS)
    peer, caller = (asking.argument(name, asking.search) for name in ("to", "from"))
    with store().reading() as database:
        host = hosts.look_up(database, who, rows, peer=peer, caller=caller)
        pair = (host["entity"], peer) if peer else (caller, host["entity"]) if caller else None
        began = listing.first_minute(database)
        return render(
            "host.html",
            **surroundings(database),
            host=host,
            incidents=[incidents.find(database, one["id"]) for one in host["incidents"][:_INCIDENTS]],
            pair=pair,
            series=_series(host["hours"]),
            rows=rows,
            more_rows=min(10 * rows, _MOST_ROWS),
            suspects=listing.suspects(database),
            appeared_s=_seconds(host["first_seen"]) - began if began and host["first_seen"] else 0,
        )


def _series(hours: list[dict[str, Any]]) -> dict[str, Series]:
    """Of each amount that is not always nothing."""
    times = [_seconds(hour["time"]) for hour in hours]
    # A short history is drawn with the quiet day before it, which shows that it is new.
    lead_in = (
        [(times[-1] - _LEAST_HOURS * HOUR_S, 0, 0.0)]
        if times and times[-1] - times[0] < _LEAST_HOURS * HOUR_S
        else []
    )
    found = {}
    for name in _AMOUNTS:
        steps = [(time, hour[name], 0.0) for time, hour in zip(times, hours, strict=True)]
        if (series := series_of(lead_in + steps, HOUR_S, _COLUMNS)) and any(series.records):
            found[name] = series
    return found


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())
