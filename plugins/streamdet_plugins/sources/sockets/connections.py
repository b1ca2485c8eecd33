"""Stream sockets. Each connection is a stream with its own header and parser."""

from __future__ import annotations

import logging
import selectors
import socket
import time
from dataclasses import dataclass
from itertools import count

from pydantic import Field

import streamdet
from streamdet import Chunk
from streamdet_plugins.sources.sockets.frames import Deframer, Framing
from streamdet_plugins.sources.sockets.listener import Listener, UnixOptions, host_and_port

log = logging.getLogger(__name__)

_POLL_BYTES = 1 << 20
_MIN_SHARE_BYTES = 4096
_ACCEPTS_PER_POLL = 256
_MAX_HELD_BYTES = 32 << 20  # of all clients' unfinished frames


class ConnectionOptions(streamdet.Options):
    max_connections: int = Field(600, ge=1)
    idle_timeout_s: float = Field(86400.0, gt=0)
    framing: Framing = "auto"


@dataclass
class _Client:
    name: str
    heard_at: float
    deframer: Deframer


class _ConnectionSource(Listener):
    socket_type = socket.SOCK_STREAM

    def open(self) -> None:
        super().open()
        self._clients: dict[socket.socket, _Client] = {}
        self._numbers = count(1)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self.socket, selectors.EVENT_READ, self.socket)

    def poll(self, timeout_s: float) -> list[Chunk]:
        ready = [key.data for key, _ in self._selector.select(timeout_s)]
        share = max(_MIN_SHARE_BYTES, _POLL_BYTES // max(1, len(ready)))
        chunks = [self._receive(connection, share) for connection in ready if connection is not self.socket]
        if self.socket in ready and (refused := self._accept(timeout_s)):
            chunks.append(Chunk(self.address, b"", losses={"refused_connections": refused}))
        return chunks + self._hang_up_on_idle() + self._hang_up_on_largest()

    def close(self) -> None:
        for connection in list(self._clients):
            self._hang_up(connection)
        self._selector.close()
        super().close()

    def _accept(self, timeout_s: float) -> int:
        """Returns how many clients were turned away."""
        refused = 0
        for _ in range(_ACCEPTS_PER_POLL):
            try:
                connection, peer = self.socket.accept()
            except BlockingIOError:
                break
            except OSError as error:
                log.warning("%s cannot accept a connection: %s.", self.address, error.strerror)
                time.sleep(timeout_s)  # out of descriptors, the listener stays ready and would spin
                break
            if len(self._clients) >= self.options.max_connections:
                log.warning(
                    "%s turned a client away: %d are connected. See sources.%s.max_connections.",
                    self.address,
                    len(self._clients),
                    self.name,
                )
                connection.close()
                refused += 1
                continue
            connection.setblocking(False)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            who = next(self._numbers) if self.is_unix else host_and_port(peer)
            deframer = Deframer(self.options.framing)
            self._clients[connection] = _Client(f"{self.name} client {who}", time.monotonic(), deframer)
            self._selector.register(connection, selectors.EVENT_READ, connection)
        return refused

    def _receive(self, connection: socket.socket, limit: int) -> Chunk:
        client = self._clients[connection]
        try:
            data = connection.recv(limit)
        except BlockingIOError:
            return Chunk(client.name, b"")
        except OSError as error:
            log.warning("lost %s: %s.", client.name, error.strerror)
            data = b""
        client.heard_at = time.monotonic()
        lines = client.deframer.feed(data)
        if data and not client.deframer.is_lost:
            return Chunk(client.name, lines)
        return self._hang_up(connection, lines)

    def _hang_up_on_idle(self) -> list[Chunk]:
        cutoff = time.monotonic() - self.options.idle_timeout_s
        idle = {
            connection: client for connection, client in self._clients.items() if client.heard_at < cutoff
        }
        for client in idle.values():
            log.info("closing %s, silent for %g s", client.name, self.options.idle_timeout_s)
        return [self._hang_up(connection) for connection in idle]

    def _hang_up_on_largest(self) -> list[Chunk]:
        held = {connection: client.deframer.held_bytes for connection, client in self._clients.items()}
        chunks = []
        while sum(held.values()) > _MAX_HELD_BYTES:
            del held[largest := max(held, key=held.__getitem__)]
            chunks.append(self._hang_up(largest, why="its unfinished frame was the largest of too many"))
        return chunks

    def _hang_up(
        self,
        connection: socket.socket,
        lines: bytes = b"",
        why: str = "a frame's byte count was wrong, or over 1 MiB",
    ) -> Chunk:
        self._selector.unregister(connection)
        connection.close()
        client = self._clients.pop(connection)
        lines += client.deframer.finish()
        if not client.deframer.is_lost:
            return Chunk(client.name, lines, last=True)
        log.warning("closed %s: %s.", client.name, why)
        return Chunk(client.name, lines, last=True, losses={"bad_frames": 1})


class TcpSource(_ConnectionSource):
    """Listens on tcp://HOST:PORT for clients that send lines."""

    name = "tcp"
    Options = ConnectionOptions


class UnixSource(_ConnectionSource):
    """Listens on the stream socket unix:///PATH for clients that send lines."""

    name = "unix"
    is_unix = True

    class Options(ConnectionOptions, UnixOptions):
        pass
