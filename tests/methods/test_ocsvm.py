import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.svm import OneClassSVM

from streamdet.methods import LeaveOutOCSVM, leave_out_scorer


def gaussian(rows, features=11, seed=0):
    return np.random.default_rng(seed).normal(3, 1, size=(rows, features))


@pytest.mark.parametrize(("leave_out", "sizes"), [(0, [11]), (1, [10] * 11), (5, [6, 6, 10]), (10, [1, 10])])
def test_each_feature_is_left_out_exactly_once(leave_out, sizes):
    subsets = LeaveOutOCSVM(leave_out, random_state=0).fit(gaussian(40)).subsets_
    assert [len(columns) for columns in subsets] == sizes
    assert set(np.bincount(np.concatenate(subsets))) == {max(len(sizes) - 1, 1)}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("scaling", ["auto", None])
def test_scores_equal_scikit_learns_decision_function(dtype, tolerance, kernel, scaling):
    train, test = gaussian(300), gaussian(200, seed=1).astype(dtype)
    model = LeaveOutOCSVM(4, kernel, scaling=scaling, random_state=0).fit(train)
    scores = model.submodel_scores(test)
    assert (scores.shape, scores.dtype) == ((200, 3), dtype)
    for columns, svm, ours in zip(model.subsets_, model.estimators_, scores.T, strict=True):
        theirs = svm.decision_function(((test - model.origin_) / model.spread_)[:, columns])
        decision = -ours if kernel == "linear" else svm.offset_ * np.expm1(-ours)
        assert decision == pytest.approx(theirs, abs=tolerance * svm.offset_[0])


@pytest.mark.parametrize("gamma", ["scale", "auto", 0.3])
def test_leaving_nothing_out_is_a_plain_one_class_svm(gamma):
    rows = gaussian(200) * np.arange(1, 12) / 8
    plain = OneClassSVM(nu=0.1, gamma=gamma).fit(rows)
    scores = LeaveOutOCSVM(0, gamma=gamma, scaling=None).fit(rows).submodel_scores(rows)[:, 0]
    assert scores == pytest.approx(np.log(plain.offset_ / plain.score_samples(rows)), abs=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_rows_score_is_the_same_to_the_bit_in_any_batch(dtype, kernel):
    model = LeaveOutOCSVM(kernel=kernel, random_state=0).fit(gaussian(500, 24))
    rows = gaussian(700, 24, seed=1).astype(dtype)
    rows[::50] *= 1e9
    whole = model.score_samples(rows)
    pieces = np.split(rows, [1, 2, 9, 140, 141, 400])
    assert (np.concatenate([model.score_samples(piece) for piece in pieces]) == whole).all()
    assert (model.score_samples(np.asfortranarray(rows[::-1]))[::-1] == whole).all()


def test_scores_keep_falling_far_from_the_training_rows():
    model = LeaveOutOCSVM(random_state=0).fit(gaussian(300))
    far = np.outer(np.logspace(1, 12, 12), np.ones(11)).astype(np.float32)
    assert (np.diff(model.score_samples(far)) < 0).all()
    assert np.isfinite(model.score_samples(np.full((1, 11), 3e38, np.float32))).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_units_do_not_matter(kernel):
    train, test = gaussian(400), np.vstack([gaussian(200, seed=1), gaussian(20, seed=2) - 2])
    units = np.logspace(-6, 9, 11)
    scores = LeaveOutOCSVM(kernel=kernel, random_state=0).fit(train * units).score_samples(test * units)
    assert roc_auc_score(np.arange(220) >= 200, -scores) > 0.98


def test_predict_flags_about_nu_of_ordinary_rows():
    model = LeaveOutOCSVM(nu=0.2, max_samples=300, random_state=0).fit(gaussian(2000, 4))
    assert model.estimators_[0].shape_fit_[0] == 300
    assert (model.predict(gaussian(2000, 4, seed=1)) == -1).mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("train", [np.ones((30, 3)), np.ones((1, 3)), np.ones((30, 1))])
def test_constant_training_rows_still_tell_a_change(train):
    usual, changed = LeaveOutOCSVM(random_state=0).fit(train).score_samples(train[:1] + np.c_[[0, 5]])
    assert np.isfinite(changed)
    assert changed < usual


def test_leaving_every_feature_out_is_refused():
    with pytest.raises(ValueError, match=r"leave_out=11 .* 11 feature.* at most 10"):
        LeaveOutOCSVM(11).fit(gaussian(20))


@pytest.mark.parametrize("nu", [0.02, 0.15, 0.5])
@pytest.mark.parametrize("repeats", [1, 40], ids=["distinct", "tied"])
def test_the_quick_scorer_agrees_with_the_estimator_and_so_with_libsvm(nu, repeats):
    rng = np.random.default_rng(0)
    rows, new = (
        rng.exponential(size=(400 // repeats, 9)).repeat(repeats, axis=0),
        rng.exponential(2, (300, 9)),
    )
    settings = {"gamma": 0.15, "nu": nu, "max_samples": 320, "random_state": 3}
    estimator = LeaveOutOCSVM(scaling=None, **settings).fit(rows)
    quick = leave_out_scorer(rows, **settings)
    np.testing.assert_allclose(quick(new), estimator.score_samples(new), rtol=0.01, atol=0.02)
