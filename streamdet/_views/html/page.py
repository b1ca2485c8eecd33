"""The report: one HTML file that needs nothing else.

Log text reaches the page only through the template's auto-escaping. Should that ever fail, the content
security policy still lets only the page's own script and styles run, and nothing load.
"""

from __future__ import annotations

import base64
import hashlib
import time
from collections import Counter
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from streamdet._state import incidents, mutes, traffic
from streamdet._state.database import Database
from streamdet._state.incidents import Incident, Selection
from streamdet._text.amounts import counted, length_of_time
from streamdet._text.escaping import printable
from streamdet._views import wording
from streamdet._views.html import charts
from streamdet._views.series import Series, series_of

_RECORDS = 4
_OVERVIEW_COLUMNS = 180
_INCIDENT_COLUMNS = 64
_LEAST_INCIDENT_COLUMNS = 16
_MARKERS = 20
_MARKER_GAP_PERCENT = 1.5
SIGNATURE = b'<meta name="generator" content="streamdet">'


def page_content(database: Database, wanted: Selection) -> dict[str, Any]:
    found, matching = incidents.select(database, wanted)
    minutes = traffic.minutes(database, wanted.since, wanted.until)
    overview = series_of(minutes, traffic.MINUTE_S, _OVERVIEW_COLUMNS)
    is_cut = wanted.since is not None or wanted.until is not None
    return {
        "incidents": found,
        "matching": matching,
        "records": {one.id: incidents.records(database, one, _RECORDS) for one in found},
        "states": Counter(map(_state_of, found)),
        "behaviours": sorted(Counter(one.alert["behaviour"] for one in found).items()),
        "entities": len({one.alert["entity"] for one in found} - {None}),
        "records_read": sum(step[1] for step in minutes) if is_cut else traffic.line_totals(database)["good"],
        "overview": overview,
        "markers": _markers(found, overview) if overview else [],
        "sources": database.fact("latest_run", {}).get("sources", []),
        "mutes": mutes.active(database, time.time()),
        "directory": database.directory,
        "now": time.time(),
    }


def _state_of(incident: Incident) -> str:
    return incident.verdict or ("muted" if incident.muted else "open")


def _markers(found: list[Incident], overview: Series) -> list[tuple[int, Incident, float]]:
    """The strongest incidents that have room, with their places in percent. The last is drawn on top."""
    markers: list[tuple[int, Incident, float]] = []
    for number, incident in enumerate(found[:_MARKERS], 1):
        place = -1 if incident.time is None else round(100 * overview.share(incident.time), 2)
        if 0 <= place <= 100 and all(abs(place - taken) >= _MARKER_GAP_PERCENT for *_, taken in markers):
            markers.append((number, incident, place))
    return markers[::-1]


def _incident_series(incident: Incident) -> Series | None:
    activity = incident.activity
    return series_of(activity.steps, activity.step_s, _INCIDENT_COLUMNS, at_least=_LEAST_INCIDENT_COLUMNS)


def render(content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": charts,
        "say": wording,
        "leading": wording.leading,
        "counted": counted,
        "length_of_time": length_of_time,
        "series_of": _incident_series,
        "state_of": _state_of,
    }
    style, script = _asset("report.css"), _asset("report.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = environment.get_template("report.html")
    return template.render(content, style=Markup(style), script=Markup(script), policy=policy)


def _visible(value: object) -> object:
    """Control characters, such as one that reverses the text after it, are shown as escapes."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _asset(name: str) -> str:
    return (files("streamdet._views.html") / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
