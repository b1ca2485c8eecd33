"""What an inside host has done with one outside peer today, in one kind of log.

Inside hosts poll each other all day, so an inside peer counts only for a program that poses as a browser.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import streamdet
from streamdet.counting import Table
from streamdet_plugins.kinds.connections import Connections
from streamdet_plugins.kinds.flow_counts import FlowCounts
from streamdet_plugins.kinds.peers import Peer, Peers

if TYPE_CHECKING:
    import polars as pl

FLOWS = ("flow", "firewall")
CALLS = (*FLOWS, "http", "tls")
FEW_HOSTS = 2
"""So many may share a server that is nobody's business but theirs."""

_DAY_S = 86400.0
_BROWSER = r"^Mozilla/.*(?:AppleWebKit/|Chrome/|Firefox/|Trident/|MSIE )"


@dataclass(frozen=True)
class Channel:
    """Totals are exact, and zero in records that are on no channel."""

    peer: Peer
    is_on: np.ndarray
    calls: np.ndarray
    """A retry or a later part of a connection is no new call."""
    failures: np.ndarray
    minutes: np.ndarray
    """Different minutes with a call."""
    alike: np.ndarray
    """Calls of the commonest size, or for the commonest path, if this is one."""
    sent: np.ndarray
    received: np.ndarray
    span_s: np.ndarray
    on_the_beat: np.ndarray
    period_s: np.ndarray
    callers: np.ndarray
    """Hosts that have called the peer within about a week."""
    is_new: np.ndarray
    """The site had not met the peer before today, in days of watching."""

    def count(self, total: np.ndarray, where: Any = True) -> streamdet.Count:
        return streamdet.Count(total * where, _DAY_S, total, self.span_s)


class Channels(streamdet.Tracker[Channel]):
    name = "channels"
    channels, peers = Table(1 << 16, 15), Table(1 << 16, 2)

    def measure(self, records: streamdet.Records) -> Channel:
        from streamdet_plugins.behaviours.control.channel_kernel import follow

        peer = records.tracked(Peers)
        is_on, likeness = peer.is_outbound, records.number("bytes_out")
        port, failed, is_call = np.zeros(len(records)), np.zeros(len(records)), np.ones(len(records))
        if records.kind == "http":
            likeness = records.key(records.text("path").str.replace(r"\?.*", "")) % 2**52 * 1.0
            likeness *= (records.text("path") != "").to_numpy()
            is_on = is_on | (records.from_inside & ~records.to_group & is_unled_browser(records))
        elif records.kind != "tls":
            flows = records.tracked(FlowCounts)
            is_on, port, failed = is_on & ~flows.is_housekeeping, records.number("src_port"), flows.failed
            joined = records.tracked(Connections)
            likeness, is_call = joined.logged_out, joined.is_call
        sizes = records.number("bytes_out"), records.number("bytes_in"), is_call
        calls = records.clock, records.number("time"), records.key("src"), peer.key, port, failed, likeness
        out = np.zeros((len(fields(Channel)) - 2, len(records)))  # all but `peer` and `is_on`
        follow(self.channels.rows, self.peers.rows, is_on, (*calls, *sizes), out)
        channel = Channel(peer, is_on, *out)
        records.note(callers=channel.callers, established=peer.is_established, lone=peer.is_lone)
        return channel


def is_unled_browser(records: streamdet.Records) -> np.ndarray:
    """A request in a browser's name with no referring page. EVE logs referrers only if it logs methods."""
    is_unled = (records.text("referrer") == "") & ~records.text("method").is_in(("", "CONNECT"))
    return np.asarray(is_unled.to_numpy() & records.matches("agent", _BROWSER))


def is_answered(records: streamdet.Records) -> np.ndarray:
    return np.asarray(records.tracked(Channels).is_on & (records.number("failed") == 0))


class ChannelSign(streamdet.Sign):
    stage: ClassVar[streamdet.Stage | None] = "control"
    reported_as = "command_and_control"

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Peers).name

    def prior_of(self, record: Mapping[str, Any]) -> float:
        """What many hosts call is a service that the site uses."""
        return float(self.alone_prior(record) * max(record.get("callers", 1) / FEW_HOSTS, 1) ** 2)

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        return self.prior
