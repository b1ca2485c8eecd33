"""Rows are not connections: VPC, NetFlow and Argus report one direction, or one connection many times.

No row waits for its partner. Each is judged by those before it, and a later one may overturn that.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet.counting import Saved, Table

log = logging.getLogger(__name__)

_CORRECTED = ("failed", "bytes_out", "bytes_in", "packets")
_ENOUGH_TO_TELL = 200
_HALF_SEEN_SHARE = 0.2
_UNPAIRED_SHARE = 0.8  # some partners are always still to come
# Packets that only acknowledge, with the largest headers; and too many of them to be anything else.
_ACK_BYTES, _MANY_ACKS = 100, 1000


@dataclass(frozen=True)
class Joined:
    is_call: np.ndarray
    """1 for the first row of a connection, and 0 for the others."""
    turn: np.ndarray
    """1 where a later row shows that the call failed after all, and -1 where it shows an answer."""
    age_s: np.ndarray
    """From the connection's start to this row's end."""
    logged_out: np.ndarray
    """`bytes_out` before pairing."""
    fields: Mapping[str, np.ndarray]
    """The row that completes a pair has the sizes of both, and the other has none."""


class _Coverage(Saved):
    """How much of each conversation the sensor sees."""

    def __init__(self) -> None:
        self.pairing = np.zeros(2)
        """Recent conversations that began with a one-way row, and those that got their other half."""
        self._conversations = self._halves = 0
        self._has_warned = False

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"pairing": self.pairing}

    def check(self, is_conversation: np.ndarray, is_half: np.ndarray) -> None:
        if self._has_warned:
            return
        halves = self._halves + np.cumsum(is_half[is_conversation])
        seen = self._conversations + np.arange(1, len(halves) + 1)
        if len(halves):
            self._conversations, self._halves = int(seen[-1]), int(halves[-1])
        calls, pairs = self.pairing
        if ((seen >= _ENOUGH_TO_TELL) & (halves > _HALF_SEEN_SHARE * seen)).any() or (
            calls >= 2 * _ENOUGH_TO_TELL and calls - pairs > _UNPAIRED_SHARE * calls
        ):
            self._has_warned = True
            log.warning(
                "the sensor seems to see one direction only of many TCP connections, so failures and "
                "uploads may be misjudged. Check that it captures or exports both directions."
            )


class Connections(streamdet.Tracker[Joined]):
    name = "connections"
    connections = Table(1 << 17, 9)
    services = Table(1 << 15, 2)
    """By source and destination port: calls without a handshake, and the answers to them."""
    coverage = _Coverage()

    def measure(self, records: streamdet.Records) -> Joined:
        opens, way = records.number("opens", np.nan), records.number("is_reply", np.nan)
        duration, logged_out = records.number("duration"), records.number("bytes_out")
        is_call, turn, age_s = np.ones(len(records)), np.zeros(len(records)), duration.copy()
        is_part, is_half = ~np.isnan(opens), records.number("half_seen") > 0
        tcp, fields = (records.text("proto") == "tcp").to_numpy(), {}
        if is_part.any() or is_half.any():
            fields = {name: records.number(name, np.nan) for name in _CORRECTED}
        if is_part.any():
            from streamdet_plugins.kinds.connection_kernel import join

            ports = (records.number(f"{end}_port", -1).astype(np.int64) for end in ("src", "dst"))
            ends = records.key("src"), records.key("dst"), *ports, records.key("proto")
            rows = records.clock, records.number("time"), duration, tcp, opens, records.number("closes"), way
            tables = self.connections.rows, self.services.rows, self.coverage.pairing
            join(tables, ends, rows, tuple(fields.values()), (is_call, turn, age_s))
        if fields:
            # The acknowledgements of a download that the sensor missed are no upload.
            sent, packets = fields["bytes_out"], fields["packets"]
            is_acks = (packets >= _MANY_ACKS) & (sent <= _ACK_BYTES * packets) & ~(fields["bytes_in"] > 0)
            sent[is_acks & tcp & (is_half | (way == 0)) & (fields["failed"] == 0)] = 0
        self.coverage.check(tcp & (records.number("failed") == 0), is_half)
        return Joined(is_call, turn, age_s, logged_out, fields)
