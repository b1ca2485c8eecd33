"""The common fields of a flow, from whichever columns a log has."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable, Mapping

from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._flow_states import Rows, first_known
from streamdet.parsing._lines import FEW, Cells

FIELDS = (
    *("src", "dst", "src_port", "dst_port", "proto", "duration", "bytes_out", "bytes_in", "packets"),
    *("failed", "src_local", "dst_local", "half_seen", "is_reply", "opens", "closes"),
)
DURATIONS = {"duration": 1.0, "duration_ms": 1e3, "duration_us": 1e6, "duration_ns": 1e9}
COUNTS = ("bytes_out", "bytes_in", "bytes", "packets_out", "packets_in", "packets")
NUMBERS = frozenset(
    {*COUNTS, *DURATIONS, "src_port", "dst_port", "ip_bytes_out", "ip_bytes_in", "missed_bytes"}
)

_FIRST_USER_PORT = 1024
_FIRST_EPHEMERAL_PORT = 32768
_PROTOCOLS = {
    **{"0": "ip", "1": "icmp", "2": "igmp", "6": "tcp", "17": "udp", "41": "ipv6", "47": "gre", "50": "esp"},
    **{"51": "ah", "58": "icmp", "89": "ospf", "103": "pim", "112": "vrrp", "132": "sctp"},
    # Zeek calls ICMP over IPv6 `icmp` too, and Argus names some UDP flows after what they carry.
    **{"ipv6-icmp": "icmp", "icmp6": "icmp", "icmpv6": "icmp", "rtp": "udp", "rtcp": "udp", "udt": "udp"},
}
_UNKNOWN = "unknown_transport"  # Zeek's name for all but TCP, UDP and ICMP
_PORTLESS = (
    *("ip", "icmp", "igmp", "ipv6", "gre", "esp", "ah", "ospf", "pim", "vrrp", "arp", "rarp", "llc"),
    _UNKNOWN,
)
_SERVICE = re.compile(r"[a-z][a-z0-9-]{1,30}")
# Each size that Zeek works out from sequence numbers, with the packets and bytes that it really saw.
_SEEN = {"bytes_out": ("packets_out", "ip_bytes_out"), "bytes_in": ("packets_in", "ip_bytes_in")}
_IP_HEADER, _FULL_PACKET, _LARGE = 20, 1500, 1e5


def flow_fields(
    cells: Mapping[str, pl.Series], decimal: str, span: np.ndarray | None
) -> dict[str, pl.Series]:
    """`cells` is keyed by meaning, as in the table of aliases. `span` is end time less start time."""
    fields = {end: values.hosts(cells[end]) for end in ("src", "dst")}
    fields |= transport_fields(cells, decimal)
    sizes = _sizes(cells, decimal, span)
    for name in ("duration", "bytes_out", "bytes_in", "packets"):
        if name in sizes:
            fields[name] = pl.Series(sizes[name], nan_to_null=True)
    for end in ("src_local", "dst_local"):
        if end in cells:
            fields[end] = values.by_distinct(cells[end], values.truth, pl.Boolean)
    rows = Rows(cells, fields, sizes)
    replies = _replies(cells, fields, rows)
    fields |= {name: _truths(column) for name, column in rows.meaning(replies).items()}
    if replies is not None and "is_reply" not in cells:
        fields |= _facing_the_server(fields, replies > 0)
    return {name: fields[name] for name in FIELDS if name in fields}


def transport_fields(cells: Mapping[str, pl.Series], decimal: str) -> dict[str, pl.Series]:
    """The protocol and the ports, as far as `cells` has them."""
    fields = {}
    if "proto" in cells:
        fields["proto"] = values.by_distinct(cells["proto"], _protocol, pl.String)
    portless = _is_portless(fields["proto"]) if "proto" in cells else None
    for end in ("src_port", "dst_port"):
        if end in cells:
            fields[end] = _ports(cells[end], portless, decimal)
    if "proto" in cells and "proto_number" in cells and (unknown := fields["proto"] == _UNKNOWN).any():
        named = values.by_distinct(cells["proto_number"], _protocol, pl.String).fill_null(_UNKNOWN)
        fields["proto"] = named.zip_with(unknown.fill_null(False), fields["proto"])
    return fields


def _is_portless(protocols: pl.Series) -> pl.Series:
    if len(protocols) <= FEW:
        return pl.Series([one in _PORTLESS for one in protocols.to_list()], dtype=pl.Boolean)
    return protocols.is_in(_PORTLESS, nulls_equal=True)


def _replies(cells: Mapping[str, pl.Series], fields: Cells, rows: Rows) -> np.ndarray | None:
    """Where each direction is a row of its own, as in NetFlow: 1 for an answer, 0 for a call, else NaN."""
    if "is_reply" in cells:
        return rows.opinion("is_reply", values.truth)
    one_size = "bytes" in cells and cells.keys().isdisjoint(("bytes_out", "bytes_in"))
    if not ({"src_port", "dst_port", "bytes_out"} <= fields.keys() and (one_size or "flags" in cells)):
        return None
    # A state such as "established" shows that the sensor has paired the directions itself.
    is_paired = ~np.isnan(rows.stated) | (rows.size("bytes_in") > 0) | rows.is_icmp_notice
    reply = is_reply(fields["src_port"], fields["dst_port"]) & ~rows.is_flagged_syn
    return np.where(is_paired, np.nan, reply)


def _facing_the_server(fields: Cells, reply: np.ndarray) -> Cells:
    """Turns a server's answers round."""
    mask, size = pl.Series(reply), fields["bytes_out"]
    back = fields.get("bytes_in", size.clear(len(size)))
    ends = _swapped(fields, mask, (("src", "dst"), ("src_port", "dst_port"), ("src_local", "dst_local")))
    return ends | {"bytes_out": size.set(mask, 0), "bytes_in": size.zip_with(mask, back)}


