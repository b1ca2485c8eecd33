"""The rank-fused leave-l-out ensemble of one-class SVMs (Evangelista, Embrechts and Szymanski)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.svm import OneClassSVM
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from streamdet.methods import _parameters as allowed
from streamdet.methods._fusion import ReferenceFusion
from streamdet.methods._fusion_names import FUSIONS
from streamdet.methods._kernel_sums import KernelSums, SupportVectors
from streamdet.methods._leave_out import draw
from streamdet.methods._scaling import fit_scaling

_FLOATS = (np.float64, np.float32)

_PARAMETERS = {
    "leave_out": (allowed.integer_from(0), allowed.one_of("auto")),
    "kernel": (allowed.one_of("linear", "rbf"),),
    "fusion": (allowed.one_of(*FUSIONS),),
    "nu": (allowed.OPEN_SHARE,),
    "gamma": (allowed.POSITIVE, allowed.one_of("scale", "auto")),
    "scaling": (allowed.one_of("auto", "minmax", "standard"), allowed.NONE),
    "max_samples": (allowed.integer_from(1), allowed.NONE),
    "random_state": allowed.RANDOM_STATE,
}


class LeaveOutOCSVM(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """One-class SVMs that each leave out a block of features, fused by rank.

    The features are shuffled and cut into blocks of `leave_out`; one SVM is fitted without each block, so a
    misleading feature cannot spoil them all. New rows are ranked against the training rows.

    Parameters
    ----------
    leave_out : int or "auto"
        The paper's l, below the number of features. "auto" is a quarter of them; 0 fits one SVM on all.
    kernel : "rbf" or "linear"
        The paper's is linear, which sees one side only: it flags rows that are close to the origin.
    fusion : "product", "min", "minavg", "avg", "maxavg", "max" or "sum"
        The aggregator, from eager to cautious. "min" means that any one SVM is alarmed.
    nu : float in (0, 1)
        Roughly the share of training rows that are support vectors, and that `predict` calls outliers.
    gamma : float, "scale" or "auto"
        The RBF kernel's coefficient on the scaled features, as in scikit-learn.
    scaling : "auto", "minmax", "standard" or None
        "auto" is min-max for the linear kernel, which z-scores would ruin, and z-scores for RBF.
    max_samples : int or None
        The SVMs are fitted on a random sample of at most this many rows, as their cost is quadratic.
    random_state : int, RandomState or None
        Seeds the shuffle and the sample.

    Attributes
    ----------
    subsets_ : list of arrays
        The columns that each SVM sees.
    estimators_ : list of OneClassSVM
        Fitted on those columns of `(X - origin_) / spread_`.
    offset_ : float
        `decision_function` is `score_samples` minus this.
    """

    def __init__(
        self,
        leave_out: int | str = "auto",
        kernel: str = "rbf",
        fusion: str = "minavg",
        nu: float = 0.1,
        gamma: float | str = "scale",
        scaling: str | None = "auto",
        max_samples: int | None = 2000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.leave_out = leave_out
        self.kernel = kernel
        self.fusion = fusion
        self.nu = nu
        self.gamma = gamma
        self.scaling = scaling
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from unscaled rows that are mostly normal. `y` is ignored."""
        allowed.check_parameters(self, _PARAMETERS)
        rows = validate_data(self, X, dtype=_FLOATS)
        random = check_random_state(self.random_state)
        self.origin_, self.spread_ = self._fit_scaling(rows)
        sample, self.subsets_ = draw(rows, self.leave_out, self.max_samples, random)
        scaled = (sample - self.origin_) / self.spread_
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.estimators_ = [self._fit_svm(scaled[:, columns]) for columns in self.subsets_]
        svms = [
            SupportVectors(columns, svm.support_vectors_, svm.dual_coef_[0], svm.offset_[0], svm.gamma)
            for columns, svm in zip(self.subsets_, self.estimators_, strict=True)
        ]
        self._kernel_sums = KernelSums(svms, self.kernel, self.origin_, self.spread_)
        reference = self._kernel_sums(rows)
        self._ranking = ReferenceFusion(reference, self.fusion)
        self.offset_ = float(np.quantile(-self._ranking.surprise(reference), self.nu))
        return self

    def submodel_scores(self, X: ArrayLike) -> np.ndarray:
        """Each SVM's score, shape (rows, SVMs), **higher for stranger**, ready for `fuse_ranks`.

        Zero is the SVM's boundary. With d its decision function, the score is -d for the linear kernel and
        -log(1 + d / rho) for RBF, which keeps growing where d has levelled off at -rho.
        """
        rows = self._checked(X)
        return self._kernel_sums(rows)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Higher for normal rows: log10 of the chance that a training row is at least as strange."""
        scores = self.submodel_scores(X)
        return -self._ranking.surprise(scores)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Negative for outliers."""
        return np.asarray(self.score_samples(X) - self.offset_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """-1 for outliers and 1 for the rest."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _fit_scaling(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        auto = "minmax" if self.kernel == "linear" else "standard"
        origin, spread = fit_scaling(rows, auto if self.scaling == "auto" else self.scaling)
        if self.kernel == "rbf" and self.scaling is None:
            # One shift of all columns changes neither distances nor gamma, and saves float32's digits.
            origin += rows.mean(dtype=np.float64)
        return origin, spread

    def _fit_svm(self, rows: np.ndarray) -> OneClassSVM:
        gamma = self.gamma
        if isinstance(gamma, str):
            variance = (rows.var() or 1.0) if gamma == "scale" else 1.0
            gamma = float(1 / (rows.shape[1] * variance))
        return OneClassSVM(kernel=self.kernel, nu=self.nu, gamma=gamma).fit(rows)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        # scikit-learn's validation costs as much as scoring a hundred rows; a clean array can skip it.
        if (
            type(X) is np.ndarray
            and hasattr(self, "offset_")
            and not hasattr(self, "feature_names_in_")
            and X.dtype in _FLOATS
            and X.shape[1:] == (self.n_features_in_,)
            and np.isfinite(X).all()
        ):
            return X
        check_is_fitted(self, "offset_")
        return np.asarray(validate_data(self, X, dtype=_FLOATS, reset=False))
