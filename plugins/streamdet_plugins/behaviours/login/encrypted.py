"""Guessing where the log does not say how a login went, and only the connections show it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import BEYOND_A_PERSON

_PORTS = (22, 3389, 5900)
# A handshake and a few refused passwords take half of the first. Real use soon passes the second.
_TRY_BYTES, _SESSION_BYTES = 10_000, 20_000


class SessionAfterTries(streamdet.Sign):
    """A client's first real session with a login service, after a run of connections too short to be one."""

    name, kinds, reported_as, theme = "session_after_tries", ("flow",), "login_after_failures", "break_in"
    stage, technique, tolerated = "access", "T1110", BEYOND_A_PERSON
    says = "{who} may have got in: it had a session with {peer} on port {dst_port} after {value} short tries"
    tries, sessions = streamdet.Tally("10m", 1 << 14), streamdet.Seen("30d", 1 << 15)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        port = records.number("dst_port")
        if not (wanted := np.isin(port, _PORTS)).any():
            return wanted
        received = records.number("bytes_in")
        size, wanted = records.number("bytes_out") + received, wanted & (received > 0)
        wanted &= records.number("failed") == 0
        service = records.key("src", "dst", port.astype(np.int64))
        tries = self.tries.add(records, service, wanted & (size < _TRY_BYTES))
        records.note(is_intruding=~records.from_inside)
        return tries.where(self.sessions.first(records, service, wanted & (size > _SESSION_BYTES)))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # Inside, it may be a script that runs many small commands and then copies a file.
        return 1e-4 if record["is_intruding"] else 0.01
