"""Calls at a steady period. These are context: the `beacon` detector judges them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.calls import SLOW_S
from streamdet_plugins.behaviours.control.ports import COMMON_PORTS
from streamdet_plugins.behaviours.flow.base import BY_BOTH, FlowBehaviour
from streamdet_plugins.behaviours.volume import Volume
from streamdet_plugins.kinds.flow_counts import FlowCounts
from streamdet_plugins.kinds.peers import Peers


class RegularCalls(Volume, FlowBehaviour):
    """Calls to one host and port that have kept a steady beat."""

    name, reported_as, context, scope, cites = "regular_calls", "beacon", True, BY_BOTH, ("period",)
    says = (
        "{who} called {dst} {on_port} about every {period:seconds}, like a beacon: "
        "{value} times over about {on_the_beat:seconds} (most traffic keeps no such rhythm)"
    )
    usually, stage, technique = "", "control", "T1071"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        counts = records.tracked(FlowCounts).counts
        calls, period = counts["regular_calls"].value, counts["period"].value
        peer = records.tracked(Peers)
        records.note(
            period=period, on_the_beat=calls * period, named=peer.is_resolved, outbound=peer.is_outbound
        )
        return calls

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        """A timer that calls a name, an inside server, or seldom and on a common port, is mostly a poll."""
        if record.get("inbound"):
            return False
        is_ordinary = record["period"] >= SLOW_S and record.get("dst_port") in COMMON_PORTS
        return bool(is_ordinary or record["named"] or not record["outbound"])


class Period(Volume, FlowBehaviour):
    """The seconds between those calls."""

    name, context, unit = "period", True, "seconds"
