from typing import Literal

import numpy as np
from pydantic import Field

import streamdet
from streamdet.methods import leave_out_scorer
from streamdet_plugins.detectors.scaling import Deviations


class OneClassSVMEnsemble(streamdet.Detector):
    """The rank-fused leave-l-out one-class SVMs. Finds rows far from anything in the window."""

    name = "ocsvm"
    changes_rows = False

    class Options(streamdet.Options):
        leave_out: int | Literal["auto"] = Field("auto", description="Features that each SVM goes without")
        nu: float = Field(0.15, gt=0, lt=1, description="Share of the window that may lie outside")
        width: float = Field(0.8, gt=0, description="The RBF kernel's reach; more is smoother")
        trim: float = Field(
            0.05, ge=0, lt=0.5, description="Share of the window, farthest out, that is left out"
        )
        max_samples: int = Field(320, ge=10, description="The most rows that the SVMs are fitted on")
        fusion: Literal["product", "min", "minavg", "avg", "maxavg", "max", "sum"] = "min"

    def fit(self, window: np.ndarray) -> None:
        self._deviations = Deviations(window, self.features)
        rows = self._deviations(window)
        # An SVM makes every outlier that it is fitted on a support vector, and so an island of normality.
        distances = np.square(rows).sum(axis=1)
        rows = rows[distances <= np.quantile(distances, 1 - self.options.trim)]
        chosen = self.options.model_dump(exclude={"width", "trim"})
        gamma = 1 / (rows.shape[1] * self.options.width**2)
        self._score_samples = leave_out_scorer(rows, gamma=gamma, random_state=self.seed, **chosen)

    def score(self, rows: np.ndarray) -> np.ndarray:
        return -self._score_samples(self._deviations(rows))
