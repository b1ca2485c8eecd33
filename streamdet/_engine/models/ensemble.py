"""Fitted detectors, their ranks against the reference rows, and the fusion of those ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from streamdet._api.detector import Detector, Feature
from streamdet.methods._fusion import fuse_surprises
from streamdet.methods._reference import LIGHT_TAIL, Reference

MAX_SURPRISE = 15.0
"""Beyond this a rank can no longer be told from 1 in a float64."""

_USUAL_QUANTILE = 0.95
_LEAST_APART_ROWS = 100
# A detector's tail is modelled from a broad base, since its top few scores are often one host's doing.
_TAIL_SHARE = 0.1
_TAIL_SHAPE = 0.05
# A classifier scores the whole window near zero, so by that scale one stray tree would be a sensation.
# Its scale is at least this share of the way to the attacks that it knows, which are then 10^5 times rarer.
_SHARE_OF_WAY_TO_ATTACKS = 1 / 15
# Fused values are already surprises, so their tail needs no fit: a tenth as likely for each 0.74.
_FUSED_TAIL_SHARE = 0.005
_FUSED_TAIL_SCALE = 0.32


class DetectorFailed(Exception):
    def __init__(self, name: str, cause: Exception) -> None:
        super().__init__(f"{type(cause).__name__}: {cause}")
        self.name = name


class FittedDetector:
    """One fitted detector, ranked against rows that it was not fitted on."""

    def __init__(
        self, name: str, model: Detector, reference: np.ndarray, attacks: np.ndarray | None = None
    ) -> None:
        self.name, self.model, self.reference, self.attacks = name, model, reference, attacks
        self.votes = not model.calibrated
        self.specialist = model.calibrated and model.cumulative
        if self.votes:
            scores = self._score(reference)
            way = 0.0 if attacks is None else float(np.median(self._score(attacks)) - np.median(scores))
            ranking = partial(
                Reference,
                shape=_TAIL_SHAPE,
                tail_share=_TAIL_SHARE,
                least_scale=way * _SHARE_OF_WAY_TO_ATTACKS,
            )
            apart = scores[self._is_apart(reference)]
            self._ranking = ranking(scores)
            self._apart_ranking = ranking(apart) if len(apart) >= _LEAST_APART_ROWS else None
            self.reference_surprise = self._rank(reference, scores).clip(0, MAX_SURPRISE)

    def surprise(self, rows: np.ndarray) -> np.ndarray:
        scores = self._score(rows)
        return (self._rank(rows, scores) if self.votes else scores).clip(0, MAX_SURPRISE)

    def _rank(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Some rows are ranked among themselves: beside the Internet's noise, any inside host looks tame."""
        if self._apart_ranking is None:
            return self._ranking.surprise(scores)
        apart, surprise = self._is_apart(rows), np.empty(len(rows))
        for ranking, part in ((self._apart_ranking, apart), (self._ranking, ~apart)):
            surprise[part] = ranking.surprise(scores[part])
        return surprise

    def _is_apart(self, rows: np.ndarray) -> np.ndarray:
        """Where the feature that sets rows apart is zero. Nowhere, if there is none."""
        for column, feature in enumerate(self.model.features):
            if feature.apart:
                return np.asarray(rows[:, column] == 0)
        return np.zeros(len(rows), bool)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        try:
            # A copy, as one detector that scales in place must not spoil the rows for the rest.
            scores = np.asarray(
                self.model.score(rows.copy() if self.model.changes_rows else rows), np.float64
            )
            if scores.shape != (len(rows),):
                raise ValueError(f"it returned shape {scores.shape} for {len(rows)} rows")
            if not np.isfinite(scores).all():
                raise ValueError("it returned NaN or infinity")
        except Exception as error:
            raise DetectorFailed(self.name, error) from error
        return scores


@dataclass(frozen=True)
class Surprises:
    detectors: dict[str, np.ndarray]
    calibrated: np.ndarray
    """The highest of the detectors that need no window, specialists aside."""
    general: np.ndarray
    """The fusion of all but the specialists."""
    fused: np.ndarray


class Ensemble:
    def __init__(
        self,
        members: Sequence[FittedDetector],
        reference: np.ndarray,
        features: Sequence[Feature],
        fusion: str,
    ) -> None:
        self.members, self.reference, self.features = tuple(members), reference, tuple(features)
        self._fusion = fusion
        self._voters = [member for member in members if member.votes]
        self._calibrated = [member for member in members if not member.votes and not member.specialist]
        self.specialists = [member for member in members if member.specialist]
        if len(self._voters) > 1:
            fused = self._aggregate([voter.reference_surprise for voter in self._voters])
            self._ranking = Reference(
                fused, LIGHT_TAIL, tail_share=_FUSED_TAIL_SHARE, scale=_FUSED_TAIL_SCALE
            )
        ordered = np.sort(reference, axis=0)
        self.typical: np.ndarray = ordered[len(ordered) // 2]
        one_sided = [feature.one_sided for feature in features]
        self.usual = np.where(one_sided, ordered[int(len(ordered) * _USUAL_QUANTILE)], self.typical)
        # The baseline for a specialist's reasons: where most rows are polls, a typical rhythm says nothing.
        from_least = [feature.one_sided or feature.context for feature in features]
        self.least = np.where(from_least, ordered[0], self.typical)
        resolutions = [feature.resolution for feature in features]
        self.spread = np.maximum(reference.std(axis=0, dtype=np.float64), resolutions).clip(1e-9)
        self._scale = np.where([feature.context for feature in features], 0, 1 / self.spread).astype(
            np.float32
        )

    def deviations(self, rows: np.ndarray) -> np.ndarray:
        """How far past the usual each value is, by no model at all."""
        return np.asarray((rows - self.usual) * self._scale)

    def without(self, name: str) -> "Ensemble":
        others = [member for member in self.members if member.name != name]
        return Ensemble(others, self.reference, self.features, self._fusion)

    def score(self, rows: np.ndarray) -> Surprises:
        return self.combine({member.name: member.surprise(rows) for member in self.members}, len(rows))

    def combine(self, detectors: dict[str, np.ndarray], size: int) -> Surprises:
        votes = [detectors[voter.name] for voter in self._voters]
        if len(votes) > 1:
            votes = [self._ranking.surprise(self._aggregate(votes)).clip(0, MAX_SURPRISE)]
        calibrated = reduce(np.maximum, [detectors[one.name] for one in self._calibrated], np.zeros(size))
        general = reduce(np.maximum, votes, calibrated)
        fused = reduce(np.maximum, [detectors[one.name] for one in self.specialists], general)
        return Surprises(detectors, calibrated, general, fused)

    def general(self, rows: np.ndarray) -> np.ndarray:
        return self.score(rows).general

    def _aggregate(self, votes: list[np.ndarray]) -> np.ndarray:
        # Averages of ranks are geometric where the aggregator is meant to be eager. The plain mean of
        # 0.000001 and 0.01 is 0.005: the calmest detector would decide how strange an extreme is.
        if self._fusion in ("product", "minavg"):
            mean = reduce(np.add, votes) / len(votes)
            return np.asarray(mean if self._fusion == "product" else (mean + reduce(np.maximum, votes)) / 2)
        return fuse_surprises(np.array(votes).T, self._fusion)


def rank_of(surprise: np.ndarray | float) -> np.ndarray:
    return np.asarray(1 - 10.0**-surprise)
