"""Delimited text: CSV, TSV and their like."""

from __future__ import annotations

from typing import Any, Literal

import pydantic

import streamdet
from streamdet.parsing import (
    BatchMaker,
    CsvRows,
    Lines,
    SampledFormat,
    SpellingOptions,
    find_fields,
    read_address,
    read_time,
)

_YEARS_1990_TO_2100 = (631_152_000, 4_102_444_800)


class CsvOptions(SpellingOptions):
    columns: tuple[str, ...] = ()
    """Names for all the columns, in order, in place of the header's or for a file that has none."""
    separator: Literal[",", ";", "|", "tab"] | None = None
    """By default it is worked out from the first rows."""

    @pydantic.field_validator("columns", mode="before")
    @classmethod
    def _from_one_string(cls, value: Any) -> Any:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class Csv(SampledFormat):
    """CSV and TSV, with or without a header: flows if it names both ends, and otherwise a table."""

    name = "csv"
    Options = CsvOptions
    _rows: CsvRows | None = None

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        table = CsvRows.find(lines)
        if table is None or not table.is_plausible:
            return 0.0
        if table.header and _names_flows(table.header):
            return 0.9
        return 0.6 if table.rows else 0.1

    def is_evident(self, first: list[str]) -> bool:
        """A flow log has no types to learn, and one plain row shows that it has no local spelling."""
        table = self._find(first)
        if not (table and table.header and table.rows and _names_flows(table.header)):
            return False
        row = dict(zip(table.header, table.rows[0], strict=True))
        time = find_fields(row).get("time")
        return (
            table.separator == ","
            and '"' not in first[-1]
            and (time is None or _is_plain_time(row[time]))
            and any(map(read_address, row.values()))
            and not (self.roles.time or self.options.as_table)
        )

    def is_enough(self, sample: list[str]) -> bool:
        table = self._find(sample)
        return bool(table and table.rows and table.is_plausible)

    def prepare(self, sample: list[str]) -> None:
        if (table := self._find(sample)) is None:
            raise streamdet.UsageError("its first lines are not rows of a table.")
        cells = table.sample(self.options.columns, f"formats.{self.name}.columns")
        table.open(BatchMaker.from_sample(cells, self.roles, self.options, self.name))
        self._rows = table

    def read(self, lines: Lines | None, parsed: streamdet.Parsed) -> None:
        if self._rows:
            self._rows.read(lines, parsed)

    def finish(self) -> streamdet.Parsed:
        parsed = super().finish()
        self.read(None, parsed)
        return parsed

    def state(self) -> dict[str, Any]:
        return super().state() | (self._rows.state() if self._rows else {})

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if self._rows:
            self._rows.restore(state)

    def _find(self, lines: list[str]) -> CsvRows | None:
        return CsvRows.find(lines, self.options.separator and self.options.separator.replace("tab", "\t"))


def _names_flows(header: list[str]) -> bool:
    return {"src", "dst"} <= find_fields(header).keys()


def _is_plain_time(cell: str) -> bool:
    """An epoch, or a date with its year first."""
    return cell[:4].isdigit() and _YEARS_1990_TO_2100[0] <= (read_time(cell) or 0) < _YEARS_1990_TO_2100[1]
