"""The fields that plugins ask for, from a format that knows nothing of them. It costs a call per record."""

from __future__ import annotations

from dataclasses import replace

from streamdet._api.format import Batch, Roles
from streamdet._lazy import pl
from streamdet.parsing import _values as values
from streamdet.parsing._asked_fields import asked_fields
from streamdet.parsing._batches import PlannedBatch
from streamdet.parsing._json_text import dig, text_of
from streamdet.parsing._plan import Plan, with_asked


def with_fields_from_records(batch: Batch, roles: Roles) -> Batch:
    if isinstance(batch, PlannedBatch) or not len(batch):
        return batch
    asked = roles.requests.fields_of(batch.kind, is_table=batch.table is not None)
    missing = {name: columns for name, columns in asked.items() if name not in batch.fields.columns}
    plan = with_asked(Plan(batch.kind, {}, None, frozenset()), missing, (), roles, sparse=True)
    if not plan.asked:
        return batch
    records = [batch.record(index) for index in range(len(batch))]
    cells = {
        name: pl.Series([text_of(dig(record, name)) for record in records], dtype=pl.String)
        for name in plan.asked_columns
    }
    found = asked_fields(plan.asked, cells, len(batch), values.verbatim)
    return replace(batch, fields=pl.DataFrame(batch.fields.to_dict() | found))
