import re

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from streamdet.methods import LeaveOutOCSVM, MFLForestClassifier

ESTIMATORS = [
    LeaveOutOCSVM(),
    LeaveOutOCSVM(leave_out=1, kernel="linear"),
    MFLForestClassifier(8),
    MFLForestClassifier(8, method="published"),
    MFLForestClassifier(4, base_model="lssvc"),
]


@pytest.fixture
def flows():
    is_attack = np.arange(240) % 12 == 0
    values = np.random.default_rng(0).normal(size=(240, 4)) + 5 * is_attack[:, None]
    frame = pd.DataFrame(values, columns=["bytes", "packets", "ports", "hosts"])
    frame.iloc[1, 1] = np.nan
    return frame, pd.Series(np.where(is_attack, "attack", "normal"))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [
        (check["check_name"], check["exception"]) for check in results if check["status"] == "failed"
    ] == []
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (LeaveOutOCSVM(nu=0.5, random_state=0), {"model__leave_out": [1, 2]}),
        (MFLForestClassifier(8, random_state=0), {"model__gamma": [1, 2]}),
    ],
)
def test_a_grid_search_over_a_pipeline_takes_a_dataframe_and_string_labels(flows, estimator, grid):
    pipeline = Pipeline([("fill", SimpleImputer().set_output(transform="pandas")), ("model", estimator)])
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, error_score="raise").fit(*flows)
    assert search.best_score_ > 0.9
    assert list(search.best_estimator_["model"].feature_names_in_) == list(flows[0])


@pytest.mark.parametrize("kind", [LeaveOutOCSVM, MFLForestClassifier])
def test_nan_is_refused_by_name(flows, kind):
    rows, labels = flows[0].to_numpy(), flows[1]
    with pytest.raises(ValueError, match="contains NaN"):
        kind().fit(rows, labels)
    with pytest.raises(ValueError, match="contains NaN"):
        kind().fit(rows[2:50], labels[2:50]).predict(rows)


@pytest.mark.parametrize("kind", [LeaveOutOCSVM, MFLForestClassifier])
def test_every_parameter_is_checked_and_named(flows, kind):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=f"The '{name}' parameter of {kind.__name__} must be"):
            kind(**{name: np.zeros(2)}).fit(*flows)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LeaveOutOCSVM(nu=1), "must be a number in (0, 1). Got 1 instead."),
        (LeaveOutOCSVM(leave_out=1.5), "must be an integer of at least 0 or 'auto'. Got 1.5"),
        (LeaveOutOCSVM(kernel="poly"), "must be one of 'linear', 'rbf'. Got 'poly'"),
        (LeaveOutOCSVM(random_state=-1), "must be an integer in [0, 2**32) or"),
        (MFLForestClassifier(alpha=np.nan), "must be a number in [0, 1]. Got nan"),
        (MFLForestClassifier(ridge=np.inf), "must be a finite number above 0"),
        (MFLForestClassifier(penalty="no"), "must be True or False"),
    ],
)
def test_a_bad_parameter_is_told_what_it_may_be(flows, estimator, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        estimator.fit(*flows)
