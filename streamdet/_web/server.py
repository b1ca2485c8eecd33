"""The HTTP server, and its limits."""

from __future__ import annotations

import logging
import os
import socket
import threading
from importlib import import_module
from pathlib import Path

import waitress  # type: ignore[import-untyped]

from streamdet._daemon.process import tune_malloc
from streamdet._web.app import make_app
from streamdet._web.site import Site
from streamdet._web.store import Store


def serve(listener: socket.socket, site: Site) -> None:
    """Never returns."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a request that waits its turn is no news
    store = Store(Path(site.directory))
    store.wait_until_made()
    # Both allocators would keep what each answer took, which grows with the history of the host.
    tune_malloc(kept_bytes=512 << 10)
    os.environ["_RJEM_MALLOC_CONF"] = "narenas:1,dirty_decay_ms:0,muzzy_decay_ms:0"
    # It needs Polars, which is slow to import.
    threading.Thread(target=import_module, args=["streamdet._state.hosts.profile"], daemon=True).start()
    # waitress reads a whole request before a thread takes it, so a slow client holds only a socket.
    waitress.create_server(
        make_app(site, store),
        sockets=[listener],
        ident="streamdet",
        max_request_header_size=32 << 10,  # cookies are shared with all else on this host
        max_request_body_size=64 << 10,
        connection_limit=900,
        asyncore_use_poll=True,
        channel_timeout=20,
        cleanup_interval=5,
        log_socket_errors=False,
    ).run()
