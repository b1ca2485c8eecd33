"""The common fields of a flow, from whichever columns a log has."""

from __future__ import annotations

import re
import socket
from collections.abc import Callable, Iterable, Mapping

from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._lines import Cells

FIELDS = (
    *("src", "dst", "src_port", "dst_port", "proto", "duration", "bytes_out", "bytes_in", "packets"),
    *("failed", "src_local", "dst_local"),
)
DURATIONS = {"duration": 1.0, "duration_ms": 1e3, "duration_us": 1e6, "duration_ns": 1e9}
COUNTS = ("bytes_out", "bytes_in", "bytes", "packets_out", "packets_in", "packets")
NUMBERS = frozenset({*COUNTS, *DURATIONS, "src_port", "dst_port"})

_FIRST_USER_PORT = 1024
_FIRST_EPHEMERAL_PORT = 32768
_PROTOCOLS = {
    **{"0": "ip", "1": "icmp", "2": "igmp", "6": "tcp", "17": "udp", "41": "ipv6", "47": "gre", "50": "esp"},
    **{"51": "ah", "58": "icmp", "89": "ospf", "103": "pim", "112": "vrrp", "132": "sctp"},
    # Zeek calls ICMP over IPv6 `icmp` too, and Argus names some UDP flows after what they carry.
    **{"ipv6-icmp": "icmp", "icmp6": "icmp", "icmpv6": "icmp", "rtp": "udp", "rtcp": "udp", "udt": "udp"},
}
_PORTLESS = ("ip", "icmp", "igmp", "ipv6", "gre", "esp", "ah", "ospf", "pim", "vrrp", "arp", "rarp", "llc")
_FAILED_STATES = frozenset(
    {"s0", "rej", "rstos0", "sh"}  # Zeek
    | {"int", "req"}  # Argus
    | {"new"}  # Suricata
    | {"failure", "failed", "deny", "denied", "drop", "dropped", "reject", "rejected", "block", "blocked"}
)
_ANSWERED_STATES = frozenset(
    {"sf", "s1", "s2", "s3", "rsto", "rstr", "rstrh", "shr", "oth"}
    | {"con", "est", "acc", "fin", "clo", "rsp", "ecr"}
    | {"established", "success"}
)
# An ICMP error or redirect is itself an answer, and expects none.
_ICMP_NOTICE = re.compile(r"ur[a-z]+|red|txd|src")
_SERVICE = re.compile(r"[a-z][a-z0-9-]{1,30}")
_FLAG_LETTERS = re.compile(r"[.CEUAPRSF ]+")
_SYN, _ACK = 0x02, 0x10
_ARGUS_FLAGS = re.compile(r"([fsrpauec7-8]*)_([fsrpauec7-8]*)")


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
    back = [sizes[name] for name in ("packets_in", "bytes_in") if name in sizes]
    if (failed := _failed(cells, _first_known(*back) if back else None)) is not None:
        fields["failed"] = pl.Series(failed, nan_to_null=True).cast(pl.Boolean)
    for end in ("src_local", "dst_local"):
        if end in cells:
            fields[end] = values.by_distinct(cells[end], values.truth, pl.Boolean)
    fields |= _facing_the_server(cells, fields)
    return {name: fields[name] for name in FIELDS if name in fields}


def transport_fields(cells: Mapping[str, pl.Series], decimal: str) -> dict[str, pl.Series]:
    """The protocol and the ports, as far as `cells` has them."""
    fields = {}
    if "proto" in cells:
        fields["proto"] = values.by_distinct(cells["proto"], _protocol, pl.String)
    portless = fields["proto"].is_in(_PORTLESS, nulls_equal=True) if "proto" in cells else None
    for end in ("src_port", "dst_port"):
        if end in cells:
            fields[end] = _ports(cells[end], portless, decimal)
    return fields


