"""How a host keeps in touch with a peer."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import CALLS, FLOWS, Channels, ChannelSign, is_answered
from streamdet_plugins.kinds.connections import Connections

# Vendors poll every few minutes at most, and hold a connection open if they need more.
FAST_S, SLOW_S = 150, 600
_LEAST_SPAN_S = 300  # a page that refreshes itself is closed again
_CALLS_PER_BEAT = 3
_LEAST_CALLS = 10
_A_VISIT_MINUTES = 15
# A message a minute, its answer and their acknowledgements; and a size at which little is said.
_HEARTBEAT_GAP_S, _HEARTBEAT_BYTES = 15, 200


class SteadyCalls(ChannelSign):
    """Calls or requests at a steady period, also by name or through a proxy."""

    name, kinds, reported_as, theme, technique = "steady_calls", CALLS, "beacon", "beacon", "T1071"
    prior, tolerated = 0.03, 8
    says = "{who} called {peer} about every {beat:seconds}, {value} times"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        channel = records.tracked(Channels)
        records.note(beat=channel.period_s)
        # A busy link shows a beat too, if its log has coarse times.
        is_sparse = channel.calls * channel.period_s <= _CALLS_PER_BEAT * (channel.span_s + channel.period_s)
        return np.asarray(
            channel.on_the_beat * (is_sparse & (channel.on_the_beat * channel.period_s >= _LEAST_SPAN_S))
        )

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        if record["beat"] <= FAST_S and not record["established"]:
            return self.prior
        # Every host has a slow poll, or a page that refreshes itself, and that it goes on says nothing more.
        return float((0.1 if record["beat"] < SLOW_S else 0.3) * record["value"] / self.tolerated)


class PersistentCalls(ChannelSign):
    """Calls that keep coming, with or without a rhythm."""

    name, kinds, theme, technique, prior = "persistent_calls", CALLS, "beacon", "T1071", 0.3
    says = "{who} called {peer} {value} times {when}"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        channel = records.tracked(Channels)
        records.note(minutes=channel.minutes)
        return channel.count(channel.calls, (channel.calls >= 2 * _LEAST_CALLS) & (channel.minutes >= 5))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """People leave a small site within a quarter of an hour."""
        return float(self.prior * min(_A_VISIT_MINUTES / record["minutes"], 1) ** record["lone"])


class SameSize(ChannelSign):
    """Most calls send the same number of bytes, or ask for the same path."""

    name, kinds, technique, prior = "same_size", (*FLOWS, "http"), "T1071", 0.3
    says = "{who} sent {peer} the same {bytes_out:bytes} {value} times"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        channel = records.tracked(Channels)
        # Every unanswered call is the same size.
        is_alike = (channel.alike >= _LEAST_CALLS) & (2 * channel.alike > channel.calls)
        return np.asarray(channel.alike * (is_alike & (2 * channel.failures < channel.calls)))

    def sentence(self, record: Mapping[str, Any]) -> str:
        return "{who} asked {peer} for {path} {value} times" if "path" in record else self.says


class DeadServer(ChannelSign):
    """A peer is called again and again, though it never answers."""

    name, kinds, technique, prior, tolerated = "dead_server", FLOWS, "T1008", 0.1, 2 * _LEAST_CALLS
    says = "{who} tried {peer} {value} times {when} without an answer"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        channel = records.tracked(Channels)
        is_dead = (channel.failures >= 0.9 * channel.calls) & (channel.minutes >= 5)
        return channel.count(channel.failures, is_dead)

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """A vendor that is down or blocked is called again and again too."""
        return float(record["value"] / self.tolerated) / 2 if record["established"] else self.prior


class LongConnection(ChannelSign):
    """One connection that stays open for over half an hour."""

    name, kinds, theme, technique, prior = "held_open", FLOWS, "beacon", "T1071", 0.2
    says, unit = "{who} stayed connected to {peer} for {value}", "seconds"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        duration = records.tracked(Connections).age_s
        return np.asarray(duration * (is_answered(records) & (duration > 1800)))


class Heartbeat(ChannelSign):
    """A connection, seen from its start, in which small packets come and go for minutes."""

    name, kinds, theme, technique, prior = "heartbeat", ("flow",), "beacon", "T1071", 0.1
    fields = {"history": "history"}  # noqa: RUF012
    says, unit = "{who} traded small packets with {peer} for {value} in one connection", "seconds"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        duration, packets = records.number("duration"), records.number("packets")
        size = records.number("bytes_out") + records.number("bytes_in")
        is_alive = (duration >= _LEAST_SPAN_S) & (packets * _HEARTBEAT_GAP_S >= duration)
        is_small = (size >= packets) & (size <= _HEARTBEAT_BYTES * packets)  # TCP's own probes are empty
        if not (is_alive & is_small).any():
            return np.zeros(len(records))
        # Of one that is older than the log, the lookup and the handshake are missing too.
        is_whole = (records.text("proto") == "tcp").to_numpy() & records.matches("history", "^(?:S|$)")
        return np.asarray(duration * (is_answered(records) & is_alive & is_small & is_whole))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """Browsers and push services keep their connections alive too."""
        is_web = record.get("service") == "http" or record.get("dst_port") in (80, 443)
        return 0.3 if record["established"] or is_web else self.prior
