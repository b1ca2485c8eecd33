"""What a server is given: a socket, a state directory and a token. Imports nothing heavy."""

from __future__ import annotations

import logging
import os
import secrets
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from streamdet._daemon.process import Failure

log = logging.getLogger("streamdet")

DEFAULT_ADDRESS = "127.0.0.1", 8480

_TOKEN_BYTES = 24
_SHORT_TOKEN = 16


@dataclass(frozen=True)
class Site:
    directory: str
    token: str
    port: int
    names: list[str]
    """Those that a request may be addressed to, besides addresses."""
    is_local: bool
    is_temporary: bool = False
    """The directory ends with the daemon."""


def listen(address: tuple[str, int]) -> socket.socket:
    host, port = address
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(place, family=family)
    except (OSError, UnicodeError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise Failure(f"cannot serve the page on {_in_link(host)}:{port}: {why}.") from error


def announce(listener: socket.socket, host: str, directory: Path, *, is_temporary: bool = False) -> Site:
    """Makes the site, and says where it is. `host` is what the user asked to listen on."""
    bound, port = listener.getsockname()[:2]
    address, given = ip_address(bound), os.environ.get("STREAMDET_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(_TOKEN_BYTES)
    names = ["localhost", host, *os.environ.get("STREAMDET_WEB_NAMES", "").replace(",", " ").split()]
    if not address.is_loopback:
        names.append(socket.gethostname())
        log.warning("other machines can reach the page, in plain HTTP. Use a tunnel, or a proxy with TLS.")
    if len(token) < _SHORT_TOKEN:
        log.warning("STREAMDET_TOKEN is short enough to guess; give it %d characters or more.", _SHORT_TOKEN)
    if address.is_unspecified:
        bound = "127.0.0.1" if address.version == 4 else "::1"
    # A token that was given outlives this run, and so is kept out of its log.
    rest = " and takes the token in STREAMDET_TOKEN" if given else f"?token={token}"
    with suppress(OSError):  # also with --quiet, as there is no other way in
        print(
            f"streamdet: the page is at http://{_in_link(bound)}:{port}/{rest}", file=sys.stderr, flush=True
        )
    lowered = [name.lower() for name in names]
    return Site(str(directory.absolute()), token, port, lowered, address.is_loopback, is_temporary)


def _in_link(host: str) -> str:
    return f"[{host}]" if ":" in host else host
