"""Any river anomaly detector as a streamdet detector."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

import streamdet
from streamdet_plugins.detectors.scaling import described


class RiverOptions(streamdet.Options):
    rows_per_refit: int = Field(250, ge=1, description="The most rows that river learns at each refit")


class UnitRange:
    """Maps the values learned so far onto 0 to 1, as river's `MinMaxScaler` does, and drops context."""

    def __init__(self, columns: list[int]) -> None:
        self._columns, self.width = columns, len(columns)
        self._low, self._high = (np.full(len(columns), sign * np.inf, np.float32) for sign in (1, -1))

    @classmethod
    def of(cls, features: Sequence[streamdet.Feature], columns: int) -> Self:
        return cls([at for at, feature in enumerate(described(features, columns)) if not feature.context])

    def learn(self, rows: np.ndarray) -> None:
        self._low = np.minimum(self._low, rows[:, self._columns].min(axis=0))
        self._high = np.maximum(self._high, rows[:, self._columns].max(axis=0))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        width = np.where(self._high > self._low, (self._high - self._low).clip(1e-12), 1)
        return np.asarray((rows[:, self._columns] - self._low) / width, np.float32)


def even_sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.asarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)])


class RiverDetector(streamdet.OnlineDetector):
    """river takes one dict at a time, so it learns an even sample of each refit's new rows."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.model = self.build()
        self.unit_range: UnitRange | None = None

    def build(self) -> Any:
        raise NotImplementedError

    def learn(self, rows: np.ndarray) -> None:
        if self.unit_range is None:
            self.unit_range = UnitRange.of(self.features, rows.shape[1])
        self.unit_range.learn(rows)
        for record in self.records(even_sample(rows, self.options.rows_per_refit)):
            self.model.learn_one(record)

    def score(self, rows: np.ndarray) -> np.ndarray:
        return np.array([self.model.score_one(record) for record in self.records(rows)], np.float64)

    def records(self, rows: np.ndarray) -> list[dict[int, float]]:
        assert self.unit_range is not None
        return [dict(enumerate(row)) for row in self.unit_range(rows).tolist()]


class Loda(RiverDetector):
    """river's LODA: histograms of random projections. Scores row by row, so it is slow."""

    name = "loda"

    class Options(RiverOptions):
        n_bins: int = Field(10, ge=2)
        n_random_cuts: int = Field(20, ge=1)

    def build(self) -> Any:
        from river.anomaly import LODA

        return LODA(self.options.n_bins, self.options.n_random_cuts, seed=self.seed)


class LocalOutlierFactor(RiverDetector):
    """river's local outlier factor: sparser than its neighbours. Scores row by row, so it is very slow."""

    name = "lof"

    class Options(RiverOptions):
        n_neighbors: int = Field(10, ge=1)
        window_size: int = Field(100, ge=2, description="Recent rows among which neighbours are sought")

    def build(self) -> Any:
        from river import anomaly, neighbors

        search = neighbors.LazySearch(window_size=self.options.window_size)
        return anomaly.LocalOutlierFactor(self.options.n_neighbors, engine=search)
