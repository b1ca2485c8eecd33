"""One limit on a whole try. A socket's own timeout starts again with every byte, and no lookup heeds it."""

from __future__ import annotations

import socket
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

import streamdet


class Deadline:
    """Enter it for each try. When the time is up it cuts the try's connections, and the block fails."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._lookup: Future[list[Any]] | None = None

    def __enter__(self) -> Deadline:
        self._ends_at, self._guards = time.monotonic() + self._timeout_s, ExitStack()
        return self

    def __exit__(self, *_: object) -> None:
        self._guards.close()
        # Even without an error: an answer that was cut off can look whole.
        if time.monotonic() >= self._ends_at:
            what = "looking up its name" if self._lookup else "it"
            raise streamdet.DeliveryError(f"timed out: {what} took over {self._timeout_s:g} s") from None

    def look_up(self, host: str, port: int, kind: socket.SocketKind) -> list[Any]:
        """A lookup cannot be cut short, so the next try waits for the same one. Threads do not pile up."""
        if self._lookup is None:
            self._lookup = Future()
            threading.Thread(target=_look_up, args=(self._lookup, host, port, kind), daemon=True).start()
        self._lookup.exception(self._left_s())
        finished, self._lookup = self._lookup, None
        return finished.result()

    def connect(self, address: tuple[str, int], *_: object) -> socket.socket:
        """In place of `socket.create_connection`."""
        *others, last = self.look_up(*address, socket.SOCK_STREAM)
        for entry in others:
            with suppress(OSError):  # an address that never answers must leave time for the next
                return self._connect(entry, self._left_s() / 2)
        return self._connect(last, self._left_s())

    def guard(self, connection: socket.socket) -> socket.socket:
        """Brings a connection under this try's limit."""
        # A second descriptor, as TLS takes over the first.
        twin = socket.fromfd(connection.fileno(), connection.family, connection.type)
        self._guards.enter_context(twin)
        timer = threading.Timer(self._left_s(), _cut, [twin])
        timer.daemon = True
        timer.start()
        self._guards.callback(timer.join)
        self._guards.callback(timer.cancel)
        connection.settimeout(self._timeout_s)
        return connection

    def _connect(self, entry: Any, timeout_s: float) -> socket.socket:
        family, kind, protocol, _, peer = entry
        connection = socket.socket(family, kind, protocol)
        try:
            connection.settimeout(timeout_s)
            connection.connect(peer)
            return self.guard(connection)
        except OSError:
            connection.close()
            raise

    def _left_s(self) -> float:
        if (left_s := self._ends_at - time.monotonic()) <= 0:
            raise TimeoutError
        return left_s


def _look_up(result: Future[list[Any]], host: str, port: int, kind: socket.SocketKind) -> None:
    try:
        result.set_result(socket.getaddrinfo(host, port, type=kind))
    except Exception as error:
        result.set_exception(error)


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
