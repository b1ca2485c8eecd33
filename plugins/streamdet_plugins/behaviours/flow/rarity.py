"""Ports and addresses that are seldom seen."""

from collections.abc import Mapping
from typing import Any

from streamdet_plugins.behaviours.flow.base import BY_HOST, BY_PORT, FlowBehaviour
from streamdet_plugins.behaviours.volume import Volume


class _Rarity(FlowBehaviour):
    usually, resolution = "usually more than 1 in {usual}", 1.0


class PortRarity(Volume, _Rarity):
    """How seldom any source uses the port."""

    name, reported_as, scope = "port_rarity", "rare_port", BY_PORT
    says = "{who} called {dst} on rare {port}, used about 1 time in {value}"
    # That a port is rare says less than that it was tried on a hundred hosts.
    gives_way_to = ("new_hosts_on_port", "ports_on_host", "repeats")

    def sentence(self, record: Mapping[str, Any]) -> str:
        return (
            self.says
            if record["port"]
            else "{who} called {dst} with no port, as about 1 flow in {value} does"
        )


class _RareAddress(_Rarity):
    # It supports other evidence, and is next to nothing alone.
    theme, concern, alerts_alone = "rare_address", 0.1, False


class SourceRarity(_RareAddress):
    """How seldom the source is seen."""

    name, reported_as = "source_rarity", "rare_source"
    says = "{who} called {dst} {on_port}, and is itself seldom seen: in about 1 flow of {value}"


class HostRarity(_RareAddress):
    """How seldom the destination is seen."""

    name, reported_as, resolution, scope = "host_rarity", "rare_host", 1.5, BY_HOST
    says = "{who} called {dst} {on_port}, a host seen in about 1 flow of {value}"
