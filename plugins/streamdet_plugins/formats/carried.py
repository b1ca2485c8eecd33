"""Logs with a format of their own that travel as syslog's messages, such as Suricata's EVE."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import streamdet
from streamdet.parsing import Lines, np, pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.formats.json_logs import AdGuard, Cowrie, Ulogd
from streamdet_plugins.formats.jsonl import JsonLines
from streamdet_plugins.formats.suricata import Eve
from streamdet_plugins.formats.vpc import Vpc
from streamdet_plugins.formats.windows import Windows
from streamdet_plugins.formats.zeek.json import ZeekJson
from streamdet_plugins.formats.zeek.tsv import ZeekTsv

_TAB = r"(?:\t|#011)"  # the second is rsyslog's escape
_ZEEK_ROW = (
    rf"#(?:separator |(?:set_separator|empty_field|unset_field|path|open|fields|types|close){_TAB})"
    rf"|[0-9]{{10}}\.[0-9]{{6}}{_TAB}"
)
_VPC_ROW = r"2 [0-9]{12} eni-"
_MARKS: dict[type[streamdet.Format], str] = {
    Eve: r'^\{ ?"timestamp" ?:.*"event_type" ?:',
    ZeekJson: r'^\{.*"(?:id[._]orig_h|_path|@stream)" ?:',
    Windows: r'^\{.*"(?:EventID|winlog)" ?:',
    AdGuard: r'^\{.*"QH" ?:',
    Cowrie: r'^\{.*"eventid" ?: ?"cowrie\.',
    Ulogd: r'^\{.*"oob\.(?:in|prefix)" ?:',
    JsonLines: r'^\{.*"(?:remote_addr|remote_ip|ClientHost)" ?:',
    ZeekTsv: f"^(?:{_ZEEK_ROW})",
    Vpc: f"^{_VPC_ROW}",
}
_COOKIE = r"^ ?@cee: ?"
_ANY = rf"^(?:\{{|{_ZEEK_ROW}|{_VPC_ROW})|{_COOKIE}"


class Carried:
    """Gives each such message to its format, so that they may share a stream with any others."""

    def __init__(self, roles: streamdet.Roles) -> None:
        self._roles = roles
        self._formats: dict[str, streamdet.Format | None] = {}
        """None for one that cannot read its lines, which then stay messages."""

    def take(self, parsed: streamdet.Parsed, lines: Lines, cells: Cells) -> tuple[Lines, Cells]:
        """Accounts for those lines in `parsed`, and returns the others."""
        left = cells["message"].str.contains(_ANY).fill_null(False).to_numpy(writable=True)
        if not left.any():
            return lines, cells
        text, taken = cells["message"].str.replace(_COOKIE, "").fill_null(""), np.zeros(len(lines), bool)
        for cls, mark in _MARKS.items():
            if left.any() and (own := left & text.str.contains(mark).to_numpy()).any():
                left &= ~own
                if self._read(cls, parsed, Lines(text, lines.numbers).where(own)):
                    taken |= own
        return lines.keep(~taken, cells)

    def state(self) -> dict[str, Any]:
        return {name: format_ and format_.state() for name, format_ in self._formats.items()}

    def restore(self, state: dict[str, Any]) -> None:
        for cls in (cls for cls in _MARKS if cls.name in state):
            self._formats[cls.name] = None if state[cls.name] is None else cls(roles=self._roles)
            if format_ := self._formats[cls.name]:
                format_.restore(state[cls.name])

    def _read(self, cls: type[streamdet.Format], parsed: streamdet.Parsed, lines: Lines) -> bool:
        if cls is ZeekTsv:
            lines = Lines(lines.text.str.replace_all("#011", "\t", literal=True), lines.numbers)
        is_new = cls.name not in self._formats
        if is_new:
            self._formats[cls.name] = cls(roles=self._roles)
        if (format_ := self._formats[cls.name]) is None:
            return False
        try:
            # Its first line is its whole sample, so that it holds none back.
            parts = [_parse(format_, part) for part in ([lines[:1], lines[1:]] if is_new else [lines])]
        except streamdet.UsageError:
            self._formats[cls.name] = None
            return False
        for part in parts:
            parsed.extend(part)
        return True


def _parse(format_: streamdet.Format, lines: Lines) -> streamdet.Parsed:
    if not len(lines):
        return streamdet.Parsed()
    text: pl.Series = lines.text.str.replace_all("\n", " ", literal=True)
    parsed = format_.parse(text.str.join("\n")[0] + "\n", 1)
    parsed.extend(format_.finish())
    return streamdet.Parsed(
        [_placed(batch, lines.numbers) for batch in parsed.batches],
        parsed.skipped,
        [replace(one, line=int(lines.numbers[one.line - 1])) for one in parsed.rejections],
    )


def _placed(batch: streamdet.Batch, numbers: np.ndarray) -> streamdet.Batch:
    """With the stream's line numbers, and with a `time` in each record, as all of a system log's have."""

    def record(index: int) -> dict[str, Any]:
        time = {"time": batch.fields["time"][index]} if "time" in batch.fields.columns else {}
        return time | batch.record(index)

    return replace(batch, lines=numbers[batch.lines - 1], record=record)
