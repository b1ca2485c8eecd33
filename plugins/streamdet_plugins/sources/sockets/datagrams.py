"""Datagram sockets. A datagram holds whole lines, and each sending host is one stream."""

# Senders cannot be slowed down. So a thread empties the socket into a bounded queue, whatever
# the scoring is doing, and what does not fit there is counted.

from __future__ import annotations

import logging
import select
import socket
import struct
import sys
import threading
from collections import OrderedDict, deque
from contextlib import suppress

from pydantic import Field

import streamdet
from streamdet import Chunk
from streamdet_plugins.sources.sockets.frames import datagram_lines
from streamdet_plugins.sources.sockets.listener import Listener, UnixOptions

log = logging.getLogger(__name__)

_LARGEST_DATAGRAM_BYTES = 256 << 10  # UDP stops at 64 KiB; Unix sockets go further
_SENDER_COST_BYTES = 256
_POLL_BYTES = 1 << 20
_SO_MEMINFO = 55  # Linux: nine counters, of which the last is drops
_MEMINFO = struct.Struct("9I")


class DatagramOptions(streamdet.Options):
    receive_buffer_bytes: int = Field(4 << 20, ge=4096, lt=1 << 31)
    queue_bytes: int = Field(32 << 20, ge=1)
    max_senders: int = Field(1000, ge=1)


class _DatagramSource(Listener):
    socket_type = socket.SOCK_DGRAM

    def open(self) -> None:
        super().open()
        self.dropped = 0
        self._dropped_when_reported = 0
        self._queue: deque[dict[str, bytearray]] = deque()
        """In parts of a poll's worth, so that a full queue does not hold up other sources."""
        self._newest_part_bytes = 0
        self._queued_bytes = 0
        self._senders: OrderedDict[str, None] = OrderedDict()
        self._arrival = threading.Condition()
        self._closing = threading.Event()
        self._receiver = threading.Thread(target=self._receive, name=self.address, daemon=True)
        self._receiver.start()

    def poll(self, timeout_s: float) -> list[Chunk]:
        with self._arrival:
            self._arrival.wait_for(lambda: self._queue, timeout_s)
            queue = self._queue.popleft() if self._queue else {}
            self._queued_bytes -= sum(len(data) + _SENDER_COST_BYTES for data in queue.values())
        drops = self._report_drops()
        chunks = [Chunk(self.address, b"", losses={"dropped_datagrams": drops})] if drops else []
        for sender, data in queue.items():
            chunks.append(Chunk(sender, bytes(data), if_unusable="retry"))
            self._senders[sender] = None
            self._senders.move_to_end(sender)
            if len(self._senders) > self.options.max_senders:
                chunks.append(Chunk(self._senders.popitem(last=False)[0], b"", last=True))
        return chunks

    def close(self) -> None:
        self._closing.set()
        self._receiver.join()
        self._report_drops()
        super().close()

    def _receive(self) -> None:
        readable = select.poll()
        readable.register(self.socket, select.POLLIN)
        buffer = memoryview(bytearray(_LARGEST_DATAGRAM_BYTES))
        while not self._closing.is_set():
            try:
                size, peer = self.socket.recvfrom_into(buffer)
            except BlockingIOError:
                readable.poll(100)
                continue
            # Not the port: many senders take a new one for each datagram.
            sender = self.address if self.is_unix else f"{self.name} sender {peer[0]}"
            if size:
                self._enqueue(sender, datagram_lines(bytes(buffer[:size])))

    def _enqueue(self, sender: str, lines: bytes) -> None:
        with self._arrival:
            if self._queued_bytes >= self.options.queue_bytes:
                self.dropped += 1
                return
            if not self._queue or self._newest_part_bytes >= _POLL_BYTES:
                self._queue.append({})
                self._newest_part_bytes = 0
            cost = len(lines) + (0 if sender in self._queue[-1] else _SENDER_COST_BYTES)
            self._queued_bytes += cost
            self._newest_part_bytes += cost
            self._queue[-1].setdefault(sender, bytearray()).extend(lines)
            self._arrival.notify()

    def _dropped_by_kernel(self) -> int:
        if sys.platform == "linux":
            with suppress(OSError, struct.error):
                return int(
                    _MEMINFO.unpack(self.socket.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size))[-1]
                )
        return 0

    def _report_drops(self) -> int:
        """Returns how many are new."""
        new = max(0, self.dropped + self._dropped_by_kernel() - self._dropped_when_reported)
        if new:
            self._dropped_when_reported += new
            log.warning(
                "%s has dropped %d datagrams, which came faster than they could be scored.",
                self.address,
                self._dropped_when_reported,
            )
        return new


class UdpSource(_DatagramSource):
    """Receives lines on udp://HOST:PORT."""

    name = "udp"
    Options = DatagramOptions


class UnixgramSource(_DatagramSource):
    """Receives lines on the datagram socket unixgram:///PATH."""

    name = "unixgram"
    is_unix = True

    class Options(DatagramOptions, UnixOptions):
        pass