def _truths(column: np.ndarray) -> pl.Series:
    return pl.Series(column, nan_to_null=True).cast(pl.Boolean)


def _swapped(columns: Cells, mask: pl.Series, pairs: Iterable[tuple[str, str]]) -> Cells:
    return {
        near: columns[far].zip_with(mask, columns[near])
        for pair in pairs
        if set(pair) <= columns.keys()
        for near, far in (pair, pair[::-1])
    }


def is_reply(src_ports: pl.Series, dst_ports: pl.Series) -> np.ndarray:
    """Whether the ports suggest a server's answer to its client."""
    src, dst = (ports.cast(pl.Float64, strict=False).to_numpy() for ports in (src_ports, dst_ports))
    limits = (_FIRST_USER_PORT, _FIRST_EPHEMERAL_PORT)
    return np.asarray(np.any([(src < limit) & (dst >= limit) for limit in limits], axis=0))


def _ports(cells: pl.Series, portless: pl.Series | None, decimal: str) -> pl.Series:
    """Sensors put ICMP's type and code, and much else, in the port columns."""
    if portless is not None and portless.any():
        cells = cells.set(portless, None)
    ports = values.amounts(cells, decimal)
    if (unread := np.isnan(ports)).sum() > cells.null_count():
        ports[unread] = values.by_distinct(cells.filter(unread), _port, pl.Float64).to_numpy()
    ports[(ports < 0) | (ports > 65535) | (ports != np.floor(ports))] = np.nan
    return pl.Series(ports, nan_to_null=True).cast(pl.Int32)


def _port(cell: str) -> int | None:
    """One that follows its address or, as Argus prints it by default, goes by its service's name."""
    if match := values.SOCKET.fullmatch(cell.strip()):
        return int(match[2])
    try:
        return socket.getservbyname(cell.strip()) if _SERVICE.fullmatch(cell.strip()) else None
    except OSError:
        return None


def _protocol(cell: str) -> str | None:
    name = cell.strip().lower().removesuffix(".0")
    return None if name in values.MISSING else _PROTOCOLS.get(name, name)


def _sizes(cells: Mapping[str, pl.Series], decimal: str, span: np.ndarray | None) -> dict[str, np.ndarray]:
    sizes = {name: values.amounts(cells[name], decimal) for name in (*COUNTS, *DURATIONS) if name in cells}
    for size in sizes.values():
        size[(size < 0) | (size > 1e30)] = np.nan
    _bound_by_packets(sizes, cells, decimal)
    durations = [sizes[name] / per_second for name, per_second in DURATIONS.items() if name in sizes]
    if span is not None:
        durations.append(span)
    if durations:
        sizes["duration"] = first_known(*durations)
    if "bytes" in sizes:
        total, unknown = sizes["bytes"], np.full(len(sizes["bytes"]), np.nan)
        if "bytes_out" in sizes:
            sizes["bytes_in"] = first_known(sizes.get("bytes_in", unknown), total - sizes["bytes_out"])
        # A log with one size has one row for each direction.
        out = total - np.nan_to_num(sizes.get("bytes_in", unknown))
        sizes["bytes_out"] = first_known(sizes.get("bytes_out", unknown), out)
    if "packets_out" in sizes:
        both_ways = sizes["packets_out"] + np.nan_to_num(sizes.get("packets_in", 0.0))
        sizes["packets"] = first_known(sizes.get("packets", both_ways), both_ways)
    return {name: np.where(size < 0, np.nan, size) for name, size in sizes.items()}


def _bound_by_packets(sizes: dict[str, np.ndarray], cells: Mapping[str, pl.Series], decimal: str) -> None:
    """A stray sequence number makes Zeek report gigabytes that no packet carried."""
    for name, (packets, seen) in _SEEN.items():
        if name in sizes and seen in cells:
            size = sizes[name]
            at = np.flatnonzero((size > _LARGE) | (size > _FULL_PACKET * sizes.get(packets, 0)))
            if len(at):
                most = values.amounts(cells[seen][at], decimal)
                if packets in sizes:  # less than their headers is no count to go by
                    most[most < _IP_HEADER * sizes[packets][at]] = np.nan
                if "missed_bytes" in cells:
                    most += np.nan_to_num(values.amounts(cells["missed_bytes"][at], decimal))
                size[at] = np.fmin(size[at], most)
