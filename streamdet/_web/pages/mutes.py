"""The mutes in force."""

from __future__ import annotations

import time

from flask import Blueprint

from streamdet._state import listing, mutes
from streamdet._web.pages.frame import render, surroundings
from streamdet._web.store import store

routes = Blueprint("mutes", __name__)


@routes.get("/mutes")
def show() -> str:
    with store().reading() as database:
        active = mutes.active(database, time.time())
        return render(
            "mutes.html",
            **surroundings(database),
            mutes=active[::-1],
            behaviours=listing.behaviours(database),
        )
