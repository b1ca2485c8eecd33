"""Ports and protocols that people's programs seldom take to the Internet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import FLOWS, Channels, ChannelSign
from streamdet_plugins.behaviours.control.peers import is_in_use

COMMON_PORTS = (
    *(21, 22, 43, 53, 80, 443, 853),  # files, shells, names and the web
    *(25, 110, 143, 465, 587, 993, 995),  # mail
    *(500, 1194, 4500, 51820),  # VPNs
    *(1883, 5222, 5223, 5228, 8883),  # push messages
    *(554, 1935, 5060, 5061, *range(3478, 3498), *range(19302, 19310)),  # streams and calls
)
_SPARE_WEB_PORTS = (8000, 8080, 8443)
# Telnet, RPC, NetBIOS, SMB and IRC.
_PORTS_THAT_SHOULD_STAY_INSIDE = (23, 135, 139, 445, 6667)
# What the sensor found, and the ports that belong to something else.
_NOT_ITS_PORTS = {
    "^http$": (22, 53, 443),
    "^(?:ssl|tls)$": (22, 53, 80),
    "^ssh$": (53, 80),
    "^irc": (22, 53, 80, 443),
}


class UncommonPort(ChannelSign):
    """A peer that is used on a port of no common service."""

    name, kinds, theme, technique = "uncommon_port", FLOWS, "port", "T1571"
    prior, rated_by = 0.05, ("proto",)
    says = "{who} used {peer} on uncommon {port}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port = records.number("dst_port")
        return np.asarray(is_in_use(records) & (port > 0) & ~np.isin(port, COMMON_PORTS) & ~records.to_inside)

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        if record.get("proto") == "udp" or record["dst_port"] in _SPARE_WEB_PORTS:
            return 0.2  # calls, games and web services pick such ports
        return 0.005 if record["dst_port"] in _PORTS_THAT_SHOULD_STAY_INSIDE else self.prior


class WrongProtocol(ChannelSign):
    """One protocol on another's port, as when plain HTTP goes to 443 to pass a firewall."""

    name, kinds, theme, technique, prior = "wrong_protocol", FLOWS, "port", "T1571", 0.005
    says = "{who} spoke {service} to {peer} on {port}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port, is_wrong = records.number("dst_port"), np.zeros(len(records), bool)
        for service, ports in _NOT_ITS_PORTS.items():
            is_wrong |= np.isin(port, ports) & records.matches("service", service)
        return np.asarray(is_wrong & records.tracked(Channels).is_on)
