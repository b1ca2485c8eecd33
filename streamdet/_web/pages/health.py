"""Whether the logs are being read and understood."""

from __future__ import annotations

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
    folder = _shared_folder([one["name"] for one in frame["status"]["streams"]])
    return render("health.html", **frame, held=held, folder=folder)


def _shared_folder(names: list[str]) -> str:
    folders = {name[: name.rfind("/") + 1] for name in names}
    return folders.pop() if len(folders) == 1 and "://" not in names[0] else ""
