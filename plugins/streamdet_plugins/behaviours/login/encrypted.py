"""Guessing where the log does not say how a login went, and only the connections show it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import BEYOND_A_PERSON, TRYING

_PORTS = (22, 3389, 5900)
# A handshake and a few refused passwords take half of the first. Real use soon passes the second.
_TRY_BYTES, _SESSION_BYTES = 10_000, 20_000
# An SSH key exchange takes more bytes than a health check does, and any command takes more packets than this.
_KEY_EXCHANGE_BYTES, _PACKETS_TO_RUN_A_COMMAND = 1500, 28
_CLEAR_PORTS = (21, 23)


class SessionAfterTries(streamdet.Sign):
    """A client's first real session with a login service, after a run of connections too short to be one."""

    name, kinds, reported_as, theme = "session_after_tries", ("flow",), "login_after_failures", "break_in"
    stage, technique, tolerated = "access", "T1110", BEYOND_A_PERSON
    says = "{who} may have got in: it had a session with {peer} on port {dst_port} after {value} short tries"
    tries, sessions = streamdet.Tally("10m", 1 << 14), streamdet.Seen("30d", 1 << 15)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        port = records.number("dst_port")
        if not (wanted := np.isin(port, _PORTS) | _is_ssh(records)).any():
            return np.asarray(wanted)
        received = records.number("bytes_in")
        size, wanted = records.number("bytes_out") + received, wanted & (received > 0)
        wanted &= records.number("failed") == 0
        service = records.key("src", "dst", port.astype(np.int64))
        tries = self.tries.add(records, service, size < _TRY_BYTES, wanted)
        records.note(is_intruding=~records.from_inside)
        return tries.where(self.sessions.first(records, service, wanted & (size > _SESSION_BYTES)))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # Inside, it may be a script that runs many small commands and then copies a file.
        return 1e-4 if record["is_intruding"] else 0.01


class ShortTries(streamdet.Sign):
    """An inside host opens many connections to a login service, each too short to be a session."""

    name, kinds, reported_as, theme = "short_tries", ("flow",), "password_guessing", "login"
    stage, technique, tolerated = TRYING, "T1110.001", BEYOND_A_PERSON
    says = "{who} may be guessing passwords: {value} short connections to {peer} on {port} {when}"
    tries, cut_short = streamdet.Tally("2m", 1 << 12), streamdet.Tally("2m", 1 << 12)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        port, is_ssh = records.number("dst_port"), _is_ssh(records)
        if not (wanted := (is_ssh | np.isin(port, (*_PORTS, *_CLEAR_PORTS))) & records.from_inside).any():
            return np.asarray(wanted)
        sent, got = records.number("bytes_out"), records.number("bytes_in")
        wanted &= (sent > 0) & (got > 0) & (sent + got < _TRY_BYTES) & (records.number("failed") == 0)
        wanted &= ~is_ssh | (sent + got > _KEY_EXCHANGE_BYTES)
        service = records.key("src", "dst", "dst_port")
        is_cut_short = wanted & is_ssh & (records.number("packets", np.inf) < _PACKETS_TO_RUN_A_COMMAND)
        tries = self.tries.add(records, service, among=wanted)
        records.note(
            ran_nothing=2 * self.cut_short.add(records, service, is_cut_short, wanted).value > tries.value
        )
        return tries.where(wanted)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # Otherwise it may be a script that logs in for each small command or file.
        return 1e-4 if record["ran_nothing"] else 0.003


def _is_ssh(records: streamdet.Records) -> np.ndarray:
    return np.asarray((records.number("dst_port") == 22) | (records.text("service") == "ssh").to_numpy())
