"""Serves /metrics and /healthz."""

from __future__ import annotations

import errno
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from streamdet._api.errors import UsageError
from streamdet._daemon.fit_threads import FitThreads
from streamdet._daemon.monitoring.health import Health
from streamdet._daemon.monitoring.metrics import HealthCollector
from streamdet._daemon.process import Failure

log = logging.getLogger("streamdet")

_MAX_CLIENTS = 16


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, latest: Callable[[], Health], refits: FitThreads) -> None:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        self.address_family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self.latest, self.registry = latest, CollectorRegistry()
        self.registry.register(HealthCollector(latest, refits))
        ProcessCollector(registry=self.registry)
        self._places = threading.Semaphore(_MAX_CLIENTS)
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # the client left
        except Exception as error:
            log.warning("could not serve the metrics: %r", error)
        finally:
            self._places.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            encode, media_type = choose_encoder(self.headers.get("Accept", ""))
            self._answer(200, encode(self.server.registry), media_type)
        elif path == "/healthz":
            health = self.server.latest()
            lines = [health.condition(), *(hang.text for hang in health.hangs)]
            self._answer(200 if lines[0] == "ok" else 503, "".join(f"{line}\n" for line in lines).encode())
        else:
            self._answer(404, b"Try /metrics or /healthz.\n")

    def log_message(self, format: str, *args: Any) -> None:
        """A scrape is not news."""

    def _answer(self, status: int, body: bytes, media_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(address: tuple[str, int], latest: Callable[[], Health], refits: FitThreads) -> Iterator[None]:
    host, port = address
    shown = f"[{host}]" if ":" in host else host
    try:
        server = _Server(host, port, latest, refits)
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", error)
        is_busy = getattr(error, "errno", None) == errno.EADDRINUSE  # which a restart may mend
        raise (Failure if is_busy else UsageError)(
            f"--metrics: cannot listen on {shown}:{port}: {why}."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="metrics", daemon=True).start()
        log.info("serving http://%s:%d/metrics and /healthz", shown, server.server_address[1])
        try:
            yield
        finally:
            server.shutdown()
