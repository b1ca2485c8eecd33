"""AWS VPC flow logs, as S3 stores them or CloudWatch exports them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import pydantic

import streamdet
from streamdet.parsing import (
    BatchMaker,
    Lines,
    check_roles,
    is_reply,
    np,
    pl,
    read_address,
    read_value,
)
from streamdet_plugins.formats.common import GLANCE_CHARS, REPLY_BYTES, Cells, turned

_VERSION_2 = (
    *("version", "account-id", "interface-id", "srcaddr", "dstaddr", "srcport", "dstport", "protocol"),
    *("packets", "bytes", "start", "end", "action", "log-status"),
)
_SOURCES = {
    **{"time": "start", "end": "end", "src": "srcaddr", "dst": "dstaddr", "src_port": "srcport"},
    **{"dst_port": "dstport", "proto": "protocol", "packets": "packets", "bytes_out": "bytes"},
    **{"failed": "action", "flags": "tcp-flags"},
}
# CloudWatch puts its own time first, in an export, a download as CSV and `aws logs tail`.
_EXPORT_TIME = (
    r"^(?:[0-9]{4}-[0-9-]{5}[T ][0-9:.]+(?:Z|\+00:00)?[ ,](?:eni-[0-9a-f]+-(?:all|accept|reject) )?"
    r"|[0-9]{13},|@?timestamp,@?message$)"
)
_HEADER = r"(?i)(?:^| )(?:\$\{|pkt[-_])*srcaddr\}?(?: |$)"
_STOCK_ROW = re.compile(r"[0-9]+ [^ ]+ eni-[0-9a-f]+(?: [^ ]+){7} [0-9]{10} [0-9]{10} [A-Z-]+ [A-Z]+ ?$")
_ANY_ROW = re.compile(r"(?:^| )(?:eni|tgw)-[0-9a-f]{8,17}(?: |$)|(?:^| )(?:ACCEPT|REJECT) OK(?: |$)")
_NUMBERS = frozenset(
    {"version", "srcport", "dstport", "protocol", "packets", "bytes", "start", "end", "tcp-flags"}
)
_MAX_COLUMNS = 256
_SYN_ACK = 18
_IS_REPLY = "whether it is a reply"


def _names(header: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[a-z0-9-]+", header.lower().replace("_", "-"))[:_MAX_COLUMNS])


def _has_both_ends(names: Sequence[str]) -> bool:
    return all(end in names or f"pkt-{end}" in names for end in ("srcaddr", "dstaddr"))


class VpcOptions(streamdet.Options):
    log_format: str | None = None
    """The flow log's format, such as "${srcaddr} ${dstaddr} ...", for a custom one without a header."""

    @pydantic.field_validator("log_format")
    @classmethod
    def _names_both_ends(cls, log_format: str | None) -> str | None:
        if log_format is not None and not _has_both_ends(_names(log_format)):
            raise ValueError("it must have ${srcaddr} and ${dstaddr}")
        return log_format


class Vpc(streamdet.Format):
    """AWS VPC flow logs. The columns are the latest header's, else those given, else version 2's."""

    name = "vpc"
    Options = VpcOptions

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._names = self._given = _names(self.options.log_format or "")

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        rows = [re.sub(_EXPORT_TIME, "", line[:GLANCE_CHARS]) for line in lines]
        headers = [row for row in rows if re.fullmatch(r"[A-Za-z0-9_ ${}-]+", row)]
        if any(_has_both_ends(_names(row)) for row in headers) or any(map(_STOCK_ROW.match, rows)):
            return 1.0
        return (
            0.55 if any(rows) and all(_ANY_ROW.search(row) and "," not in row for row in rows if row) else 0.0
        )

    def claims(self, lines: list[str]) -> bool:
        rows = (re.sub(_EXPORT_TIME, "", line).split() for line in lines)
        return any(len(row) == len(self._names) and any(map(read_address, row)) for row in rows)

    def parse(self, text: str, first_line: int) -> streamdet.Parsed:
        parsed, lines = streamdet.Parsed(), Lines.split(text, first_line)
        lines = Lines(lines.text.str.replace(_EXPORT_TIME, "").str.strip_chars(" "), lines.numbers)
        start = 0
        for index, _, header in lines.each(lines.matching(_HEADER)):
            if _has_both_ends(_names(header)):
                self._read(lines[start:index], parsed)
                self._names, start = _names(header), index + 1
                parsed.skipped += 1
        self._read(lines[start:], parsed)
        return parsed

    def state(self) -> dict[str, Any]:
        return {"names": [] if self._names is self._given else list(self._names)}

    def restore(self, state: dict[str, Any]) -> None:
        self._names = tuple(state["names"]) or self._given

    def _read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        if not len(lines):
            return
        names = self._names or _VERSION_2
        cells, fits = lines.cells(" ", len(names), {name: at for at, name in enumerate(names)})
        if not self._names:
            # Another layout may have the same width.
            fits = fits & lines.matching(f"^{_STOCK_ROW.pattern}")
        advice = "for a custom layout without a header, give --set formats.vpc.log_format='${srcaddr} ...'"
        lines.where(~fits).refuse(parsed, "wrong_layout", f"not the {len(names)} columns expected; {advice}")
        for end in ("srcaddr", "dstaddr"):
            # Behind a gateway or on a second address, these name the hosts and not the interface.
            if (original := cells.get(f"pkt-{end}")) is not None:
                cells[end] = original.zip_with(original != "-", cells.get(end, original))
        # NODATA and SKIPDATA rows.
        is_flow = fits & cells["srcaddr"].ne_missing("-").to_numpy()
        parsed.skipped += int((fits & ~is_flow).sum())
        lines, cells = lines.keep(is_flow, cells)
        if len(lines):
            self._maker(cells).add(parsed, lines, _as_calls(cells), lines.reader(partial(_record, names)))

    def _maker(self, cells: Cells) -> BatchMaker:
        check_roles(self.roles, list(cells))
        sources = {meaning: name for meaning, name in _SOURCES.items() if name in cells}
        if "bytes" in cells:
            sources["bytes_in"] = REPLY_BYTES
        return BatchMaker(
            "flow", sources | {"failed": "action", "is_reply": _IS_REPLY}, list(cells), self.roles
        )


def _as_calls(cells: Cells) -> Cells:
    """Each direction is a row of its own, so a server's answers are turned round to face it."""
    size = len(cells["srcaddr"])
    refused = (cells["action"] == "REJECT").to_numpy() if "action" in cells else np.zeros(size, bool)
    reply = np.zeros(size, bool)
    if "srcport" in cells and "dstport" in cells:
        reply = is_reply(cells["srcport"], cells["dstport"])
    if "tcp-flags" in cells:
        flags = (
            np.nan_to_num(cells["tcp-flags"].cast(pl.Float64, strict=False).to_numpy())
            .clip(0, 255)
            .astype(int)
            & _SYN_ACK
        )
        reply = np.where(flags > 0, flags == _SYN_ACK, reply)
    reply = reply & ~refused
    # ACCEPT says that the rules let a packet pass, and not that it was answered.
    verdict = pl.Series(refused).cast(pl.String).set(pl.Series(~refused), None)
    return turned(cells, reply, _SOURCES) | {"action": verdict, _IS_REPLY: pl.Series(reply).cast(pl.String)}


def _record(names: Sequence[str], line: str) -> dict[str, Any]:
    cells = zip(names, line.split(" "), strict=True)
    return {
        name: None if cell == "-" else read_value(cell) if name in _NUMBERS else cell for name, cell in cells
    }
