"""Looking for a way in: calls that fail, and calls that reach one inside host after another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.flow.base import (
    A_FEW,
    BY_HOST,
    BY_PORT,
    FlowBehaviour,
    HostsOnPort,
    NotHousekeeping,
)
from streamdet_plugins.behaviours.host_sign import HostSign
from streamdet_plugins.kinds.flow_counts import FlowCounts

_MISSES = 40
"""About as many as the `scan` detector needs."""


class _Discovery(FlowBehaviour):
    stage, technique = "discovery", "T1046"

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        """Where nothing ever fails, a few misses are rare, but no scan."""
        return bool(record[self.name] <= A_FEW)


class DeadHostsOnPort(_Discovery, HostsOnPort):
    """Hosts that did not answer a first call on one port."""

    name, reported_as, resolution = "dead_hosts_on_port", "scan", 0.5
    says = "{who} scanned {value} host{s} {for_port} without success {when}"


class ClosedPortsOnHost(_Discovery):
    """Ports of one host that did not answer a first call."""

    name, reported_as, resolution, scope = "closed_ports_on_host", "scan", 0.5, BY_HOST
    says = "{who} scanned {value} closed port{s} on {dst} {when}"


class DeadEnds(_Discovery):
    """First calls that failed, whatever the host and port."""

    name, reported_as, resolution = "dead_ends", "scan", 1.0
    says = "{who} scanned {value} host{s} or port{s} without success {when}"


class Failures(FlowBehaviour):
    """Connections that failed."""

    name, theme, resolution = "failures", "scan", 1.5
    says = "{who} had {value} connection{s} fail {when}"
    gives_way_to, alerts_alone = ("dead_hosts_on_port",), False


class FailuresOnPort(FlowBehaviour):
    """Connections that failed on one port."""

    name, reported_as, theme, resolution, scope = "failures_on_port", "failures", "scan", 1.0, BY_PORT
    says = "{who} failed to connect {on_port} {value} time{s} {when}"
    gives_way_to, alerts_alone = ("dead_hosts_on_port",), False


class InsideHostsOnPort(NotHousekeeping, HostsOnPort):
    """New inside hosts that answered on one port."""

    name, reported_as, tolerated, resolution = "inside_hosts_on_port", "spread", A_FEW, 0.25
    says = "{who} reached {value} new inside host{s} {on_port} {when}"
    # Inside hosts rarely talk to each other, so one that is let in by many matters more than a miss.
    theme, concern = "scan", 2.0
    stage, technique = "movement", "T1021"


class EarlyScan(HostSign):
    """An inside host's scan among the first records, before there are enough for the detectors."""

    name, kinds, reported_as, stage, technique = (
        "early_scan",
        ("flow", "firewall"),
        "scan",
        "discovery",
        "T1046",
    )
    prior, tolerated = 1e-4, _MISSES
    says = "{who} scanned {value} hosts or ports without success {when}"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        counts = records.tracked(FlowCounts).counts
        focused = np.maximum(counts["dead_hosts_on_port"].value, counts["closed_ports_on_host"].value)
        return counts["dead_ends"].where(records.is_early & records.from_inside & (focused > _MISSES))
