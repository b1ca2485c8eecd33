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

_ENDS = {"time": "timestamp", "src": "src_ip", "dst": "dest_ip"}
_DNS_PORT = 53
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
        usual = {**_ENDS, **_PORTS, "proto": "proto"}
        for event, kind in self.roles.requests.kinds.items():
            maker = BatchMaker.of_log(event, usual, names, self.roles, sparse=True)
            if maker and kind != _OTHER:
                self._makers.setdefault(event, maker)
        self._other = BatchMaker(_OTHER, {"time": "timestamp"}, names, self.roles, sparse=True)
        self._rows = JsonRows(
            *self._makers.values(), self._other, columns=(*_PORTS.values(), "event_type"), paths=_paths
        )

    def read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        lines, cells = self._rows.read(lines, parsed)
        left = cells["event_type"].is_not_null().to_numpy()
        parsed.rejections += lines.where(~left).rejected("no_event_type", "not a Suricata event")
        present = set(cells["event_type"].unique())
        for event, maker in self._makers.items():
            if event in present:
                chosen = cells["event_type"].eq_missing(event).to_numpy()
                left = left & ~chosen
                _add(parsed, maker, lines, cells, chosen, is_dns=event == "dns")
        if left.any():
            _add(parsed, self._other, lines, cells, left, is_dns=False)


def _add(
    parsed: streamdet.Parsed,
    maker: BatchMaker,
    lines: Lines,
    cells: Cells,
    chosen: np.ndarray,
    *,
    is_dns: bool,
) -> None:
    wanted = (*maker.columns, *_PORTS.values())
    lines, cells = lines.keep(chosen, {name: cells[name] for name in wanted if name in cells})
    cells = _from_the_client(cells) if is_dns else cells
    maker.add(parsed, lines, cells, lines.reader(JsonRows.record), lambda text: text)


def _from_the_client(cells: Cells) -> Cells:
    """Some versions log an answer as coming from the server."""
    src, dst = (cells[name].cast(pl.Float64, strict=False).to_numpy() for name in _PORTS.values())
    return turned(cells, (src == _DNS_PORT) & (dst != _DNS_PORT), _ENDS)
