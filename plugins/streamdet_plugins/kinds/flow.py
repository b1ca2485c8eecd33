"""Connections and packets."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

import streamdet
from streamdet_plugins.kinds.connections import Connections
from streamdet_plugins.kinds.flow_counts import FlowCounts
from streamdet_plugins.kinds.peers import CONNECTION
from streamdet_plugins.kinds.relays import Proxies, Relays

# Anything on the Internet is knocked on all day; it matters more once the door opens.
_INBOUND_CONCERN = 0.4
_KNOCK_CONCERN = 0.2
# One connection can carry off everything, so each tenfold past this counts as if ten records agreed.
_LARGE_UPLOAD = 1e8


class Flow(streamdet.Kind):
    """A connection, or a sensor's summary of one."""

    name = "flow"
    fields = CONNECTION | {"service": ("service", "app_proto"), "device": ("orig_l2_addr", "ether.src_mac")}
    adopts: ClassVar[Sequence[str]] = ("src", "dst")

    def corrections(self, records: streamdet.Records) -> Mapping[str, np.ndarray]:
        return records.tracked(Connections).fields

    def activity(self, records: streamdet.Records) -> streamdet.Count:
        return records.tracked(FlowCounts).counts["flows"]

    def subjects(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(records.key("dst") + records.tracked(FlowCounts).service)

    def concern(self, records: streamdet.Records) -> np.ndarray:
        flows = records.tracked(FlowCounts)
        return np.where(
            records.from_inside,
            1 + np.log10(np.maximum(flows.uploaded / _LARGE_UPLOAD, 1)),
            np.where(flows.failed > 0, _KNOCK_CONCERN, _INBOUND_CONCERN),
        )

    def passed_on(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(records.tracked(Relays) | records.tracked(Proxies))

    def words(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        """The port comes with its preposition, as a ping has none and some logs name no protocol."""
        number, protocol = record.get("dst_port"), record.get("proto", "")
        port = protocol if number is None else f"port {number}/{protocol}".removesuffix("/")
        return {
            "who": _who(record),
            "dst": record.get("dst", "an unknown host"),
            "port": port,
            "on_port": port and f"on {port}",
            "for_port": port and f"{'with' if number is None else 'for'} {port}",
        }


class Firewall(Flow):
    """A packet that a firewall logged. A knock from outside counts in full: the log is kept for it."""

    name = "firewall"
    adopts = ()

    def concern(self, records: streamdet.Records) -> np.ndarray:
        return np.ones(len(records))


def _who(record: Mapping[str, Any]) -> str:
    """The source, as what it does is counted, even if `--entity` names another column."""
    entity, src = record.get("entity"), record.get("src")
    notes = [entity] if src and entity not in (None, src, record.get("dst")) else []
    notes += ["outside"] * bool(record.get("inbound"))
    who = src or entity or "an unknown host"
    return f"{who} ({', '.join(notes)})" if notes else who
