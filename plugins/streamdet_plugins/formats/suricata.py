"""Suricata's EVE log."""

from __future__ import annotations

import streamdet
from streamdet.parsing import (
    BatchMaker,
    JsonRows,
    Lines,
    SampledFormat,
    check_roles,
    np,
    pl,
)
from streamdet_plugins.formats.common import Cells, turned
from streamdet_plugins.formats.suricata_logins import OUTCOMES

_ENDS = {"time": "timestamp", "src": "src_ip", "dst": "dest_ip"}
# Events that some versions log as coming from the server, with its port.
_SERVER_PORTS = {"dns": 53, "krb5": 88, "rdp": 3389}
# What SMB carries is read as an event of its own, as Zeek gives it a log of its own.
_INSIDE_SMB = {"dcerpc": r'"dcerpc"[ \t]*:', "ntlm": r'"ntlmssp"[ \t]*:'}
_OBJECTS = ("smb.ntlmssp", "smb.rename", "smb.dcerpc")
_PORTS = {"src_port": "src_port", "dst_port": "dest_port"}
# For each event type that is scored, the key behind each meaning.
_SOURCES = {
    "flow": {
        **{**_ENDS, **_PORTS, "time": "flow.start", "end": "flow.end", "proto": "proto"},
        **{"bytes_out": "flow.bytes_toserver", "bytes_in": "flow.bytes_toclient", "state": "flow.state"},
        **{"packets_out": "flow.pkts_toserver", "packets_in": "flow.pkts_toclient"},
        "flags_back": "tcp.tcp_flags_tc",
    },
    "dns": {**_ENDS, "name": "dns.rrname", "query_type": "dns.rrtype", "rcode": "dns.rcode"},
    "http": {
        **{**_ENDS, "name": "http.hostname", "method": "http.http_method", "path": "http.url"},
        **{"status": "http.status", "agent": "http.http_user_agent", "bytes_in": "http.length"},
    },
    "tls": {**_ENDS, "name": "tls.sni", "agent": "tls.ja3.hash"},
}
_OTHER = "other"
_FALLBACKS: dict[str, list[tuple[str, ...]]] = {
    "flow.start": [("timestamp",)],
    "tls.ja3.hash": [("tls", "ja4")],
    # From Suricata 8.
    "dns.rrname": [("dns", "queries", "[0]", "rrname")],
    "dns.rrtype": [("dns", "queries", "[0]", "rrtype")],
}


def _names(sample: list[str]) -> list[str]:
    usual = [name for sources in _SOURCES.values() for name in sources.values()]
    seen = [".".join(path) for event in JsonRows.objects(sample) for path, _ in JsonRows.leaves(event)]
    return list(dict.fromkeys([*usual, "app_proto", *seen]))


def _paths(name: str) -> list[tuple[str, ...]]:
    return [tuple(name.split(".")), *_FALLBACKS.get(name, ())]


class Eve(SampledFormat):
    """Suricata's EVE log. Flow, dns, http, tls and any kind's events are read, and the rest only counted."""

    name = "eve"

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        for event in JsonRows.objects(lines):
            # Many applications log an `event_type` too.
            marked = "flow_id" in event or isinstance(event.get(str(event.get("event_type"))), dict)
            if "event_type" in event and "timestamp" in event and marked:
                return 1.0
        return 0.0

    def is_evident(self, first: list[str]) -> bool:
        return self.has_roles(_names(first))

    def prepare(self, sample: list[str]) -> None:
        names = _names(sample)
        check_roles(self.roles, names)
        self._makers = {
            kind: BatchMaker(kind, sources, names, self.roles, sparse=True)
            for kind, sources in _SOURCES.items()
        }
        self._other = BatchMaker(_OTHER, {"time": "timestamp"}, names, self.roles, sparse=True)
        self._rows = JsonRows(
            *self._makers.values(), self._other, columns=(*_PORTS.values(), "event_type"), paths=_paths
        )
        # Rarer events are read a second time for their own keys, which then cost the common ones nothing.
        self._own_rows: dict[str, JsonRows] = {}
        usual = {**_ENDS, **_PORTS, "proto": "proto"}
        for event, kind in self.roles.requests.kinds.items():
            maker = BatchMaker.of_log(event, usual, names, self.roles, sparse=True)
            if maker and kind != _OTHER and event not in self._makers:
                more = OUTCOMES[event][0] if event in OUTCOMES else ()
                # Naming a key in an object has it decoded. Else it passes as text, which spoils backslashes.
                inside = (f"{parent}._" for parent in (event, *_OBJECTS))
                self._makers[event] = maker
                self._own_rows[event] = JsonRows(
                    maker, columns=(*_PORTS.values(), *more, *inside), paths=_paths
                )

    def read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        lines, cells = self._rows.read(lines, parsed)
        left = cells["event_type"].is_not_null().to_numpy()
        parsed.rejections += lines.where(~left).rejected("no_event_type", "not a Suricata event")
        events = self._unwrapped(cells["event_type"], lines)
        present = set(events.unique())
        for event, maker in self._makers.items():
            if event in present:
                chosen = events.eq_missing(event).to_numpy()
                left = left & ~chosen
                if rows := self._own_rows.get(event):
                    _add(parsed, maker, *rows.read(lines.where(chosen), parsed), event)
                else:
                    _add(parsed, maker, *_chosen(maker, lines, cells, chosen), event)
        if left.any():
            _add(parsed, self._other, *_chosen(self._other, lines, cells, left), _OTHER)

    def _unwrapped(self, events: pl.Series, lines: Lines) -> pl.Series:
        is_smb = events.eq_missing("smb")
        # A plugin that has taken SMB over gets all of it.
        if self.roles.requests.kinds.get("smb") == "smb" and is_smb.any():
            for event, key in _INSIDE_SMB.items():
                events = events.set(is_smb & pl.Series(lines.matching(key)), event)
        return events


def _chosen(maker: BatchMaker, lines: Lines, cells: Cells, chosen: np.ndarray) -> tuple[Lines, Cells]:
    wanted = (*maker.columns, *_PORTS.values())
    return lines.keep(chosen, {name: cells[name] for name in wanted if name in cells})


def _add(parsed: streamdet.Parsed, maker: BatchMaker, lines: Lines, cells: Cells, event: str) -> None:
    if event in _SERVER_PORTS:
        cells = _from_the_client(cells, _SERVER_PORTS[event])
    if event in OUTCOMES:
        cells = cells | OUTCOMES[event][1](cells)
    maker.add(parsed, lines, cells, lines.reader(JsonRows.record), lambda text: text)


def _from_the_client(cells: Cells, port: int) -> Cells:
    src, dst = (cells[name].cast(pl.Float64, strict=False).to_numpy() for name in _PORTS.values())
    return turned(cells, (src == port) & (dst != port), {**_ENDS, **_PORTS})
