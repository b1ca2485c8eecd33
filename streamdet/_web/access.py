"""Who may ask, and what a browser may do with the answer."""

from __future__ import annotations

import hmac
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, redirect, request
from werkzeug import Response
from werkzeug.exceptions import Forbidden, MisdirectedRequest, Unauthorized

from streamdet._web.site import Site

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_READS = ("GET", "HEAD")


class Access:
    def __init__(self, app: Flask, site: Site) -> None:
        self._site = site
        # A browser sends a cookie to every port of a host. So each has its own, and none holds the token.
        self._cookie = f"streamdet-{site.port}"
        self._session = hmac.new(_bytes(site.token), b"session", "sha256").hexdigest()
        app.before_request(self._admit)
        app.after_request(_with_headers)

    def _admit(self) -> Response | None:
        if not self._is_our_host(request.headers.get("Host", "")):
            raise MisdirectedRequest("This server has no such name. STREAMDET_WEB_NAMES gives it more.")
        if _is_from_elsewhere():
            raise Forbidden("This request came from another site.")
        if request.endpoint == "asset":  # the form that asks for the token needs them
            return None
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            self._require(token.encode("latin-1"))
            return None
        if not request.path.startswith(("/api/", "/actions/")) and "token" in request.values:
            return self._sign_in(request.values["token"])
        if not hmac.compare_digest(_bytes(request.cookies.get(self._cookie, "")), _bytes(self._session)):
            raise Unauthorized("This needs the token.")
        if request.method not in _READS and not (request.origin and request.is_json):
            raise Forbidden("A change must come from the page itself, or with the token.")
        return None

    def _is_our_host(self, header: str) -> bool:
        """Another site can point its own name at this address, and so pass for the page."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if "@" in header or "/" in header:
                return False
            return name in self._site.names or ip_address(name).is_loopback or not self._site.is_local
        except ValueError:
            return False

    def _require(self, token: bytes) -> None:
        if not hmac.compare_digest(token.strip(), _bytes(self._site.token)):
            raise Unauthorized("That is not the token.")

    def _sign_in(self, token: str) -> Response:
        """Takes the token out of the address, and so out of what is copied and bookmarked."""
        self._require(_bytes(token))
        query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "token"])
        response = redirect(f"/{quote(request.path.lstrip('/'), safe='/:')}{query and '?'}{query}", 303)
        # Lax, so that a link in a chat opens. Nothing that a link can ask for changes anything.
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="Lax")
        return response


def _is_from_elsewhere() -> bool:
    host = request.headers["Host"].lower()
    if request.origin is not None and request.origin.lower() not in (f"http://{host}", f"https://{host}"):
        return True
    is_link = request.method in _READS and request.headers.get("Sec-Fetch-Dest") == "document"
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") and not is_link


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if response.status_code == Unauthorized.code:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
