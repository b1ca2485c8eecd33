"""Features of any other log: amounts as they are, categories by rarity, and the entity's pace."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Reason
from streamdet._api.detector import Feature
from streamdet._api.format import Batch
from streamdet._text.amounts import count, rounded
from streamdet.counting._keys import numbers, text_keys
from streamdet.counting._slots import kernel, mix, touch
from streamdet.counting._table import FIRST_COLUMN, Saved, Table

_RECENT_S = 600.0
_MEMORY_RECORDS = 20_000.0
# Squares of differences must fit in float32.
_MAX_AMOUNT = 1e17
_MAX_QUOTED_CHARACTERS = 80


class TableColumns(Saved):
    """The first batch fixes the columns: a later one is ignored, and an absent one is missing."""

    def __init__(self, batch: Batch) -> None:
        schema = {} if batch.table is None else batch.table.schema
        self._means = {name: np.zeros(2) for name, dtype in schema.items() if dtype.is_numeric()}
        categories = [name for name in schema if name not in self._means]
        self._categories = {name: number for number, name in enumerate(categories)}
        """Each with the number that its values are counted under."""
        self._has_entity = "entity" in batch.fields.columns
        self.features = (
            *(Feature(name) for name in self._means),
            *(Feature(f"{name}_rarity", one_sided=True, resolution=0.7) for name in self._categories),
            *[Feature("entity_records", one_sided=True, resolution=0.7)] * self._has_entity,
        )
        self._seen = 0.0
        self._values, self._entities = Table(1 << 16, 1), Table(1 << 16, 1)

    def parts(self) -> Mapping[str, Saved]:
        return {"values": self._values, "entities": self._entities}

    def state(self) -> dict[str, Any]:
        means = {name: mean.tolist() for name, mean in self._means.items()}
        return {"seen": self._seen, "means": means, "categories": self._categories}

    def restore(self, state: dict[str, Any]) -> None:
        self._seen, saved = state["seen"], state["categories"]
        for name in self._means.keys() & state["means"].keys():
            self._means[name][:] = state["means"][name]
        unused = max(saved.values(), default=-1) + 1
        self._categories = {name: saved.get(name, unused + at) for at, name in enumerate(self._categories)}

    def measure(
        self, batch: Batch, entities: np.ndarray, clock: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The features, and each entity's recent records."""
        size = len(batch)
        # A frame with no columns may have lost its height.
        table = batch.table if batch.table is not None and batch.table.width else pl.DataFrame(height=size)
        table = table.rename(self._first_spellings(table.columns))
        columns = []
        for name, mean in self._means.items():
            columns.append(numbers(table, name).clip(-_MAX_AMOUNT, _MAX_AMOUNT))
            _fill_with_running_mean(columns[-1], mean)
        columns += self._rarities(table, size)
        (activity,) = _fading_counts(
            self._entities.rows, entities[None], np.zeros(1, np.int64), clock, _RECENT_S
        )
        if self._has_entity:
            columns.append(np.log1p(activity))
        self._seen += size
        return columns, activity

    def tell(
        self, fields: dict[str, Any], row: np.ndarray, usual: np.ndarray, leading: list[int]
    ) -> tuple[str, tuple[Reason, ...]]:
        reasons, clauses = [], []
        for column in leading:
            name, value, typical = self.features[column].name, float(row[column]), float(usual[column])
            if column < len(self._means):
                clause = f"{name} {rounded(value):,} (usually about {rounded(typical):,})"
            else:
                value, typical = math.expm1(value), math.expm1(typical)
                clause = self._count_clause(fields, column - len(self._means), value, typical)
            clauses.append(clause)
            reasons.append(Reason(feature=name, value=rounded(value), usual=rounded(typical)))
        return f"{fields.get('entity') or 'A record'} had {' and '.join(clauses[:2])}", tuple(reasons)

    def _first_spellings(self, names: Iterable[str]) -> dict[str, str]:
        """Files are of one kind whatever the case and punctuation of their headers."""
        names, known = dict.fromkeys(names), dict.fromkeys([*self._means, *self._categories])
        absent = {_letters(name): name for name in known if name not in names}
        strangers = (name for name in names if name not in known)
        return {name: absent.pop(_letters(name)) for name in strangers if _letters(name) in absent}

    def _rarities(self, table: pl.DataFrame, size: int) -> list[np.ndarray]:
        """log(1 + n) for a value that one record in n has."""
        if not self._categories:
            return []
        cells = pl.concat([_text(table, name, size) for name in self._categories])
        keys = text_keys(cells).reshape(len(self._categories), size)
        position, under = self._seen + np.arange(size), np.array([*self._categories.values()], np.int64)
        counts = _fading_counts(self._values.rows, keys, under, position, _MEMORY_RECORDS)
        total = np.expm1(-(position + 1) / _MEMORY_RECORDS) / np.expm1(-1 / _MEMORY_RECORDS)
        return list(np.log1p(total / counts))

    def _count_clause(self, fields: dict[str, Any], index: int, value: float, typical: float) -> str:
        if index == len(self._categories):
            return f"about {count(value)} records in 10 min (usually under {count(typical + 0.5)})"
        name = list(self._categories)[index]
        cells = {key.removeprefix("table."): cell for key, cell in fields.items() if key.startswith("table.")}
        cells |= {first: cells[own] for own, first in self._first_spellings(cells).items()}
        text = str(cells.get(name) or "")[:_MAX_QUOTED_CHARACTERS]
        return f'{name} "{text}", seen in about 1 record of {count(value)} (usually 1 of {count(typical)})'


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _text(frame: pl.DataFrame, name: str, size: int) -> pl.Series:
    column = frame.get_column(name, default=None)
    return pl.repeat("", size, eager=True) if column is None else column.cast(pl.String)


@kernel
def _fill_with_running_mean(values: np.ndarray, mean_and_count: np.ndarray) -> None:
    for row in range(len(values)):
        if np.isnan(values[row]):
            values[row] = mean_and_count[0]
        else:
            mean_and_count[1] = min(mean_and_count[1] + 1, _MEMORY_RECORDS)
            mean_and_count[0] += (values[row] - mean_and_count[0]) / mean_and_count[1]


def _fading_counts(
    table: np.ndarray, keys: np.ndarray, under: np.ndarray, clock: np.ndarray, memory: float
) -> np.ndarray:
    counts = np.empty(keys.shape)
    _count_fading(table, keys, under, clock.astype(np.float64), memory, counts)
    return counts


@kernel
def _count_fading(
    table: np.ndarray,
    keys: np.ndarray,
    under: np.ndarray,
    clock: np.ndarray,
    memory: float,
    counts: np.ndarray,
) -> None:
    # Row by row across the columns, so that evictions do not depend on where batches are cut.
    for row in range(len(clock)):
        for column in range(len(keys)):
            slot, idle = touch(table, mix(keys[column, row], under[column]), clock[row])
            table[slot, FIRST_COLUMN] = table[slot, FIRST_COLUMN] * math.exp(-idle / memory) + 1
            counts[column, row] = table[slot, FIRST_COLUMN]
