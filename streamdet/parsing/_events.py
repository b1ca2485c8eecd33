"""The common fields of records that are neither flows nor tables: lookups, requests and messages."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from streamdet._lazy import pl
from streamdet.parsing import _values as values
from streamdet.parsing._flows import transport_fields

Text = Callable[["pl.Series"], "pl.Series"]

_VERBATIM = ("method", "path", "agent", "user", "host", "program", "message", "login")
FIELDS = (*_VERBATIM, "name", "query_type", "status")
_AMOUNTS = ("bytes_out", "bytes_in", "repeats", "duration", "packets")
_TRUTHS = ("failed", "src_local", "dst_local")
MEANINGS = (
    *(*FIELDS, *_AMOUNTS, *_TRUTHS, "src", "dst", "src_port", "dst_port", "proto"),
    *("request", "rcode", "established"),
)
_REQUEST = r"^(?P<method>[A-Z][A-Z_-]{0,23}) (?P<path>[^ ]+)(?: HTTP/[0-9.]+)?$"
_QUERY_TYPES = {"10": "NULL", "16": "TXT"}


def event_fields(cells: Mapping[str, pl.Series], text: Text, decimal: str) -> dict[str, pl.Series]:
    """`cells` is keyed by meaning. `text` reads the format's own escapes and markers."""
    fields = {end: values.hosts(cells[end]) for end in ("src", "dst") if end in cells}
    fields |= transport_fields(cells, decimal)
    if "request" in cells:
        fields |= {name: text(part) for name, part in _split_requests(cells["request"]).items()}
    fields |= {name: text(cells[name]) for name in _VERBATIM if name in cells}
    if "method" in cells:
        fields["method"] = fields["method"].str.to_uppercase()
    if "name" in cells:
        fields["name"] = text(cells["name"]).str.to_lowercase().str.replace(r"(?::[0-9]+|\.)$", "")
    if "query_type" in cells:
        fields["query_type"] = values.by_distinct(cells["query_type"], _query_type, pl.String)
    if "status" in cells:
        fields["status"] = values.by_distinct(cells["status"], _status, pl.Int32)
    for name in _AMOUNTS:
        if name in cells:
            fields[name] = pl.Series(values.amounts(cells[name], decimal).clip(0, 1e18), nan_to_null=True)
    fields |= {
        name: values.by_distinct(cells[name], values.truth, pl.Boolean) for name in _TRUTHS if name in cells
    }
    for name, judge in (("rcode", _no_such_name), ("established", _not_established)):
        if name in cells:
            fields["failed"] = values.by_distinct(cells[name], judge, pl.Boolean)
    return fields


def _split_requests(requests: pl.Series) -> dict[str, pl.Series]:
    """The method and path of each request line. Both are null for one that does not split."""
    return requests.str.extract_groups(_REQUEST).struct.unnest().to_dict()


def _query_type(cell: str) -> str | None:
    return None if cell in ("", "-") else _QUERY_TYPES.get(cell, cell.strip().upper())


def _status(cell: str) -> int | None:
    status = values.number(cell)
    return int(status) if status is not None and 0 < status < 1000 else None


def _no_such_name(cell: str) -> bool | None:
    return None if values.is_missing(cell) else cell.strip().upper() in ("NXDOMAIN", "3")


def _not_established(cell: str) -> bool | None:
    return None if (established := values.truth(cell)) is None else not established
