"""Turns cells of text into a batch, by a plan. Every format ends here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from streamdet._api.format import Batch, Parsed, Rejection
from streamdet._lazy import np, pl
from streamdet.parsing import _times as times
from streamdet.parsing import _values as values
from streamdet.parsing._asked_fields import asked_fields
from streamdet.parsing._events import Text, event_fields
from streamdet.parsing._flows import flow_fields
from streamdet.parsing._lines import Cells, Lines
from streamdet.parsing._plan import Holds, Plan, Spelling

_WIDE = 128
_FEW_ROWS = 2048


class PlannedBatch(Batch):
    """It has every field that plugins ask for and its log can give."""


def add_batch(
    parsed: Parsed,
    plan: Plan,
    lines: Lines,
    cells: Cells,
    record: Callable[[int], dict[str, Any]],
    spelling: Spelling,
    text: Text | None = None,
    schema: Mapping[str, Any] | None = None,
) -> None:
    """`record` builds one by its index in `lines`. `text` reads text in a format with escapes of its own.

    With a `schema`, the batch has those fields, null where the plan does not give them.
    """
    if plan.table == {}:
        parsed.rejections += lines.rejected("no_columns", "only times, ids or labels")
        return
    if not len(lines):
        return
    cells = {name: values.nulls(len(lines)) for name in plan.columns if name not in cells} | cells
    fields, good = _fields(parsed, plan, lines, cells, spelling, text)
    if not good.any():
        return
    if schema:
        fields = {
            name: fields[name] if name in fields else pl.Series(dtype=type_).clear(len(lines))
            for name, type_ in schema.items()
        }
    table = None if plan.table is None else _frame(_table(plan.table, cells, spelling, text), good)
    at = np.flatnonzero(good)
    sources = plan.sources | {name: " or ".join(columns) for name, columns in plan.asked.items()}
    batch = PlannedBatch(
        plan.kind, _frame(fields, good), lines.numbers[at], lambda i: record(int(at[i])), table, sources
    )
    _append(parsed.batches, batch)


def schema_of(plan: Plan) -> dict[str, Any]:
    """The fields that the plan gives, with their types."""
    lines = Lines(values.nulls(1), np.ones(1, np.int64))
    fields, _ = _fields(Parsed(), plan, lines, dict.fromkeys(plan.columns, lines.text), Spelling(), None)
    return {name: column.dtype for name, column in fields.items()}


def _fields(
    parsed: Parsed, plan: Plan, lines: Lines, cells: Cells, spelling: Spelling, text: Text | None
) -> tuple[Cells, np.ndarray]:
    """The fields of all lines, and which lines are good. Rejects the others."""
    by_meaning = {meaning: cells[name] for meaning, name in plan.sources.items()}
    fields: dict[str, pl.Series] = {}
    good = np.ones(len(lines), dtype=bool)
    span = None
    if "time" in by_meaning:
        start, span = _times(parsed, lines, by_meaning, spelling)
        good = ~np.isinf(start)
        fields["time"] = pl.Series(start, nan_to_null=True)
    if plan.is_flow:
        common = flow_fields(by_meaning, spelling.decimal, span)
    else:
        common = event_fields(by_meaning, text or values.categories, spelling.decimal)
    if "src" in common and plan.sources["entity"] == plan.sources["src"]:
        fields["entity"] = common["src"]
    elif "entity" in by_meaning:
        fields["entity"] = values.hosts((text or values.categories)(by_meaning["entity"]))
    if "label" in by_meaning:
        fields["label"] = (text or _labels)(by_meaning["label"])
    if plan.is_flow and (common["src"].has_nulls() or common["dst"].has_nulls()):
        nameless = good & (common["src"].is_null() | common["dst"].is_null()).to_numpy()
        parsed.rejections += lines.where(nameless).rejected("no_address", "a flow needs both its ends")
        good &= ~nameless
    fields |= {name: column for name, column in common.items() if name not in plan.dropped}
    if plan.asked:
        asked = {name: columns for name, columns in plan.asked.items() if name not in fields}
        fields |= asked_fields(asked, cells, len(lines), text or values.categories, spelling.decimal)
        if "src" in asked and plan.table is None:
            fields.setdefault("entity", fields["src"])
    if plan.proxies and "src" in fields:
        fields |= plan.proxies.clients(fields)
    return fields, good


def _append(batches: list[Batch], batch: PlannedBatch) -> None:
    """Records of one kind must reach the engine in input order, whichever log or parser each is from."""
    for at, earlier in enumerate(batches):
        if earlier.kind == batch.kind and earlier.lines[-1] > batch.lines[0] and batch.table is None:
            batches[at] = _interleaved(earlier, batch)
            return
    batches.append(batch)


def _interleaved(one: Batch, other: Batch) -> PlannedBatch:
    numbers = np.concatenate([one.lines, other.lines])
    order = np.argsort(numbers, kind="stable")
    first, second, size = one.record, other.record, len(one)

    def record(index: int) -> dict[str, Any]:
        place = int(order[index])
        return first(place) if place < size else second(place - size)

    fields = pl.concat([one.fields, other.fields], how="diagonal")[order]
    return PlannedBatch(one.kind, fields, numbers[order], record, None, {**other.sources, **one.sources})


def _times(
    parsed: Parsed, lines: Lines, cells: Cells, spelling: Spelling
) -> tuple[np.ndarray, np.ndarray | None]:
    """When each record began, and how long it ran if only its end says so. Rejects useless times."""
    stamps = times.spell_out(cells["date" if "date" in cells else "time"], spelling.numeric_time)
    if "date" in cells:
        stamps = stamps + " " + cells["time"]
    start = times.read_times(stamps, spelling.date_order, spelling.timezone)
    for index in np.flatnonzero(np.isinf(start)).tolist():
        if start[index] == times.AMBIGUOUS:
            reason, why = (
                "ambiguous_date",
                "could have the day or the month first; set the format's date_order",
            )
        else:
            reason, why = (
                "bad_time",
                times.unknown_zone(stamps[index]) or "is not a time between 1970 and 9999",
            )
        number = int(lines.numbers[index])
        parsed.rejections.append(Rejection(number, reason, f"{stamps[index][:40]!r} {why}"))
    if "end" not in cells:
        return start, None
    end = times.read_times(
        times.spell_out(cells["end"], spelling.numeric_time), spelling.date_order, spelling.timezone
    )
    end[np.isinf(end)] = np.nan
    return start, np.round(end - start, 6)


def _labels(cells: pl.Series) -> pl.Series:
    return values.by_distinct(cells, lambda cell: cell.strip() or None, pl.String)


def _table(columns: Mapping[str, Holds], cells: Cells, spelling: Spelling, text: Text | None) -> Cells:
    numeric = [name for name, holds in columns.items() if holds in (Holds.AMOUNTS, Holds.UNKNOWN)]
    named = [name for name, holds in columns.items() if holds is Holds.CATEGORIES]
    read = _together(
        lambda one: pl.Series(values.amounts(one, spelling.decimal), nan_to_null=True), numeric, cells
    )
    read |= _together(text or values.categories, named, cells)
    table = {}
    for name, holds in columns.items():
        if name in read:
            table[name] = read[name]
        else:
            table[name] = (values.hosts if holds is Holds.ADDRESSES else text or values.categories)(
                cells[name]
            )
        if holds is Holds.UNKNOWN:
            table[f"{name} as text"] = values.categories(cells[name].set(table[name].is_not_null(), None))
    return table


def _together(read: Text, names: list[str], cells: Cells) -> Cells:
    """A batch of a wide table has few rows, so a call for each column would cost more than its cells do."""
    size = len(cells[names[0]]) if names else 0
    if len(names) < _WIDE or size > _FEW_ROWS or any(cells[name].dtype != pl.String for name in names):
        return {name: read(cells[name]) for name in names}
    joined = read(pl.concat([cells[name] for name in names], rechunk=True))
    return {name: joined.slice(at * size, size) for at, name in enumerate(names)}


def _frame(columns: dict[str, pl.Series], good: np.ndarray) -> pl.DataFrame:
    if not columns:
        return pl.DataFrame(height=int(good.sum()))
    frame = pl.DataFrame(columns)
    return frame if good.all() else frame.filter(pl.Series(good))
