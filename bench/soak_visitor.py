"""Uses the web page and its API all through the soak."""

from __future__ import annotations

import json
import secrets
import socket
import threading
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

_PAGES = "/ /hosts /hosts/10.0.1.10 /api/hosts/www.site1.example /mutes /health /api/status"
_PAUSE_S = 0.2
_PATIENCE_S = 120
_MOST_VERDICTS = 10


class Visitor(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.token = secrets.token_hex(16)
        self.answers: Counter[str] = Counter()
        """By status. A daemon that is down gives `none`."""
        self.judged: set[str] = set()
        """The incidents whose verdicts the server has acknowledged."""
        self.rounds = 0
        self._leaving = threading.Event()

    def run(self) -> None:
        while not self._leaving.is_set():
            with suppress(ConnectionError):
                self._look_around()
                self.rounds += 1

    def leave(self) -> None:
        self._leaving.set()
        self.join()

    def ask(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        """Raises `ConnectionError` unless the answer is 200."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self._leaving.wait(_PAUSE_S)
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE_S)) as connection:
                connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
                response = connection.getresponse()
                status, text = str(response.status), response.read()
        except TimeoutError:
            status = "timeout"
        except (OSError, HTTPException):
            status = "none"
        self.answers[status] += 1
        if status != "200":
            raise ConnectionError(f"{path}: {status}")
        return text

    def _look_around(self) -> None:
        for incident in json.loads(self.ask("/api/incidents"))["incidents"][:1]:
            self.ask(f"/incidents/{incident['id']}")
            if incident["id"] not in self.judged and len(self.judged) < _MOST_VERDICTS:
                self.ask(f"/api/incidents/{incident['id']}/verdict", {"verdict": "bad"})
                self.judged.add(incident["id"])
        for path in _PAGES.split():
            self.ask(path)
