"""Formats turn whole lines into columns. They open nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streamdet._api.options import Component

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from streamdet._api.message import MessageParser

Columns = Mapping[str, tuple[str, ...]]
"""For each field, the columns of a log that may hold it, best first."""

FIELD_TYPES = {
    **dict.fromkeys(("time", "duration", "bytes_out", "bytes_in", "packets", "repeats"), "Float64"),
    **dict.fromkeys(("entity", "label", "src", "dst", "proto", "name", "query_type", "method"), "String"),
    **dict.fromkeys(("path", "agent", "host", "program", "message", "login", "user"), "String"),
    **dict.fromkeys(("src_port", "dst_port", "status"), "Int32"),
    **dict.fromkeys(("failed", "src_local", "dst_local"), "Boolean"),
}
"""The common fields, as `Batch` describes them."""


@dataclass(frozen=True)
class Requests:
    """What the plugins of a run ask of every log. The helpers in `streamdet.parsing` heed it."""

    kinds: Mapping[str, str] = field(default_factory=dict)
    """The kind of each Zeek log and Suricata event type that a `Kind` names."""
    fields: Mapping[str, Columns] = field(default_factory=dict)
    """For each kind, its own fields and then those of its behaviours."""
    messages: Sequence[MessageParser] = ()
    """The parsers for what a system log carries, in the order in which they are tried."""

    def fields_of(self, kind: str, *, is_table: bool) -> Columns:
        """Behaviours name every table at once as the kind `table`."""
        own = self.fields.get(kind, {})
        return {**self.fields.get("table", {}), **own} if is_table else own


@dataclass(frozen=True)
class Roles:
    """What the user said about columns, by their names in the log."""

    entity: str | None = None
    time: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()
    label_is_optional: bool = False
    """With `--train`, only the history need have the label's column."""
    requests: Requests = field(default_factory=Requests, compare=False, repr=False)
    """What plugins said. Hand the roles on whole to any format or helper that yours uses."""
    trusted_proxies: tuple[str, ...] = ()
    """The networks whose word on a request's client is taken."""


@dataclass(frozen=True)
class Batch:
    """Good records of one kind, as columns, in input order.

    `fields` holds those of the common fields that the log has; any value may be null. It also holds
    the fields that the kind and its behaviours name, as text.

    | Field | Type | Meaning |
    |---|---|---|
    | `time` | Float64 | When the event began, in seconds since 1970 UTC |
    | `entity` | String | Whom alerts are about: the source address, unless `Roles.entity` is set |
    | `label` | String | The column that `Roles.label` names. Never a feature |
    | `src`, `dst` | String | Addresses. With both, the batch holds flows |
    | `src_port`, `dst_port` | Int32 | Null where the protocol has no ports |
    | `proto` | String | `tcp`, `udp`, `icmp` or another name, in lower case |
    | `duration` | Float64 | Seconds |
    | `bytes_out`, `bytes_in`, `packets` | Float64 | Sent by the source; sent to it; both ways |
    | `failed` | Boolean | The attempt was refused or got no answer |
    | `half_seen` | Boolean | True if the sensor missed one direction of a TCP conversation |
    | `is_reply` | Boolean | For a row that holds one direction only: whether that is the answer |
    | `opens`, `closes` | Boolean | For a row that may be part of a connection: it shows the start; the end |
    | `src_local`, `dst_local` | Boolean | The sensor's word on which end is inside |
    | `name` | String | The name looked up, or the site asked for, in lower case |
    | `query_type` | String | `A`, `TXT` and so on. For a lookup, `failed` means that there is no such name |
    | `method`, `path`, `status` | String, String, Int32 | A web request and its answer |
    | `agent` | String | The client's software: its User-Agent or TLS fingerprint |
    | `host`, `program`, `message` | String | A system log's line |
    | `login` | String | `success`, `bad_password`, `refused_user`, `pam_failure`, or `aside` for the rest |
    | `user`, `repeats` | String, Float64 | Who tried to log in; how many times, if the line says |
    """

    kind: str
    """Records of one kind share a window and models. These kinds have features of their own, made from
    `fields`: `flow`, `firewall`, `dns`, `http`, `tls`, `access` and `syslog`. `other` is only counted."""
    fields: pl.DataFrame
    lines: np.ndarray
    """Each record's line number in its stream, from 1. Once files are merged, its place among them all."""
    record: Callable[[int], dict[str, Any]]
    """Builds the whole original record at an index, ready for JSON. Called for few records."""
    table: pl.DataFrame | None = None
    """For any other kind, the columns to make features from: Float64 amounts, String categories.
    Labels, ids, times and ignored columns are left out."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The log's column behind each field, for `inspect` to show."""
    stream_of: Callable[[int], str] | None = field(default=None, compare=False, repr=False)
    """The name of the file or client that one of `lines` came from. The daemon sets it, not the format."""

    def __len__(self) -> int:
        return len(self.lines)


@dataclass(frozen=True)
class Rejection:
    """A line that could not be read."""

    line: int
    reason: str
    """A short fixed code to count by, such as `wrong_width`."""
    detail: str = ""


@dataclass
class Parsed:
    """What some lines held. Each is a record of a batch, skipped (a header, a blank) or rejected.

    Where kinds of record are interleaved, each kind has its own batch, and `Batch.lines` gives the order.
    """

    batches: list[Batch] = field(default_factory=list)
    skipped: int = 0
    rejections: list[Rejection] = field(default_factory=list)

    def extend(self, later: Parsed) -> None:
        """Add what later lines held."""
        self.batches += later.batches
        self.skipped += later.skipped
        self.rejections += later.rejections


class Format(Component):
    """One instance reads one stream, and so may remember its header."""

    def __init__(self, options: Any = None, *, roles: Roles | None = None) -> None:
        super().__init__(options)
        self.roles = roles or Roles()

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        """How sure, from 0 to 1, that a stream with these first non-blank lines is in this format.

        0.9 decides at once, 0.5 when the stream is idle, and anything above 0 when nothing does better.
        """
        return 0.0

    def claims(self, lines: list[str]) -> bool:
        """Whether these first lines fit a layout that the user gave in the options. That decides at once."""
        return False

    def parse(self, text: str, first_line: int) -> Parsed:
        """Read whole lines, each ending in LF. The records must not depend on how the stream was cut."""
        raise NotImplementedError

    def settle(self) -> Parsed:
        """The stream is idle: give up the lines held back as a sample, if they are enough to go by."""
        return Parsed()

    def finish(self) -> Parsed:
        """The stream has ended: account for any lines that were held back."""
        return Parsed()

    def state(self) -> dict[str, Any]:
        """All that is remembered of the stream, held lines included, as data that JSON can hold."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """On a new instance: go on with the line after those that `state` had seen."""
