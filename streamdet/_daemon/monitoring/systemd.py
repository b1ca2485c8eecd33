"""Tells systemd how the daemon is, as sd_notify(3) does. Without $NOTIFY_SOCKET it does nothing."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress

_STATUS_EVERY_S = 10.0


class ServiceManager:
    def __init__(self) -> None:
        # Taken out of the environment, so that an `exec:` command does not speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        is_ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._is_watched = is_ours and limit_us.isdecimal() and int(limit_us) > 0
        self._period_s = min(int(limit_us) / 4e6, _STATUS_EVERY_S) if self._is_watched else _STATUS_EVERY_S
        self._beat_at = 0.0

    def tell(self, *assignments: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, self._address)

    def beat(self, status: str, *, is_alive: bool = True) -> None:
        if (now := time.monotonic()) >= self._beat_at:
            self._beat_at = now + self._period_s
            self.tell(f"STATUS={status}", *(["WATCHDOG=1"] if self._is_watched and is_alive else []))
