import copy

import numpy as np
from pydantic import Field

import streamdet
from streamdet_plugins.detectors.flat_trees import FlatTrees
from streamdet_plugins.detectors.river_adapter import RiverOptions, UnitRange, even_sample


class HalfSpaceTrees(streamdet.OnlineDetector):
    """Half-space trees, as in river. Finds rows in thinly populated regions; levels off far outside them."""

    name = "hst"
    changes_rows = False

    class Options(RiverOptions):
        n_trees: int = Field(10, ge=1)
        height: int = Field(8, ge=1, le=16)
        window_size: int = Field(250, ge=10, description="Rows that make up one profile of the data")

    _trees: FlatTrees | None = None

    def learn(self, rows: np.ndarray) -> None:
        if self._trees is None:
            self.unit_range = UnitRange.of(self.features, rows.shape[1])
            shape = self.options.model_dump(exclude={"rows_per_refit"})
            self._trees = FlatTrees(self.unit_range.width, seed=self.seed, **shape)
        while len(rows):
            self.unit_range.learn(rows)
            self._trees.learn(self.unit_range(even_sample(rows, self.options.rows_per_refit)))
            rows = rows[: self._trees.rows_needed]  # short input goes round again

    def score(self, rows: np.ndarray) -> np.ndarray:
        assert self._trees is not None
        return self._trees.score(self.unit_range(rows))

    def snapshot(self) -> streamdet.Detector:
        frozen = copy.copy(self)
        frozen.unit_range, frozen._trees = copy.copy(self.unit_range), copy.copy(self._trees)
        return frozen
