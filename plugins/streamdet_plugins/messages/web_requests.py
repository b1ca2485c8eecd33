"""The access log that a web server sends to the system log."""

from __future__ import annotations

from typing import Any, ClassVar

import streamdet
from streamdet.parsing import extract, pl
from streamdet_plugins.formats.access import SOURCES, STOCK_NAMES, request_record, split_requests, texts
from streamdet_plugins.formats.access_layout import STOCK, STOCK_TAIL
from streamdet_plugins.formats.common import Cells

_NAMES = (*STOCK_NAMES, "method", "path")
_ESCAPED = ("host", "remote_user", "request", "referer", "user_agent", "method", "path")
# The record is made from the cells as they were written.
_WRITTEN = "{} as written"


class WebRequests(streamdet.MessageParser):
    """Requests in the common or the combined log format."""

    name, kind = "web_requests", "access"
    pattern = r'\] "'  # far quicker to rule a message out by than the whole layout
    fields: ClassVar = SOURCES | {"referrer": "referer", "forwarded_for": "forwarded_for", "relays": "relays"}

    def read_many(self, rows: pl.DataFrame) -> Cells:
        cells, rest = extract(rows["text"], STOCK)
        cells |= extract(rest, STOCK_TAIL)[0] | split_requests(cells["request"])
        written = {_WRITTEN.format(name): cells[name] for name in _ESCAPED}
        return cells | written | {name: texts(cells[name]) for name in _ESCAPED}

    def record(self, text: str, columns: dict[str, str], header: dict[str, Any]) -> dict[str, Any]:
        row = {name: columns.get(_WRITTEN.format(name) if name in _ESCAPED else name) for name in _NAMES}
        return request_record(row, "UTC") | {"line": text}
