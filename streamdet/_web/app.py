"""Puts the routes together, and words what goes wrong."""

from __future__ import annotations

import hashlib
import logging

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError, ServiceUnavailable

from streamdet._api.errors import UsageError
from streamdet._views.html.templates import asset, environment
from streamdet._web import actions, api, links
from streamdet._web.access import Access
from streamdet._web.pages import frame, health, hosts, incident, mutes, queue
from streamdet._web.site import Site
from streamdet._web.store import Store

log = logging.getLogger("streamdet")

_PACKAGE = "streamdet._web"


def make_app(site: Site, store: Store) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    templates = environment(_PACKAGE)
    templates.globals |= {"link": links.link, "linked": links.linked, "links": links}
    templates.globals |= {"is_temporary": site.is_temporary, "edition": _add_assets(app)}
    app.extensions |= {"store": store, "templates": templates, "undoing": actions.Undoing()}
    Access(app, site)
    for module in (api, actions, queue, incident, hosts, mutes, health):
        app.register_blueprint(module.routes)
    app.register_error_handler(Exception, _explain)
    return app


def _add_assets(app: Flask) -> str:
    """Returns a word for their addresses that changes when they do, so that a browser may keep them."""
    scripts = [asset("readout.js"), *(asset(name, _PACKAGE) for name in ("live.js", "actions.js", "keys.js"))]
    assets = {
        "page.css": (asset("shared.css") + asset("page.css", _PACKAGE), "text/css"),
        "page.js": ("\n".join(scripts), "text/javascript"),
    }

    @app.get("/assets/<name>", endpoint="asset")
    def send(name: str) -> Response:
        text, media_type = assets.get(name) or abort(404)
        return Response(text, mimetype=media_type, headers={"Cache-Control": "max-age=86400"})

    return hashlib.sha256(str(assets).encode()).hexdigest()[:12]


def _explain(error: Exception) -> Response:
    if isinstance(error, UsageError):
        error = BadRequest(f"{str(error)[:1].upper()}{str(error)[1:]}")
    elif isinstance(error, OSError):
        error = ServiceUnavailable(f"Cannot use the state directory: {error.strerror}.")
    elif not isinstance(error, HTTPException):
        log.warning("the page could not answer %s: %r", request.path, error)
        error = InternalServerError("Something went wrong. The server's log says what.")
    if request.path.startswith(("/api/", "/actions/")):
        response = jsonify(error=error.description)
    else:
        response = Response(frame.render("error.html", error=error))
    response.status_code = error.code or 500
    response.headers.extend(pair for pair in error.get_headers() if pair[0] == "Allow")
    return response
