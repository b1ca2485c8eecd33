"""Ports and protocols that people's programs seldom take to the Internet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import FLOWS, Channels, ChannelSign, is_answered
from streamdet_plugins.behaviours.control.peers import is_in_use

COMMON_PORTS = (
    *(21, 22, 43, 53, 80, 443, 853),  # files, shells, names and the web
    *(25, 110, 143, 465, 587, 993, 995),  # mail
    *(500, 1194, 4500, 51820),  # VPNs
    *(1883, 5222, 5223, 5228, 8883),  # push messages
    *(554, 1935, 5060, 5061, *range(3478, 3498), *range(19302, 19310)),  # streams and calls
)
SPARE_WEB_PORTS = (8000, 8080, 8443)
_A_FEW_PORTS = 8
_LARGE_PING = 200
# Zeek's letters for a handshake and data both ways, with no gap or bad checksum.
_WHOLE = "^ShA[^gGcC]*(?:D[^gGcC]*d|d[^gGcC]*D)[^gGcC]*$"
# Telnet, RPC, NetBIOS, SMB and IRC.
_PORTS_THAT_SHOULD_STAY_INSIDE = (23, 135, 139, 445, 6667)
# What the sensor found, and the ports that belong to something else.
_NOT_ITS_PORTS = {
    "http": (22, 53, 443),
    "ssl": (22, 53, 80),
    "tls": (22, 53, 80),
    "ssh": (53, 80),
    "irc": (22, 53, 80, 443),
}


class UncommonPort(ChannelSign):
    """A peer that is used on a port of no common service."""

    name, kinds, theme, technique = "uncommon_port", FLOWS, "port", "T1571"
    prior, rated_by = 0.05, ("proto",)
    says = "{who} used {peer} on uncommon {port}"
    called, ports = streamdet.Seen("1d", 1 << 16), streamdet.Tally("1d")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port, is_on = records.number("dst_port"), records.tracked(Channels).is_on
        is_uncommon = is_on & (port > 0) & ~np.isin(port.astype(np.int64), COMMON_PORTS) & ~records.to_inside
        is_new = self.called.first(records, records.key("src", "dst_port"), is_uncommon)
        records.note(ports=self.ports.add(records, records.key("src"), is_new, is_uncommon).value)
        return np.asarray(is_uncommon & is_in_use(records))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """A peer-to-peer program calls any port."""
        return float(self._prior_of_port(record) * max(record["ports"] / _A_FEW_PORTS, 1) ** 2)

    def _prior_of_port(self, record: Mapping[str, Any]) -> float:
        if record.get("proto") == "udp" or record["dst_port"] in SPARE_WEB_PORTS:
            return 0.2  # calls, games and web services pick such ports
        is_outdated = record["dst_port"] in _PORTS_THAT_SHOULD_STAY_INSIDE or "irc" in record.get(
            "service", ""
        )
        return 0.005 if is_outdated else self.prior


class WrongProtocol(ChannelSign):
    """One protocol on another's port, as when plain HTTP goes to 443 to pass a firewall."""

    name, kinds, theme, technique, prior = "wrong_protocol", FLOWS, "port", "T1571", 0.005
    says = "{who} spoke {service} to {peer} on {port}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port, is_wrong = records.number("dst_port"), np.zeros(len(records), bool)
        for service, ports in _NOT_ITS_PORTS.items():
            if (speaks := records.text("service") == service).any():
                is_wrong |= np.isin(port, ports) & speaks.to_numpy()
        return np.asarray(is_wrong & records.tracked(Channels).is_on)


class UnknownProtocol(ChannelSign):
    """A conversation on a web port that the sensor saw from its start, and that is neither HTTP nor TLS."""

    name, kinds, theme, technique, prior = "unknown_protocol", ("flow",), "port", "T1095", 0.1
    fields = {"history": "history"}  # noqa: RUF012
    says = "{who} spoke neither HTTP nor TLS to {peer} on {port}"
    recognised, recognised_with_peer = streamdet.Tally("1d", 1 << 12), streamdet.Tally("1d", 1 << 15)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        if not (on_web_port := np.isin(records.number("dst_port"), (80, 443)) & is_answered(records)).any():
            return np.zeros(len(records))
        service = records.text("service")
        is_blank, has_failed = (service == "").to_numpy(), (service == "failed").to_numpy()  # as EVE says
        is_unknown = has_failed.copy()
        if len(at := np.flatnonzero(on_web_port & is_blank)):
            is_unknown[at] = records.text("history")[at].str.contains(_WHOLE).to_numpy()
        # A capture without payloads has no protocols at all.
        is_known = on_web_port & ~is_blank & ~has_failed
        known = self.recognised.add(records, records.key("src"), is_known, on_web_port)
        # A sensor that drops packets misses some handshakes with a peer, but not all.
        with_peer = records.key("src", records.tracked(Channels).peer.key)
        is_unknown &= self.recognised_with_peer.add(records, with_peer, is_known, on_web_port).value == 0
        is_tcp = (records.text("proto") == "tcp").to_numpy()
        return np.asarray(on_web_port & is_tcp & is_unknown & (known.value >= 1) & is_in_use(records))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """Messengers have protocols of their own, and a sensor that drops packets misses handshakes."""
        return 1.0 if record["established"] else self.prior


class PingTunnel(ChannelSign):
    """Pings to an outside address that carry far more than the usual 32 or 56 bytes."""

    name, kinds, reported_as, technique = "ping_tunnel", ("flow",), "icmp_tunnel", "T1095"
    prior, tolerated, unit = 3e-4, 5e4, "bytes"
    says = "{who} may be tunnelling through ICMP: {value} in large pings with {peer} {when}"
    carried = streamdet.Tally("6h", 1 << 12)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        size = records.number("bytes_out") + records.number("bytes_in")
        is_ping = (records.text("proto") == "icmp").to_numpy() & records.tracked(Channels).peer.is_outbound
        # Errors quote the packets that caused them, but nobody answers an error.
        is_large = (
            is_ping
            & (records.number("bytes_in") > 0)
            & (size > _LARGE_PING * records.number("packets", np.inf))
        )
        return self.carried.add(records, records.key("src", "dst"), size * is_large).where(is_large)
