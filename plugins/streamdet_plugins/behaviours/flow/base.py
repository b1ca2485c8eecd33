"""What the behaviours of flows share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.kinds.flow_counts import FlowCounts

BY_PORT = ("dst_port", "proto")
BY_HOST = ("dst",)
BY_BOTH = ("dst", "dst_port")
A_FEW = 6.0
"""So many in ten minutes is ordinary work."""

_FAILED_PERCENT_TO_MENTION = 10


class FlowBehaviour(streamdet.Behaviour):
    """By default, the count that `FlowCounts` keeps under its name."""

    kinds = ("flow", "firewall")

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        return records.tracked(FlowCounts).counts[self.name]


class HostsOnPort(FlowBehaviour):
    scope = BY_PORT

    def sentence(self, record: Mapping[str, Any]) -> str:
        if record.get("failed_percent_on_port", 0) < _FAILED_PERCENT_TO_MENTION:
            return self.says
        return (
            self.says + " {usually}; about {failed_percent_on_port:count}% of its recent tries there failed"
        )


class NotHousekeeping(FlowBehaviour):
    def measure(self, records: streamdet.Records) -> streamdet.Count:
        flows = records.tracked(FlowCounts)
        return flows.counts[self.name].where(~flows.is_housekeeping)
