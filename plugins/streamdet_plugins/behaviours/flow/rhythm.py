"""Calls at a steady period. These are context: the `beacon` detector judges them."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.flow.base import BY_BOTH, FlowBehaviour
from streamdet_plugins.behaviours.volume import Volume
from streamdet_plugins.kinds.flow_counts import FlowCounts


class RegularCalls(Volume, FlowBehaviour):
    """Calls to one host and port that have kept a steady beat."""

    name, reported_as, context, scope, cites = "regular_calls", "beacon", True, BY_BOTH, ("period",)
    says = (
        "{who} called {dst} {on_port} about every {period:seconds}, like a beacon: "
        "{value} times over about {on_the_beat:seconds} (most traffic keeps no such rhythm)"
    )
    usually = ""

    def measure(self, records: streamdet.Records) -> np.ndarray:
        counts = records.tracked(FlowCounts).counts
        calls, period = counts["regular_calls"].value, counts["period"].value
        records.note(period=period, on_the_beat=calls * period)
        return calls


class Period(Volume, FlowBehaviour):
    """The seconds between those calls."""

    name, context = "period", True
