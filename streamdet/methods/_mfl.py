"""The random forest weighted by the Mallows-like focal loss (Zhao, Wang and Wang)."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from streamdet.methods import _parameters as allowed
from streamdet.methods._base_models import BaseModel, LeastSquaresSVC, Tree
from streamdet.methods._criterion import Criterion
from streamdet.methods._cut import centre_on_cut, choose_cut
from streamdet.methods._losses import LOSS_NAMES, make_loss
from streamdet.methods._neighbours import NeighbourVote

# Weights fitted freely on a few dozen anomalies do worse than equal ones, so they get only this much say.
_FITTED_SHARE = 0.1
# Out of bag, some anomalies get no vote at all, and the logarithm would let those few decide the weights.
_VOTE_FLOOR = 0.01
# Ties the neighbour vote's cost to the forest's.
_NEIGHBOURS_PER_MODEL = 6

_PARAMETERS = {
    "n_estimators": (allowed.integer_from(1),),
    "method": (allowed.one_of("oob", "published"),),
    "loss": (allowed.one_of(*LOSS_NAMES), allowed.NONE),
    "penalty": (allowed.BOOLEAN,),
    "alpha": (allowed.SHARE,),
    "gamma": (allowed.NOT_NEGATIVE,),
    "base_model": (allowed.one_of("tree", "lssvc"),),
    "max_features": (allowed.one_of("sqrt"), allowed.integer_from(1), allowed.NONE),
    "subspace": (allowed.one_of("split", "model"),),
    "ridge": (allowed.POSITIVE,),
    "neighbour_weight": (allowed.SHARE,),
    "threshold": (allowed.one_of("auto"), allowed.OPEN_SHARE),
    "pos_label": (allowed.LABEL, allowed.NONE),
    "random_state": allowed.RANDOM_STATE,
}


class MFLForestClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Bootstrap trees for two unbalanced classes, weighted to minimise a penalised focal loss.

    `MFLForestClassifier(20, method="published")` is the paper's algorithm. The default fits the weights and
    the cut on out-of-bag votes, and adds a nearest-neighbour vote for anomalies of a kind not seen before.

    Parameters
    ----------
    n_estimators : int
        The paper's M.
    method : "oob" or "published"
        "published" fits the weights on the rows that the models were fitted on, has no neighbour vote, and
        splits by Gini impurity where "oob" uses entropy.
    loss : "focal", "cross_entropy", "hinge", "zero_one", "hamming" or None
        None keeps equal weights. So do "zero_one" and "hamming", which have no slope to follow.
    penalty : bool
        Whether to multiply the loss by the Mallows-like complexity term.
    alpha, gamma : float
        The focal loss's weight on the anomalies, and its focus on hard rows.
    base_model : "tree" or "lssvc"
        Decision trees, or least-squares support vector classifiers.
    max_features : "sqrt", int or None
        How many features are drawn. None is all.
    subspace : "split" or "model"
        Whether trees draw their features at each split, as in a random forest, or once. SVCs draw once.
    ridge : float
        The least-squares SVC's lambda.
    neighbour_weight : float in [0, 1]
        The neighbour vote's share of the score under "oob".
    threshold : "auto" or float in (0, 1)
        The cut on the score. "auto" has the best out-of-bag F2, or is one half under "published".
    pos_label : label or None
        The anomalous class. None takes the rarer one.
    random_state : int, RandomState or None

    Attributes
    ----------
    estimators_, weights_, complexities_ : one entry per base model
        The models, their weights, which sum to 1, and the paper's k.
    pos_label_, threshold_ :
        The anomalous class and the cut in use.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        method: str = "oob",
        loss: str | None = "focal",
        penalty: bool = True,
        alpha: float = 0.95,
        gamma: float = 2.0,
        base_model: str = "tree",
        max_features: int | str | None = "sqrt",
        subspace: str = "split",
        ridge: float = 0.1,
        neighbour_weight: float = 0.4,
        threshold: float | str = "auto",
        pos_label: object = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.method = method
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.gamma = gamma
        self.base_model = base_model
        self.max_features = max_features
        self.subspace = subspace
        self.ridge = ridge
        self.neighbour_weight = neighbour_weight
        self.threshold = threshold
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from unscaled rows and two classes of label."""
        allowed.check_parameters(self, _PARAMETERS)
        rows, labels = validate_data(self, X, y, dtype=np.float32, order="C")
        is_anomaly = self._fit_classes(labels)
        random = check_random_state(self.random_state)
        self.estimators_: list[BaseModel] = []
        out_of_bag = np.empty((len(rows), self.n_estimators), dtype=bool, order="F")
        with config_context(skip_parameter_validation=True):
            for unseen in out_of_bag.T:
                counts = np.bincount(random.randint(len(rows), size=len(rows)), minlength=len(rows))
                self.estimators_.append(self._fit_base_model(rows, is_anomaly, counts, random))
                unseen[:] = counts == 0
        self.complexities_ = np.array([model.complexity for model in self.estimators_])
        self._neighbours: NeighbourVote | None = None
        if self.method == "published":
            self.weights_, cut = self._best_weights(self._votes(rows), is_anomaly), 0.5
        else:
            self.weights_, cut = self._fit_out_of_bag(rows, is_anomaly, out_of_bag, random)
        self.threshold_ = cut if self.threshold == "auto" else float(self.threshold)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The weighted vote for each of `classes_`, with its odds shifted so that the cut is at one half."""
        rows = self._checked(X)
        scores = np.zeros(len(rows))
        for weight, model in zip(self.weights_, self.estimators_, strict=True):
            if weight:
                scores += weight * model.vote(rows)
        chance = centre_on_cut(self._with_neighbours(scores, rows).clip(0, 1), self.threshold_)
        anomaly_first = self.classes_[0] == self.pos_label_
        return np.column_stack([chance, 1 - chance] if anomaly_first else [1 - chance, chance])

    def predict(self, X: ArrayLike) -> np.ndarray:
        winner = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winner])

    def submodel_scores(self, X: ArrayLike) -> np.ndarray:
        """Each base model's chance that a row is an anomaly, shape (rows, n_estimators)."""
        return self._votes(self._checked(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_classes(self, labels: np.ndarray) -> np.ndarray:
        check_classification_targets(labels)
        classes, sizes = np.unique(labels, return_counts=True)
        if len(classes) == 1:
            raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; label some rows of each kind.")
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes.")
        if self.pos_label is not None and self.pos_label not in classes.tolist():
            raise ValueError(f"pos_label={self.pos_label!r} is not among the labels, {classes.tolist()}.")
        self.classes_ = classes
        self.pos_label_ = classes[int(sizes[1] <= sizes[0])] if self.pos_label is None else self.pos_label
        return np.asarray(labels == self.pos_label_)

    def _fit_base_model(
        self, rows: np.ndarray, is_anomaly: np.ndarray, counts: np.ndarray, random: np.random.RandomState
    ) -> BaseModel:
        total = rows.shape[1]
        size = (
            math.isqrt(total) if self.max_features == "sqrt" else min(int(self.max_features or total), total)
        )
        seed = int(random.randint(2**31 - 1))
        draws_once = self.base_model == "lssvc" or self.subspace == "model"
        columns = random.choice(total, size, replace=False) if draws_once else np.arange(total)
        if self.base_model == "lssvc":
            return LeastSquaresSVC(rows, is_anomaly, counts, columns, self.ridge, seed)
        split_rule = "gini" if self.method == "published" else "entropy"
        tree = DecisionTreeClassifier(criterion=split_rule, max_features=size, random_state=seed)
        return Tree(rows, is_anomaly, counts, columns if draws_once else None, tree)

    def _fit_out_of_bag(
        self, rows: np.ndarray, is_anomaly: np.ndarray, out_of_bag: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, float]:
        votes = self._votes(rows)
        voters = out_of_bag.sum(axis=1)
        judged = voters > 0
        # A model that has seen a row abstains: it repeats the mean vote of those that have not.
        consensus = votes.sum(axis=1, where=out_of_bag) / np.maximum(voters, 1)
        np.copyto(votes, consensus[:, None], where=~out_of_bag)
        fitted = self._best_weights(votes[judged].clip(_VOTE_FLOOR, 1 - _VOTE_FLOOR), is_anomaly[judged])
        weights = _FITTED_SHARE * fitted + (1 - _FITTED_SHARE) / len(fitted)
        if self.neighbour_weight:
            size = _NEIGHBOURS_PER_MODEL * self.n_estimators
            self._neighbours = NeighbourVote(rows, is_anomaly, size, random)
        scores = self._with_neighbours(votes @ weights, rows, are_training_rows=True)
        return weights, choose_cut(scores[judged], is_anomaly[judged])

    def _best_weights(self, votes: np.ndarray, is_anomaly: np.ndarray) -> np.ndarray:
        if self.loss is None or not len(votes):
            return np.full(self.n_estimators, 1 / self.n_estimators)
        loss = make_loss(self.loss, self.alpha, self.gamma)
        return Criterion(votes, is_anomaly, loss, self.complexities_ if self.penalty else None).minimise()

    def _with_neighbours(
        self, scores: np.ndarray, rows: np.ndarray, *, are_training_rows: bool = False
    ) -> np.ndarray:
        if self._neighbours is None:
            return scores
        vote = self._neighbours(rows, are_training_rows=are_training_rows)
        return np.asarray((1 - self.neighbour_weight) * scores + self.neighbour_weight * vote)

    def _votes(self, rows: np.ndarray) -> np.ndarray:
        return np.array([model.vote(rows) for model in self.estimators_]).T

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "threshold_")
        return np.asarray(validate_data(self, X, dtype=np.float32, order="C", reset=False))
