"""The packets that iptables, nftables, UFW and ulogd log."""

from __future__ import annotations

from typing import Any

import streamdet
from streamdet.parsing import (
    extract,
    is_reply,
    pl,
    read_value,
)
from streamdet_plugins.formats.common import REPLY_BYTES, Cells, turned
from streamdet_plugins.messages.common import lets_through, only, quotes_clients

MARK = r"IN=[^ ]* OUT=[^ ]* (?:[A-Z]+=[^ ]* )*SRC=[0-9a-fA-F.:]+ DST=[0-9a-fA-F.:]+ "
_SOURCES = {
    **{"src": "SRC", "dst": "DST", "src_port": "SPT", "dst_port": "DPT", "proto": "PROTO"},
    **{"bytes_out": "LEN", "bytes_in": REPLY_BYTES, "failed": "prefix", "src_local": "no IN"},
    "opens": "no ACK",
}

_ENDS = r"^(?P<SRC>[^ ]+) DST=(?P<DST>[^ ]+) (?:LEN=(?P<LEN>[0-9]+))?"
_PORTS = r"^(?P<PROTO>[^ ]+)(?: SPT=(?P<SPT>[0-9]+) DPT=(?P<DPT>[0-9]+))?"
# Rules are mostly logged for what they stop, so a packet was stopped unless its prefix says otherwise.
_LET_THROUGH = r"(?i)allow|accept|audit|permit|pass|-A(?:-[0-9]+)?\]"
_MAX_WORDS = 64


class Packets(streamdet.MessageParser):
    """The packets that iptables, nftables, UFW and ulogd log."""

    name, kind = "packets", "firewall"
    pattern = MARK
    fields = _SOURCES

    def read_many(self, rows: pl.DataFrame) -> Cells:
        return only(_read(rows["text"]), ~quotes_clients(rows))

    def record(self, text: str, columns: dict[str, str], header: dict[str, Any]) -> dict[str, Any]:
        """With the packet's fields, under the kernel's names."""
        words = text[max(text.find("IN="), 0) :].partition(" [")[0].split()[:_MAX_WORDS]
        packet: dict[str, Any] = {}
        for name, equals, value in (word.partition("=") for word in words):
            if equals:
                packet.setdefault(name, read_value(value))
        return packet | header


def _read(messages: pl.Series) -> Cells:
    prefix, rest = messages.str.splitn("IN=", 2).struct.unnest()
    cells, after_ends = extract(rest.str.splitn(" SRC=", 2).struct[1], _ENDS)
    # An ICMP error goes on to quote another packet, so only the first protocol counts.
    ports, flags = extract(after_ends.str.splitn(" PROTO=", 2).struct[1], _PORTS)
    cells |= ports
    continues = flags.str.contains(" (?:ACK|RST) ").fill_null(False).to_numpy()
    stopped = ~lets_through(prefix, _LET_THROUGH)
    # A late answer to a closed connection is stopped too, but is no attempt at one.
    reply = is_reply(cells["SPT"], cells["DPT"]) & (continues | ~stopped)
    # UFW writes AUDIT before its rules decide. If they stop the packet, a second line says so.
    undecided = prefix.str.contains("UFW AUDIT", literal=True)
    return turned(cells, reply, _SOURCES) | {
        "prefix": pl.Series(stopped & ~reply).cast(pl.String).set(undecided, None),
        "no ACK": pl.Series(~continues).cast(pl.String),
        "no IN": pl.Series(rest.str.starts_with(" ").to_numpy() & ~reply).cast(pl.String),
        "pairs": "IN=" + rest,
    }
