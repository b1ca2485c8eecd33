"""The JSON logs of AdGuard Home, Cowrie and ulogd."""

from __future__ import annotations

from typing import Any, ClassVar

import streamdet
from streamdet.parsing import BatchMaker, JsonRows, Lines, ZoneOptions, check_roles, is_reply, map_cells, pl
from streamdet_plugins.formats.common import REPLY_BYTES, Cells, turned

_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class _JsonLog(streamdet.Format):
    Options = ZoneOptions
    kind: ClassVar[str]
    marks: ClassVar[set[str]]
    """The keys that it is known by."""
    sources: ClassVar[dict[str, str]]
    others: ClassVar[tuple[str, ...]] = ()
    """The keys that `derived` reads."""

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._names = [*self.sources.values(), *self.others]
        zone = self.options.timezone
        self._maker = BatchMaker(self.kind, self.sources, self._names, self.roles, timezone=zone)
        self._rows = JsonRows(columns=self._names)

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        return float(any(cls.marks <= one.keys() for one in JsonRows.objects(lines)))

    def parse(self, text: str, first_line: int) -> streamdet.Parsed:
        check_roles(self.roles, [*self._names, *self.sources])
        parsed = streamdet.Parsed()
        lines, cells = self._rows.read(Lines.split(text, first_line), parsed)
        fits = cells[self.sources["src"]].is_not_null().to_numpy()
        lines.where(~fits).refuse(parsed, "no_address", f"it has no {self.sources['src']}")
        lines, cells = lines.keep(fits, cells)
        if len(lines):
            self._maker.add(parsed, lines, cells | self.derived(cells), lines.reader(JsonRows.record))
        return parsed

    def derived(self, cells: Cells) -> Cells:
        raise NotImplementedError


class AdGuard(_JsonLog):
    """AdGuard Home's querylog.json."""

    name, kind, others = "adguard", "dns", ("Result.IsFiltered",)
    marks: ClassVar = {"T", "QH", "QT"}
    sources: ClassVar = {"time": "T", "src": "IP", "name": "QH", "query_type": "QT", "rcode": "Answer"}

    def derived(self, cells: Cells) -> Cells:
        # The answer is a DNS message in base64, so the code is in the 5th and 6th characters.
        codes = map_cells(cells["Answer"].str.slice(4, 2), _rcode)
        # A name that is blocked may well exist.
        return {"Answer": codes.set((cells["Result.IsFiltered"] == "true").fill_null(False), None)}


def _rcode(pair: str) -> str | None:
    if len(pair) < 2 or not set(pair) <= set(_BASE64):
        return None
    return str((_BASE64.index(pair[0]) << 2 | _BASE64.index(pair[1]) >> 4) & 0xF)


class Cowrie(_JsonLog):
    """The honeypot Cowrie's cowrie.json. Whatever it lets in was a guess too."""

    name, kind = "cowrie", "login"
    marks: ClassVar = {"eventid", "src_ip", "session"}
    sources: ClassVar = {
        "time": "timestamp",
        "src": "src_ip",
        "user": "username",
        "host": "sensor",
        "login": "eventid",
    }

    def derived(self, cells: Cells) -> Cells:
        def outcome(event: str) -> str:
            return "bad_password" if event.startswith("cowrie.login.") else "aside"

        return {"eventid": map_cells(cells["eventid"].fill_null(""), outcome)}


class Ulogd(_JsonLog):
    """The packets that ulogd's JSON plugin writes."""

    name, kind, others = "ulogd", "firewall", ("tcp.ack", "tcp.rst")
    marks: ClassVar = {"oob.in", "src_ip", "dest_ip"}
    sources: ClassVar = {
        **{"time": "timestamp", "src": "src_ip", "dst": "dest_ip", "src_port": "src_port"},
        **{"dst_port": "dest_port", "proto": "ip.protocol", "bytes_out": "raw.pktlen"},
        **{"bytes_in": REPLY_BYTES, "failed": "oob.prefix"},
    }

    def derived(self, cells: Cells) -> Cells:
        passed = cells["oob.prefix"].fill_null("").str.contains("(?i)allow|accept|permit|pass").to_numpy()
        continues = ((cells["tcp.ack"] == "1") | (cells["tcp.rst"] == "1")).fill_null(False).to_numpy()
        reply = is_reply(cells["src_port"], cells["dest_port"]) & (continues | passed)
        return turned(cells, reply, self.sources) | {
            "oob.prefix": pl.Series(~passed & ~reply).cast(pl.String)
        }
