"""The fields that kinds and behaviours ask for, beyond those that a format gives anyway."""

from __future__ import annotations

from streamdet._api.format import FIELD_TYPES, Columns
from streamdet.parsing import _values as values
from streamdet.parsing._events import Text, event_fields
from streamdet.parsing._lines import Cells


def text_key(column: str) -> str:
    """Where cells hold a column that is plain text already, beside the same column as it was written."""
    return f"\0{column}"


def asked_fields(asked: Columns, cells: Cells, size: int, text: Text, decimal: str = ".") -> Cells:
    """A common field gets its usual type, and any other stays text."""
    fields = {}
    for name, columns in asked.items():
        found = [
            text(cells[key]) if key == one else cells[key]
            for one in columns
            for key in (text_key(one), one)
            if key in cells
        ]
        fields[name] = values.first_known(found or [values.nulls(size)])
    if "entity" in fields:
        fields["entity"] = values.hosts(fields["entity"])
    common = {name: column for name, column in fields.items() if name in FIELD_TYPES}
    return fields | event_fields(common, values.verbatim, decimal)