def _facing_the_server(cells: Mapping[str, pl.Series], fields: Cells) -> Cells:
    """Where each direction is a row of its own, as in NetFlow, a server's answers are turned round."""
    one_size = "bytes" in cells and cells.keys().isdisjoint(("bytes_out", "bytes_in"))
    if not ({"src_port", "dst_port", "bytes_out"} <= fields.keys() and (one_size or "flags" in cells)):
        return {}
    size = fields["bytes_out"]
    unknown = size.clear(len(size))
    back = fields.get("bytes_in", unknown)
    # A state such as "established" shows that the sensor has paired the directions itself.
    paired = _failed({name: cells[name] for name in ("state", "failed") if name in cells}, None)
    reply = is_reply(fields["src_port"], fields["dst_port"]) & ~(back.to_numpy() > 0)
    reply &= ~fields.get("failed", unknown).cast(pl.Boolean).fill_null(False).to_numpy()
    mask = pl.Series(reply if paired is None else reply & np.isnan(paired))
    changed = {"bytes_out": size.set(mask, 0), "bytes_in": size.zip_with(mask, back)}
    if "flags" in cells and mask.any():
        refusal = values.by_distinct(cells["flags"], _lone_reset, pl.Boolean)
        changed["failed"] = refusal.zip_with(mask, fields["failed"])
    return (
        _swapped(fields, mask, (("src", "dst"), ("src_port", "dst_port"), ("src_local", "dst_local")))
        | changed
    )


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
    durations = [sizes[name] / per_second for name, per_second in DURATIONS.items() if name in sizes]
    if span is not None:
        durations.append(span)
    if durations:
        sizes["duration"] = _first_known(*durations)
    if "bytes" in sizes:
        total, unknown = sizes["bytes"], np.full(len(sizes["bytes"]), np.nan)
        if "bytes_out" in sizes:
            sizes["bytes_in"] = _first_known(sizes.get("bytes_in", unknown), total - sizes["bytes_out"])
        # A log with one size has one row for each direction.
        out = total - np.nan_to_num(sizes.get("bytes_in", unknown))
        sizes["bytes_out"] = _first_known(sizes.get("bytes_out", unknown), out)
    if "packets_out" in sizes:
        both_ways = sizes["packets_out"] + np.nan_to_num(sizes.get("packets_in", 0.0))
        sizes["packets"] = _first_known(sizes.get("packets", both_ways), both_ways)
    return {name: np.where(size < 0, np.nan, size) for name, size in sizes.items()}


def _first_known(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    for other in others:
        first = np.where(np.isnan(first), other, first)
    return first


def _failed(cells: Mapping[str, pl.Series], back: np.ndarray | None) -> np.ndarray | None:
    """1, 0 or NaN, from the first witness that has an opinion on each row."""
    witnesses: dict[str, Callable[[str], bool | None]] = {
        "failed": values.truth,
        "flags_back": _refused,
        "state": _state_failed,
        "flags": _lone_syn,
    }
    opinions = [
        values.by_distinct(cells[name], judge, pl.Boolean).cast(pl.Float64).to_numpy()
        for name, judge in witnesses.items()
        if name in cells
    ]
    if back is not None:
        opinions.append(np.where(np.isnan(back), np.nan, back == 0))
    return _first_known(*opinions) if opinions else None


def _state_failed(cell: str) -> bool | None:
    state = cell.strip().lower()
    if state in _FAILED_STATES:
        return True
    if state in _ANSWERED_STATES or _ICMP_NOTICE.fullmatch(state):
        return False
    if flags := _ARGUS_FLAGS.fullmatch(state):
        sent, back = flags.groups()
        # A source that acknowledges has been answered, even if the sensor saw only one direction.
        return bool(sent) and "a" not in sent and "s" not in back and (not back or "r" in back)
    return None


def _refused(cell: str) -> bool | None:
    """Suricata's flags to the client, in hex: a reset with neither handshake nor data."""
    return True if cell in ("04", "14") else None


def _lone_reset(cell: str) -> bool:
    return "R" in cell and set(cell).isdisjoint("SPF")


def _lone_syn(cell: str) -> bool | None:
    """nfdump's flags. It gives the answer a row of its own, so nothing back means nothing there."""
    if cell.startswith("0x"):
        return int(values.number(cell) or 0) & (_SYN | _ACK) == _SYN
    return "S" in cell and "A" not in cell if _FLAG_LETTERS.fullmatch(cell) else None
