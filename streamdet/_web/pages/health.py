"""Whether the logs are being read and understood."""

from __future__ import annotations

from os.path import commonprefix

from flask import Blueprint

from streamdet._state import incidents
from streamdet._state.incidents import Selection
from streamdet._web.pages.frame import render, surroundings
from streamdet._web.store import store

routes = Blueprint("health", __name__)

_HELD = 5


@routes.get("/health")
def show() -> str:
    with store().reading() as database:
        frame = surroundings(database)
        held, _ = incidents.select(database, Selection(held=True, limit=_HELD))
    start = commonprefix([one["name"] for one in frame["status"]["streams"]])
    folder = start[: start.rfind("/") + 1] if "://" not in start else ""
    return render("health.html", **frame, held=held, folder=folder)
