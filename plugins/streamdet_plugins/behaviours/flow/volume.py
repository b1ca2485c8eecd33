"""More connections, hosts or ports than is usual."""

from collections.abc import Mapping
from typing import Any

from streamdet_plugins.behaviours.flow.base import (
    BY_BOTH,
    BY_HOST,
    FlowBehaviour,
    HostsOnPort,
    NotHousekeeping,
)
from streamdet_plugins.behaviours.volume import Volume


class Flows(Volume, FlowBehaviour):
    """Connections from one source."""

    name, reported_as, resolution = "flows", "burst", 2.0
    says = "{who} made {value} connection{s} {when}"


class Repeats(Volume, NotHousekeeping):
    """Connections to one host and port."""

    name, reported_as, resolution, scope = "repeats", "burst", 1.5, BY_BOTH
    says = "{who} connected to {dst} {on_port} {value} time{s} {when}"


class NewHosts(Volume, FlowBehaviour):
    """Hosts that the source had not called for a week."""

    name, reported_as, resolution = "new_hosts", "fan_out", 2.0
    says = "{who} contacted {value} new host{s} {when}"
    gives_way_to = ("dead_hosts_on_port",)


class NewHostsOnPort(Volume, HostsOnPort):
    """New hosts that were called on one port."""

    name, reported_as, resolution = "new_hosts_on_port", "fan_out", 1.5
    says = "{who} tried {port} on {value} new host{s} {when}"
    gives_way_to = ("dead_hosts_on_port",)

    def sentence(self, record: Mapping[str, Any]) -> str:
        sentence = super().sentence(record)
        return sentence if record["port"] else sentence.replace("{port} on ", "")


class PortsOnHost(Volume, FlowBehaviour):
    """New ports that were called on one host."""

    name, reported_as, resolution, scope = "ports_on_host", "fan_out", 1.0, BY_HOST
    says = "{who} tried {value} port{s} on {dst} {when}"
    gives_way_to = ("dead_hosts_on_port",)
