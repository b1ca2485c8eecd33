"""The circumstances of a flow. No value is suspicious by itself."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.flow.base import FlowBehaviour
from streamdet_plugins.behaviours.volume import Volume
from streamdet_plugins.kinds.flow_counts import FlowCounts


class _Context(Volume, FlowBehaviour):
    context = True


class HostCallers(_Context):
    """How many sources call the destination."""

    name = "host_callers"


class FailedPercentOnPort(_Context):
    """The share of the source's recent tries on this port that failed."""

    name = "failed_percent_on_port"


class Inbound(_Context):
    """The source is outside."""

    name, apart = "inbound", True

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return ~records.from_inside


class Housekeeping(_Context):
    """DNS, NTP, multicast and the like, which are chatty and regular by design."""

    name = "housekeeping"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(FlowCounts).is_housekeeping
