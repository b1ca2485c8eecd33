"""What is round every view."""

from __future__ import annotations

import time
from typing import Any

from flask import current_app, request

from streamdet._state.database import Database
from streamdet._state.status import read_status
from streamdet._web.pages.trouble import trouble_in


def surroundings(database: Database) -> dict[str, Any]:
    status = read_status(database, time.time())
    return {"status": status, "totals": status["incidents"], "trouble": trouble_in(status)}


def render(template: str, **content: Any) -> str:
    page: str = current_app.extensions["templates"].get_template(template).render(content, request=request)
    return page
