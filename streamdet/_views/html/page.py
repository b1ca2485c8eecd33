"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import time
from collections import Counter
from typing import Any

from markupsafe import Markup

from streamdet._state import incidents, mutes, traffic
from streamdet._state.database import Database
from streamdet._state.incidents import Selection
from streamdet._state.status import read_status
from streamdet._views.html.coverage import coverage_of
from streamdet._views.html.overview import overview_of
from streamdet._views.html.templates import asset, environment, state_of
from streamdet._views.wording import moment, short, words

_RECORDS = 4
SIGNATURE = b'<meta name="generator" content="streamdet">'


def page_content(database: Database, wanted: Selection) -> dict[str, Any]:
    now = time.time()
    found, matching = incidents.select(database, wanted)
    minutes = traffic.minutes(database, wanted.since, wanted.until)
    status = read_status(database, now)
    is_cut = wanted.since is not None or wanted.until is not None
    return {
        "incidents": found,
        "matching": matching,
        "selection": _in_words(wanted),
        "totals": status["incidents"],
        "coverage": coverage_of(status),
        "records": {one.id: incidents.records(database, one, _RECORDS) for one in found},
        "states": Counter(map(state_of, found)),
        "behaviours": sorted(Counter(one.alert["behaviour"] for one in found).items()),
        "records_read": sum(step[1] for step in minutes) if is_cut else status["good"],
        "overview": overview_of(minutes, found),
        "sources": status["sources"],
        "mutes": mutes.active(database, now),
        "directory": database.directory,
        "now": now,
    }


def _in_words(wanted: Selection) -> list[str]:
    verdicts = {"bad": "marked bad", "ok": "marked ok", "none": "without a verdict"}
    parts = [
        wanted.entity and f"involving {short(wanted.entity)}",
        wanted.behaviour and f"of the behaviour {words(wanted.behaviour)}",
        wanted.verdict and verdicts[wanted.verdict],
        wanted.muted is not None and ("muted" if wanted.muted else "not muted"),
        wanted.since is not None and f"from {moment(wanted.since, '%Y-%m-%d %H:%M')}",
        wanted.until is not None and f"before {moment(wanted.until, '%Y-%m-%d %H:%M')}",
    ]
    return [part for part in parts if isinstance(part, str)]


def render(content: dict[str, Any]) -> str:
    style, script = asset("shared.css") + asset("report.css"), asset("readout.js") + asset("report.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = environment().get_template("report.html")
    return template.render(content, style=Markup(style), script=Markup(script), policy=policy)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
