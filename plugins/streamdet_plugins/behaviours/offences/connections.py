"""Attacks that only flows show. Anyone can send packets in another's name, but cannot converse in it."""

from __future__ import annotations

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.offences.actors import Actors
from streamdet_plugins.behaviours.offences.strikes import TOLERATED, Strikes
from streamdet_plugins.kinds.flow_counts import FlowCounts

# Some logs count headers, and so the bare replies that a forged packet draws.
_LEAST_ANSWER_BYTES, _HEADER_BYTES = 1000, 60
_MOST_BYTES_OF_A_TRY = 10_000


class _Conversations(streamdet.Tracker[np.ndarray]):
    """An actor's short conversations within an hour, with a login service or with one that is new to it."""

    name = "conversations"
    services, strikes = streamdet.Seen("1h", 1 << 16), Strikes()

    def measure(self, records: streamdet.Records) -> np.ndarray:
        actor, sent, answer = records.tracked(Actors), records.number("bytes_out"), records.number("bytes_in")
        is_real = (
            actor.is_known
            & (records.text("proto") == "tcp").to_numpy()
            & (records.number("failed") == 0)
            & (sent > 0)
            & (answer > np.maximum(_LEAST_ANSWER_BYTES, _HEADER_BYTES * records.number("packets")))
            & (sent + answer < _MOST_BYTES_OF_A_TRY)
        )
        is_new = self.services.first(records, records.key(actor.key, "dst", "dst_port"), is_real)
        return self.strikes.add(records, actor.key, is_new | (is_real & records.tracked(FlowCounts).is_login))


class HostileConnections(streamdet.Offence):
    """An incident of scanning or guessing, in which the source has held ten real conversations."""

    name, kinds, reported_as = "hostile_connections", ("flow",), "scan"
    confirms = ("scan", "password_guessing", "login_after_failures")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return np.zeros(len(records))  # a monitor connects as often, so the count alone is no offence

    def offender(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Actors).where(records.tracked(_Conversations) > TOLERATED)
