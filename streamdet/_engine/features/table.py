"""Features of any other log: amounts as they are, categories by rarity, and the entity's pace."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Reason
from streamdet._api.detector import Feature
from streamdet._api.format import Batch
from streamdet._engine.clock import Clock
from streamdet._engine.features.base import Rows, Story, Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._text.amounts import count, rounded
from streamdet.counting._keys import numbers, text_keys
from streamdet.counting._table import FIRST_COLUMN, kernel, mix, new_table, touch

_ODD = Theme("odd")
_MEMORY_RECORDS = 20_000.0
# Squares of differences must fit in float32.
_MAX_AMOUNT = 1e17
_MAX_QUOTED_CHARACTERS = 80


class TableFeatures:
    """The first batch fixes the columns: a later one is ignored, and an absent one is missing."""

    def __init__(self, batch: Batch) -> None:
        schema = {} if batch.table is None else batch.table.schema
        self._amounts = [name for name, dtype in schema.items() if dtype.is_numeric()]
        self._categories = [name for name in schema if name not in self._amounts]
        self._has_entity = "entity" in batch.fields.columns
        self.features = (
            *(Feature(name) for name in self._amounts),
            *(Feature(f"{name}_rarity", one_sided=True, resolution=0.7) for name in self._categories),
            *[Feature("entity_records", one_sided=True, resolution=0.7)] * self._has_entity,
        )
        self.themes = (_ODD,) * len(self.features)
        self._clock = Clock()
        self._seen = np.zeros(1)
        self._means = np.zeros((len(self._amounts), 2))
        self._values = new_table(1 << 16, FIRST_COLUMN + 1)
        self._entities = new_table(1 << 16, FIRST_COLUMN + 1)

    def extract(self, batch: Batch) -> Rows:
        size = len(batch)
        # A frame with no columns may have lost its height.
        fields, table = (
            frame if frame is not None and frame.width else pl.DataFrame(height=size)
            for frame in (batch.fields, batch.table)
        )
        table = table.rename(self._first_spellings(table.columns))
        clock = self._clock.advance(numbers(fields, "time"))
        columns = []
        for name, mean in zip(self._amounts, self._means, strict=True):
            columns.append(numbers(table, name).clip(-_MAX_AMOUNT, _MAX_AMOUNT))
            _fill_with_running_mean(columns[-1], mean)
        columns += self._rarities(table, size)
        entities, activity = text_keys(_text(fields, "entity", size)), np.empty(size)
        _count_fading(self._entities, entities.reshape(1, -1), clock, RECENT_S, activity.reshape(1, -1))
        if self._has_entity:
            columns.append(np.log1p(activity))
        self._seen += size
        matrix = np.array(columns, np.float32).reshape(-1, size).T
        return Rows(np.ascontiguousarray(matrix), clock, entities, entities, activity, np.ones(size))

    def _first_spellings(self, names: Iterable[str]) -> dict[str, str]:
        """Files are of one kind whatever the case and punctuation of their headers."""
        names, known = list(names), self._amounts + self._categories
        absent = {_letters(name): name for name in known if name not in names}
        strangers = (name for name in names if name not in known)
        return {name: absent.pop(_letters(name)) for name in strangers if _letters(name) in absent}

    def _rarities(self, table: pl.DataFrame, size: int) -> list[np.ndarray]:
        """log(1 + n) for a value that one record in n has."""
        if not self._categories:
            return []
        keys = np.array([text_keys(_text(table, name, size)) for name in self._categories])
        position = self._seen + np.arange(size)
        counts = np.empty(keys.shape)
        _count_fading(self._values, keys, position, _MEMORY_RECORDS, counts)
        total = np.expm1(-(position + 1) / _MEMORY_RECORDS) / np.expm1(-1 / _MEMORY_RECORDS)
        return list(np.log1p(total / counts))

    def tell(self, fields: dict[str, Any], row: np.ndarray, usual: np.ndarray, leading: list[int]) -> Story:
        reasons, clauses = [], []
        for column in leading:
            name, value, typical = self.features[column].name, float(row[column]), float(usual[column])
            if column < len(self._amounts):
                clause = f"{name} {rounded(value):,} (usually about {rounded(typical):,})"
            else:
                value, typical = math.expm1(value), math.expm1(typical)
                clause = self._count_clause(fields, column - len(self._amounts), value, typical)
            clauses.append(clause)
            reasons.append(Reason(feature=name, value=rounded(value), usual=rounded(typical)))
        who = fields.get("entity") or "A record"
        return Story("odd_record", _ODD, f"{who} had {' and '.join(clauses[:2])}", tuple(reasons))

    def _count_clause(self, fields: dict[str, Any], index: int, value: float, typical: float) -> str:
        if index == len(self._categories):
            return f"{count(value)} records in 10 min (usually under {count(typical + 0.5)})"
        name = self._categories[index]
        cells = {key.removeprefix("table."): cell for key, cell in fields.items() if key.startswith("table.")}
        cells |= {first: cells[own] for own, first in self._first_spellings(cells).items()}
        text = str(cells.get(name) or "")[:_MAX_QUOTED_CHARACTERS]
        return f'{name} "{text}", seen in 1 record of {count(value)} (usually 1 of {count(typical)})'


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _text(frame: pl.DataFrame, name: str, size: int) -> pl.Series:
    return frame[name] if name in frame.columns else pl.repeat("", size, eager=True)


@kernel
def _fill_with_running_mean(values: np.ndarray, mean_and_count: np.ndarray) -> None:
    for row in range(len(values)):
        if np.isnan(values[row]):
            values[row] = mean_and_count[0]
        else:
            mean_and_count[1] = min(mean_and_count[1] + 1, _MEMORY_RECORDS)
            mean_and_count[0] += (values[row] - mean_and_count[0]) / mean_and_count[1]


@kernel
def _count_fading(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, memory: float, counts: np.ndarray
) -> None:
    # Row by row across the columns, so that evictions do not depend on where batches are cut.
    for row in range(len(clock)):
        for column in range(len(keys)):
            slot, idle = touch(table, mix(keys[column, row], column), clock[row])
            table[slot, FIRST_COLUMN] = table[slot, FIRST_COLUMN] * math.exp(-idle / memory) + 1
            counts[column, row] = table[slot, FIRST_COLUMN]
