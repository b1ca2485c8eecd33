"""Detectors score rows. Windows, refits, ranks and thresholds belong to the engine."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from streamdet._api.alert import Reason
from streamdet._api.options import Component


@dataclass(frozen=True)
class Feature:
    """One column of the matrix that detectors see."""

    name: str
    one_sided: bool = False
    """Only high values are suspicious, as with a count of failures."""
    resolution: float = 0.0
    """Differences smaller than this mean nothing, however steady the column has been."""
    context: bool = False
    """Describes the circumstances, as a flow's direction does. No value is suspicious by itself."""
    apart: bool = False
    """Rows in which it is zero are ranked among themselves, as those of inside hosts are."""


class SitOut(Exception):
    """Raised by `fit` when the detector cannot work on this data. The message is shown once."""


class Detector(Component):
    """Fitted afresh on the window at each refit, on a worker thread, and then swapped in.

    Rows are finite float32, one column per entry of `self.features`.
    """

    calibrated: ClassVar[bool] = False
    """Scores are already surprises, zero for "no opinion". Such a detector is neither ranked nor
    averaged with the others: it raises the fused surprise to its own."""
    cumulative: ClassVar[bool] = False
    """A calibrated score that already sums up the history of a source, destination and port, as a beacon's
    does. It is not summed over time again, and alerts once for as long as the behaviour recurs."""

    changes_rows: ClassVar[bool] = True
    """`score` may write to its argument, and so gets a copy. False saves that."""

    def __init__(self, options: Any = None, *, features: Sequence[Feature] = (), seed: int = 0) -> None:
        super().__init__(options)
        self.features = tuple(features)
        self.seed = seed

    def fit(self, window: np.ndarray) -> None:
        """Learn what is usual from a sample of recent rows."""
        raise NotImplementedError

    def score(self, rows: np.ndarray) -> np.ndarray:
        """One finite number per row, higher for stranger, whatever else is in the batch."""
        raise NotImplementedError

    def reasons(self, row: np.ndarray) -> Sequence[Reason]:
        """Up to three reasons to add to the alert about one row. Asked only if it scored the row high."""
        return ()

    def cause(self, row: np.ndarray) -> str | None:
        """If calibrated: the feature that it scored the row for, whose behaviour then tells the alert."""
        return None

    @classmethod
    def adapts(cls, model: type) -> bool:
        """Whether it can run another library's class, given its import path as the `model` option."""
        return False


class OnlineDetector(Detector):
    """Lives as long as the stream. At each refit it learns the rows that are new since the last."""

    def learn(self, rows: np.ndarray) -> None:
        """Update the model with rows that have already been scored, oldest first."""
        raise NotImplementedError

    def snapshot(self) -> Detector:
        """A frozen copy that scores while this instance goes on learning."""
        return copy.deepcopy(self)

    def fit(self, window: np.ndarray) -> None:
        self.learn(window)


class SupervisedDetector(Detector):
    """Needs labels, and sits out until there are examples of attacks."""

    def fit_labelled(self, rows: np.ndarray, is_attack: np.ndarray) -> None:
        """Learn from labelled history, with the window as presumed normal. Both classes are present."""
        raise NotImplementedError

    def fit(self, window: np.ndarray) -> None:
        raise SitOut(
            "it has no labelled attacks to learn from; give --train FILE --label FIELD --positive REGEX"
        )
