import numpy as np
import pytest
from river import anomaly

import streamdet
from support.engine import REGISTRY

WINDOW = np.random.default_rng(0).normal(size=(600, 5)).astype(np.float32) * [1, 10, 1000, 0.01, 0] + 7
WINDOW = WINDOW.astype(np.float32)


def fitted(name, window=WINDOW, features=(), **options):
    cls = REGISTRY.detectors[name]
    detector = cls(cls.Options(**options), features=features, seed=1)
    detector.fit(window)
    return detector


@pytest.mark.parametrize("name", ["ocsvm", "hst", "tail", "loda", "lof", "river"])
def test_outliers_on_either_side_score_higher_whatever_the_batch(name):
    rows = WINDOW[:42].copy()
    rows[0, :4], rows[1, :4] = 7 + 8 * WINDOW[:, :4].std(axis=0), 7 - 8 * WINDOW[:, :4].std(axis=0)
    detector = fitted(name)
    scores = detector.score(rows)
    assert scores[:2].min() > np.quantile(scores[2:], 0.9)
    np.testing.assert_array_equal(scores, np.concatenate([detector.score(row[None]) for row in rows]))
    np.testing.assert_array_equal(scores, fitted(name).score(rows))


@pytest.mark.parametrize("name", ["ocsvm", "hst", "tail"])
@pytest.mark.parametrize(
    "window", [np.ones((10, 1)), np.ones((200, 3)), WINDOW[:10] * 1e13], ids=["tiny", "flat", "huge"]
)
def test_odd_windows_give_finite_scores(name, window):
    window = window.astype(np.float32)
    assert np.isfinite(fitted(name, window).score(np.concatenate([window, window * -3]))).all()


@pytest.mark.parametrize("largest", [1, 3, 9])
def test_tail_is_the_length_of_the_largest_deviations(largest):
    tail = REGISTRY.detectors["tail"]
    detector = tail(tail.Options(features=largest), features=(), seed=1)
    detector.fit(window := WINDOW[:, :4])
    squares = np.sort(((window - np.median(window, axis=0)) / window.std(axis=0)) ** 2)
    assert detector.score(window) == pytest.approx(np.sqrt(squares[:, -largest:].sum(axis=1)), rel=1e-3)


@pytest.mark.parametrize("name", ["ocsvm", "tail"])
def test_a_low_count_and_context_are_not_suspicious(name):
    features = [
        streamdet.Feature("count", one_sided=True),
        streamdet.Feature("size"),
        streamdet.Feature("side", context=True),
    ]
    detector = fitted(name, WINDOW[:, :3], features)
    usual, low, context, high = detector.score(np.float32([[6, 7, 7], [-20, 7, 7], [6, 7, 1e6], [34, 7, 7]]))
    assert usual == low == context < high


@pytest.mark.parametrize("first", [WINDOW, WINDOW[:70]], ids=["long", "short"])
def test_the_half_space_trees_learn_and_score_exactly_as_rivers_do(first):
    own = fitted("hst", first, rows_per_refit=300)
    rivers = fitted("river", first, model="river.anomaly.HalfSpaceTrees", rows_per_refit=300)
    assert isinstance(rivers.model, anomaly.HalfSpaceTrees)
    while rivers.model._first_window:
        rivers.learn(first[: 250 - rivers.model.counter])
    for later in (WINDOW[:330] * 1.5, WINDOW[:40], WINDOW * 1.2):
        expected = rivers.score(WINDOW)
        assert len(set(expected)) > 20
        np.testing.assert_allclose(own.score(WINDOW), expected, rtol=1e-12)
        own.learn(later)
        rivers.learn(later)


@pytest.mark.parametrize("name", ["hst", "loda"])
def test_a_snapshot_is_unmoved_by_later_learning(name):
    detector = fitted(name)
    snapshot, before = detector.snapshot(), detector.score(WINDOW[:50])
    detector.learn(WINDOW * 3)
    np.testing.assert_array_equal(snapshot.score(WINDOW[:50]), before)
    assert not np.array_equal(detector.score(WINDOW[:50]), before)


def test_the_adapter_takes_any_river_detector_by_path():
    detector = fitted("river", model="river.anomaly.OneClassSVM", arguments={"nu": 0.3})
    assert detector.model.nu == 0.3
    assert len(set(detector.score(WINDOW))) > 100


@pytest.mark.parametrize("name", ["scan", "beacon", "mfl"])
def test_a_detector_that_cannot_work_says_why(name):
    with pytest.raises(streamdet.SitOut, match=r"flows|--train"):
        fitted(name)
