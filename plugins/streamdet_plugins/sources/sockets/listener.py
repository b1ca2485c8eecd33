"""What the socket sources share: reading an address, and binding to it."""

from __future__ import annotations

import errno
import logging
import socket
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic import Field

import streamdet
from streamdet import UsageError

log = logging.getLogger(__name__)


class UnixOptions(streamdet.Options):
    mode: str = Field("660", pattern=r"^0?[0-7]{3}$", coerce_numbers_to_str=True)


class Listener(streamdet.Source):
    """Binds when opened. `address` is then where it listens, with the real port in place of 0."""

    socket_type: ClassVar[socket.SocketKind]
    is_unix: ClassVar[bool] = False

    def open(self) -> None:
        if not self.follow:
            raise UsageError(f"{self.spec} never ends; read it with `streamdet watch`, without --once.")
        try:
            self.socket = self._bind_unix() if self.is_unix else self._bind_network()
        except OSError as error:
            problem = f"cannot listen on {self.spec}: {error.strerror or error}."
            if error.errno == errno.EADDRINUSE:  # no mistake in the config, and a restart may mend it
                raise OSError(error.errno, problem) from error
            raise UsageError(problem) from error
        self.socket.setblocking(False)
        bound = self.socket.getsockname()
        self.address = f"{self.name}://{bound if self.is_unix else host_and_port(bound)}"
        log.info("listening on %s", self.address)

    def close(self) -> None:
        if self.is_unix:
            Path(self.socket.getsockname()).unlink(missing_ok=True)
        self.socket.close()

    def _bind_network(self) -> socket.socket:
        try:
            url = urlsplit(self.spec)
            if url.port is None or url.path.strip("/"):
                raise ValueError(self.spec)
            found = socket.getaddrinfo(url.hostname or "127.0.0.1", url.port, type=self.socket_type)
        except ValueError as error:
            raise UsageError(
                f"{self.spec} needs a host and a port up to 65535, such as {self.name}://127.0.0.1:5140."
            ) from error
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return self._bind(family, address)

    def _bind_unix(self) -> socket.socket:
        name = self.spec.partition("://")[2]
        if not name:
            raise UsageError(f"{self.spec} needs a path, such as {self.name}:///run/streamdet.sock.")
        path = Path(name)
        if path.is_socket() and self._is_abandoned(name):
            path.unlink()
        elif path.exists() and not path.is_socket():
            raise UsageError(f"cannot listen on {self.spec}: {name} exists and is not a socket.")
        listener = self._bind(socket.AF_UNIX, name)
        path.chmod(int(self.options.mode, 8))
        return listener

    def _is_abandoned(self, name: str) -> bool:
        with socket.socket(socket.AF_UNIX, self.socket_type) as probe:
            probe.setblocking(False)
            return probe.connect_ex(name) == errno.ECONNREFUSED

    def _bind(self, family: int, address: Any) -> socket.socket:
        listener = socket.socket(family, self.socket_type)
        try:
            if self.socket_type == socket.SOCK_STREAM:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.bind(address)
                listener.listen(socket.SOMAXCONN)
            else:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, self.options.receive_buffer_bytes)
                listener.bind(address)
        except OSError:
            listener.close()
            raise
        return listener


def host_and_port(address: tuple[Any, ...]) -> str:
    host, port = address[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
