"""RFC 5424 messages: one per datagram, or counted on a stream as in RFC 6587."""

from __future__ import annotations

import os
import re
import socket
import time
from dataclasses import replace
from typing import Any

from pydantic import Field

import streamdet
from streamdet_plugins.sinks.deadline import Deadline
from streamdet_plugins.sinks.encodings import Encoding, encode
from streamdet_plugins.sinks.network import NetworkOptions, address, tls_context, unreachable
from streamdet_plugins.sinks.schemas import timestamp

_PORTS = {"syslog+udp": 514, "syslog+tcp": 514, "syslog+tls": 6514}
_LEVELS = {"low": 5, "medium": 4, "high": 3, "critical": 2}
_FEW_HOSTS = 16
_SHORT_CHARS = 80


class Syslog(streamdet.Sink):
    """A syslog server, as syslog+udp://HOST:PORT, syslog+tcp:// or syslog+tls://."""

    name = "syslog"

    class Options(NetworkOptions):
        encoding: Encoding = "json"
        facility: int = Field(16, ge=0, le=23, description="16 is local0")
        max_bytes: int | None = Field(None, ge=480, le=65_000, description="2048 for UDP, and otherwise 8000")

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        url = address(spec, "syslog+udp://HOST:514")
        self._scheme, self._host, self._port = url.scheme, url.hostname or "", url.port or _PORTS[url.scheme]
        self._max_bytes = self.options.max_bytes or (2048 if self._scheme == "syslog+udp" else 8000)
        self._connection: socket.socket | None = None
        self._deadline = Deadline(self.options.timeout_s)

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec.startswith(tuple(f"{scheme}://" for scheme in _PORTS))

    def open(self) -> None:
        self._tls = tls_context(self.options.ca_file) if self._scheme == "syslog+tls" else None
        self._own_name = re.sub(r"[^!-~]", "", socket.gethostname())[:255] or "-"

    def send(self, alert: streamdet.Alert) -> None:
        message = self._message(alert)
        try:
            with self._deadline:
                if self._scheme == "syslog+udp":
                    self._send_datagram(message)
                else:
                    self._connected().sendall(b"%d %s" % (len(message), message))
        except streamdet.DeliveryError:
            self.close()
            raise
        except OSError as error:
            self.close()
            raise unreachable(error) from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _message(self, alert: streamdet.Alert) -> bytes:
        priority = self.options.facility * 8 + _LEVELS[alert.severity]
        head = f"<{priority}>1 {timestamp(time.time())} {self._own_name} streamdet {os.getpid()} alert - "
        # Parts go before bytes do, so that what arrives can still be parsed.
        light = replace(alert, findings=[one | {"record": {}} for one in alert.findings])
        lighter = replace(light, record={})
        plain = replace(lighter, findings=(), hosts=alert.hosts[:_FEW_HOSTS])
        lightest = replace(
            plain,
            reasons=(),
            detectors={},
            hosts=(),
            check="",
            summary=alert.summary[:_SHORT_CHARS],
            entity=alert.entity and alert.entity[:_SHORT_CHARS],
        )
        for version in (alert, light, lighter, plain, lightest):
            if len(message := (head + encode(version, self.options.encoding)).encode()) <= self._max_bytes:
                return message
        return message[: self._max_bytes].decode(errors="ignore").encode()

    def _send_datagram(self, message: bytes) -> None:
        found = self._deadline.look_up(self._host, self._port, socket.SOCK_DGRAM)
        family, *_, peer = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.socket(family, socket.SOCK_DGRAM) as sender:
            self._deadline.guard(sender).sendto(message, peer)

    def _connected(self) -> socket.socket:
        if self._connection and _has_hung_up(self._connection):
            self.close()  # a write would seem to succeed, and be lost
        if self._connection:
            return self._deadline.guard(self._connection)
        self._connection = self._deadline.connect((self._host, self._port))
        if self._tls:
            self._connection = self._tls.wrap_socket(self._connection, server_hostname=self._host)
        return self._connection


def _has_hung_up(connection: socket.socket) -> bool:
    import ssl

    connection.setblocking(False)
    try:
        return not connection.recv(4096)
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except OSError:
        return True
