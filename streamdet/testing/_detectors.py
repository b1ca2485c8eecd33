"""The contract of a detector."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamdet._api.alert import Reason
from streamdet._api.detector import Detector, Feature, OnlineDetector, SitOut, SupervisedDetector
from streamdet.testing._contract import Contract
from streamdet.testing._trials import Trial, flow_trial, table_trial

_SIT_OUT = "If it cannot work on such data, raise streamdet.SitOut in `fit`."
_LEAST_SHARE_ABOVE = 0.8
_ROWS_SCORED_ALONE = 12


def check_detector(
    cls: type[Detector],
    options: Mapping[str, Any] | None = None,
    *,
    features: Sequence[Feature] | None = None,
) -> None:
    """Scores are finite, planted outliers score higher, scoring changes nothing, a seed repeats, constant
    columns survive, and batch size makes no difference.

    The rows are a table of `features`, or six plain columns. A detector that sits those out is tried on
    synthetic network flows, and must notice one of their attacks. A supervised one is given labels.
    """
    check = _Check(cls, options)
    trial = table_trial(features)
    detector = check.fitted(trial)
    if detector is None and features is None:
        trial = flow_trial()
        detector = check.fitted(trial)
    check.require(detector, f"it sat out every trial ({check.excuse}). Pass the `features` that it needs.")
    assert detector is not None
    rows = np.vstack([*(planted[1::2] for planted in trial.planted.values()), trial.usual])
    scores = check.scores(detector, rows)
    check.steadiness(detector, trial, rows, scores)
    check.direction(detector, trial)
    check.constant_columns(trial, rows)
    check.reasons(detector, rows[scores.argmax()])
    if isinstance(detector, OnlineDetector):
        check.snapshot(detector, trial, rows, scores)


class _Check(Contract):
    def __init__(self, cls: type[Detector], options: Mapping[str, Any] | None) -> None:
        super().__init__(cls, Detector, options)
        self.require(cls.calibrated or not cls.cumulative, "`cumulative` means nothing without `calibrated`.")
        self._cls, self.excuse = cls, ""

    def fitted(self, trial: Trial, about: str = "") -> Detector | None:
        """None if it sits out."""
        with self.attempting("its constructor", "It is called as cls(options, features=..., seed=...)."):
            detector = self._cls(self.options, features=trial.features, seed=1)
        columns = ", ".join(feature.name for feature in trial.features[:3])
        with self.attempting(f"fitting on {about or f'the features {columns}...'}", _SIT_OUT):
            try:
                _fit(detector, trial)
            except SitOut as excuse:
                self.excuse = str(excuse)
                return None
        return detector

    def scores(self, detector: Detector, rows: np.ndarray, about: str = "") -> np.ndarray:
        with self.attempting(f"`score` of {len(rows)} rows{about}"), np.errstate(all="ignore"):
            scores = np.array(detector.score(rows.copy()), np.float64)
        self.require(
            scores.shape == (len(rows),),
            f"`score` returned shape {scores.shape} for {len(rows)} rows. Return one number per row.",
        )
        self.require(
            np.isfinite(scores).all(), f"`score` returned NaN or infinity{about}. Is a divisor zero?"
        )
        self.require(
            not detector.calibrated or scores.min() >= 0,
            "a calibrated score is a surprise, never below zero.",
        )
        return scores

    def steadiness(self, detector: Detector, trial: Trial, rows: np.ndarray, scores: np.ndarray) -> None:
        self.require(
            _same(scores, self.scores(detector, rows)),
            "the same rows scored differently twice. `score` must not learn or draw random numbers.",
        )
        some = np.linspace(0, len(rows) - 1, _ROWS_SCORED_ALONE).astype(int)
        alone = np.concatenate([self.scores(detector, rows[[at]], " alone") for at in some])
        self.require(
            _same(scores[some], alone),
            "a row's score depends on the rest of its batch. Compare rows only with what `fit` saw.",
        )
        twin = self.fitted(trial)
        self.require(
            twin and _same(scores, self.scores(twin, rows)),
            "two fits with one seed scored differently. Seed all randomness from `self.seed`, "
            "and keep state on the instance.",
        )

    def direction(self, detector: Detector, trial: Trial) -> None:
        usual = self.scores(detector, trial.usual)
        shares = {
            what: float(np.greater.outer(self.scores(detector, rows[1::2]), usual).mean())
            for what, rows in trial.planted.items()
        }
        what = (max if trial.any_will_do else min)(shares, key=shares.__getitem__)
        is_one_sided = max(shares.values()) >= _LEAST_SHARE_ABOVE
        advice = (
            "If it is meant to see only high values, pass `features` that are `one_sided`."
            if is_one_sided
            else "Higher must mean stranger: is the sign wrong?"
        )
        self.require(
            shares[what] >= _LEAST_SHARE_ABOVE,
            f"rows {what} outscored usual ones only {shares[what]:.0%} of the time. {advice}",
        )

    def constant_columns(self, trial: Trial, rows: np.ndarray) -> None:
        window = trial.window.copy()
        window[:, 0] = 0
        window[:, 2:3] = 5
        if detector := self.fitted(replace(trial, window=window), "a window with constant columns"):
            self.scores(detector, np.vstack([rows, window[:5]]), " after a window with constant columns")

    def reasons(self, detector: Detector, row: np.ndarray) -> None:
        with self.attempting("`reasons`", "It gets one row, and returns a list."):
            reasons = list(detector.reasons(row.copy()))
        self.require(
            all(isinstance(one, Reason) for one in reasons), "`reasons` must give streamdet.Reason objects."
        )

    def snapshot(self, detector: OnlineDetector, trial: Trial, rows: np.ndarray, scores: np.ndarray) -> None:
        with self.attempting("`snapshot`, or `learn` after it"):
            frozen = detector.snapshot()
            detector.learn(trial.window * 2)
            detector.learn(trial.usual[:1].copy())
        self.require(
            _same(scores, self.scores(frozen, rows)),
            "its snapshot changed as it went on learning. `snapshot` must copy all that `learn` changes.",
        )


def _fit(detector: Detector, trial: Trial) -> None:
    window = trial.window.copy()
    if isinstance(detector, OnlineDetector):
        for part in np.array_split(window, 3):
            detector.learn(part)
    elif isinstance(detector, SupervisedDetector):
        rows = np.vstack([window, *(planted[::2] for planted in trial.planted.values())])
        detector.fit_labelled(rows, np.arange(len(rows)) >= len(window))
    else:
        detector.fit(window)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    """To within the rounding of float32, whose sums depend on their order."""
    return bool(np.allclose(first, second, rtol=1e-3, atol=1e-4 * np.median(abs(first))))
