"""What several built-in message parsers share."""

from __future__ import annotations

from typing import Any

import streamdet
from streamdet.parsing import is_reply, np, pl, read_value
from streamdet_plugins.formats.common import REPLY_BYTES, Cells, turned

ADDRESS = r"[0-9a-fA-F.:]+"
ENDS = ("src", "dst", "src_port", "dst_port", "proto")
PACKET_FIELDS = {name: name for name in (*ENDS, "bytes_out", "failed")} | {"bytes_in": REPLY_BYTES}
_NUMBERS = ("src_port", "dst_port", "status", "bytes_out", "bytes_in", "packets", "duration")
_ZONED = r"(?:Z|:[0-9.]+ ?[+-][0-9]{2}:?[0-9]{2})$|^[0-9.]+$"
_PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmp"}
_SERVERS = r"^(?:nginx|apache|httpd|haproxy|elb|squid|dovecot|vsftpd|exim|openvpn|named|unbound|cowrie)"
_REQUEST = r'[0-9]\] "'
_NO_VERDICT = r"(?i)bypass|passw|disallow|not.?(?:allow|accept|permit)"


class Parser(streamdet.MessageParser):
    """Its columns are named like the fields, and its records show numbers as numbers."""

    def record(self, text: str, columns: dict[str, str], header: dict[str, Any]) -> dict[str, Any]:
        own: dict[str, Any] = {name: cell for name, cell in columns.items() if name != REPLY_BYTES}
        own |= {name: read_value(own[name]) for name in _NUMBERS if name in own}
        if "proto" in own:
            own["proto"] = _PROTOCOLS.get(own["proto"], own["proto"].lower())
        if "failed" in own:
            own["failed"] = own["failed"] == "true"
        return header | {name: value for name, value in own.items() if name not in header}


def local_time(rows: pl.DataFrame, written: pl.Series) -> pl.Series:
    """A time that names no zone gives way to a header's that does."""
    return written.set(rows["time"].str.contains(_ZONED).fill_null(False), None)


def quotes_clients(rows: pl.DataFrame) -> pl.Series:
    """Programs quote what their clients send, which could pose as a packet. Not all of them log a pid."""
    is_program = rows["pid"].is_not_null() & ~rows["program"].is_in(["kernel", "ulogd"]).fill_null(False)
    is_server = rows["program"].str.contains(_SERVERS).fill_null(False)
    return is_program | is_server | rows["text"].str.contains(_REQUEST)


def lets_through(prefixes: pl.Series, words: str) -> np.ndarray:
    """Whether each rule's prefix has one of these words, and means it."""
    return prefixes.str.replace_all(_NO_VERDICT, "").str.contains(words).to_numpy()


def packet(cells: Cells, stopped: np.ndarray, continues: pl.Series) -> Cells:
    """A late answer to a closed connection is stopped too, but is no attempt at one."""
    reply = is_reply(cells["src_port"], cells["dst_port"]) & continues.fill_null(False).to_numpy()
    return turned(cells, reply, PACKET_FIELDS) | {"failed": pl.Series(stopped & ~reply).cast(pl.String)}


def only(cells: Cells, taken: pl.Series) -> Cells:
    """Leaves the other rows to the next parser."""
    left = ~taken.fill_null(False)
    return {name: column.set(left, None) for name, column in cells.items()} if left.any() else cells


def picked(parts: pl.Series, places: dict[str, int]) -> Cells:
    """Items of each row's list, by their places. An empty one is null."""
    items = {name: pl.first().list.get(at, null_on_oob=True) for name, at in places.items()}
    found = parts.to_frame().select(**items).to_dict()
    return {name: column.set(column == "", None) for name, column in found.items()}


def without_port(sockets: pl.Series) -> pl.Series:
    """Proxies put no brackets round an IPv6 address, so its port follows the last colon."""
    return sockets.str.strip_chars_end("0123456789").str.strip_suffix(":")


def site_and_path(targets: pl.Series) -> Cells:
    """Of a request's target, which is a path or a whole URL."""
    is_path = targets.str.starts_with("/").fill_null(True)
    if is_path.all():
        return {"name": targets.clear(len(targets)), "path": targets}
    scheme, rest = targets.str.splitn("://", 2).struct.unnest()
    site, path = rest.str.splitn("/", 2).struct.unnest()
    # CONNECT names a site and no path.
    site = site.zip_with(rest.is_not_null(), scheme).set(is_path, None)
    path = ("/" + path.fill_null("")).set(rest.is_null(), None)
    return {"name": site, "path": targets.zip_with(is_path, path)}


def request_cells(requests: pl.Series) -> Cells:
    """A request line that does not split has no method and no path."""
    method, target, _ = requests.str.splitn(" ", 3).struct.unnest()
    odd = target.is_null() | ~method.str.contains("^[A-Z][A-Z_-]{0,23}$").fill_null(False)
    return {"method": method.set(odd, None)} | site_and_path(target.set(odd, None))
