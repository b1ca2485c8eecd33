"""The state directory, opened afresh for each request."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from flask import current_app
from werkzeug.exceptions import ServiceUnavailable

from streamdet._api.errors import UsageError
from streamdet._state.database import Database

_START_S = 30.0
_PAUSE_S = 0.05


class Store:
    """Unlike `visit`, it neither checks every page nor upgrades, which would take the daemon's lock."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._writer = threading.Lock()
        self._next_write = 0.0

    def wait_until_made(self) -> None:
        """A daemon that has just started may still be making or upgrading it."""
        deadline = time.monotonic() + _START_S
        while time.monotonic() < deadline:
            with suppress(ServiceUnavailable), closing(self._open()):
                return
            time.sleep(_PAUSE_S)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with closing(self._open()) as database, database.transaction(writes=False):
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One at a time, with a pause after each, in which the daemon can always take the write lock."""
        with self._writer:
            time.sleep(max(0, self._next_write - time.monotonic()))
            try:
                with closing(self._open()) as database, database.transaction():
                    yield database
            finally:
                self._next_write = time.monotonic() + _PAUSE_S

    def _open(self) -> Database:
        try:
            database = Database(self.directory)
            try:
                database.verify(every_page=False)
                if not database.is_current:
                    raise UsageError("it has not been upgraded yet")
            except BaseException:
                database.close()
                raise
        except (OSError, UsageError) as error:
            why = getattr(error, "strerror", error)
            raise ServiceUnavailable(f"Cannot read {self.directory}: {why}") from error
        return database


def store() -> Store:
    """That of the request in hand."""
    found: Store = current_app.extensions["store"]
    return found
