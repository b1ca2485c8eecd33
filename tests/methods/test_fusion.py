import doctest
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from streamdet.methods import _fusion, fuse_ranks
from streamdet.methods._fusion import AGGREGATORS, fuse_surprises
from streamdet.methods._fusion_names import FUSIONS
from streamdet.methods._reference import Reference

# The paper's Table II. Rank 1 is the most anomalous.
TRUTH = np.arange(20) >= 15
MODEL_RANKS = np.array(
    [
        [8, 16, 17, 15, 11, 14, 6, 13, 18, 7, 19, 12, 4, 5, 20, 3, 9, 1, 10, 2],
        [15, 16, 18, 20, 14, 9, 6, 7, 17, 8, 19, 11, 10, 13, 3, 2, 4, 5, 1, 12],
        [10, 17, 9, 1, 2, 18, 3, 5, 13, 7, 19, 15, 11, 6, 16, 12, 20, 14, 8, 4],
    ]
).T
PRINTED = {
    "min": [14, 19, 15, 1, 5, 16, 8, 11, 18, 13, 20, 17, 9, 12, 7, 4, 10, 3, 2, 6],
    "avg": [11, 19, 17, 13, 10, 16, 1, 8, 18, 6, 20, 14, 8, 7, 15, 2, 11, 5, 4, 3],
    "minavg": [14, 19, 17, 9, 6, 15, 4, 10, 18, 11, 20, 16, 7, 8, 13, 2, 12, 3, 1, 5],
}


def test_the_worked_example_has_the_papers_single_model_aucs():
    aucs = [roc_auc_score(TRUTH, fuse_ranks(-MODEL_RANKS[:, [model]])) for model in range(3)]
    assert aucs == pytest.approx([0.867, 0.880, 0.427], abs=5e-4)


@pytest.mark.parametrize(("fusion", "auc"), [("min", 0.887), ("avg", 0.860), ("minavg", 0.900)])
def test_the_worked_example_is_reproduced_up_to_its_ties(fusion, auc):
    fused = fuse_ranks(-MODEL_RANKS, fusion)
    assert roc_auc_score(TRUTH, fused) == pytest.approx(auc, abs=5e-4)
    assert (rankdata(-fused, "min") <= PRINTED[fusion]).all()
    assert (rankdata(-fused, "max") >= PRINTED[fusion]).all()


def test_aggregators_match_their_definitions():
    ranks = np.array([[0.1], [0.2], [0.9]])
    expected = {
        "product": 0.018,
        "min": 0.1,
        "minavg": 0.25,
        "avg": 0.4,
        "maxavg": 0.65,
        "max": 0.9,
        "sum": 0.928,
    }
    assert {name: aggregate(ranks)[0] for name, aggregate in AGGREGATORS.items()} == pytest.approx(expected)
    for name, rank in expected.items():
        assert fuse_surprises(-np.log10(ranks.T), name) == pytest.approx(-np.log10(rank))


def test_min_listens_to_one_alarm_and_max_needs_them_all():
    reference = np.random.default_rng(0).normal(size=(2000, 3))
    one_alarm, all_uneasy = [9, -1, -1], [1, 1, 1]
    eager, cautious = (
        fuse_ranks([one_alarm, all_uneasy], name, reference=reference) for name in ("min", "max")
    )
    assert eager[0] > 0.999 > eager[1]
    assert cautious[0] < 0.5 < cautious[1]


@pytest.mark.parametrize("fusion", AGGREGATORS)
def test_only_the_order_of_a_models_scores_matters(fusion):
    scores = np.random.default_rng(1).normal(size=(200, 3))
    rescaled = np.column_stack([np.exp(scores[:, 0]), 1e6 * scores[:, 1], scores[:, 2] - 7])
    assert (fuse_ranks(scores, fusion) == fuse_ranks(rescaled, fusion)).all()


@pytest.mark.parametrize("fusion", AGGREGATORS)
def test_ranks_against_a_reference_are_uniform_and_ignore_the_batch(fusion):
    reference, scores = np.random.default_rng(2).normal(size=(2, 4000, 4))
    ranks = fuse_ranks(scores, fusion, reference=reference)
    assert np.quantile(ranks, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.03)
    assert fuse_ranks(scores[7:8], fusion, reference=reference)[0] == ranks[7]


@pytest.mark.parametrize("fusion", ["product", "sum"])
def test_hundreds_of_models_do_not_round_into_one_tie(fusion):
    scores, reference = np.split(np.random.default_rng(3).normal(size=(550, 900)), [50])
    assert len(set(fuse_ranks(scores, fusion))) == 50
    assert len(set(fuse_ranks(scores, fusion, reference=reference))) == 50


def test_a_seed_breaks_ties_and_only_ties():
    shared, broken = fuse_ranks(-MODEL_RANKS, "min"), fuse_ranks(-MODEL_RANKS, "min", random_state=0)
    assert len(set(shared)) < len(set(broken)) == 20
    assert (np.diff(shared[broken.argsort()]) >= 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": [[1, 2]], "fusion": "median"}, "fusion must be one of"),
        ({"scores": [1, 2]}, r"shape \(rows, models\)"),
        ({"scores": [[1, np.nan]]}, "NaN"),
        ({"scores": [[1, 2]], "reference": [[1, 2, 3]]}, "each of the 2 models"),
        ({"scores": [[1, 2]], "reference": np.empty((0, 2))}, "at least one row"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fuse_ranks(**arguments)


def test_the_docstring_example_is_true():
    assert doctest.testmod(_fusion) == (0, 1)


def test_fusion_does_not_load_scikit_learn():
    code = "import sys; from streamdet.methods import fuse_ranks; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("distinct", [1, 2, 7, 5000])
def test_the_compiled_ranking_equals_numpys_interpolation(distinct):
    random = np.random.default_rng(4)
    reference = Reference(random.choice(random.normal(size=distinct), 4000))
    knots = reference._knots
    scores = np.append(random.uniform(knots[0] - 1, knots[-1], 1000), knots)
    assert reference.surprise(scores) == pytest.approx(np.interp(scores, knots, reference._surprises, left=0))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("far", [1e-320, 1e12, 1.7e308])
def test_knots_that_are_crowded_or_very_far_apart_are_found(far):
    crowd = np.random.default_rng(4).random(500) * min(far, 1)
    reference = Reference(np.concatenate([crowd, [-far] * 200, [far] * 200]))
    assert reference.surprise(reference._knots[:-1]).tolist() == reference._surprises[:-1].tolist()


def test_the_names_that_a_config_may_use_are_those_of_the_aggregators():
    assert tuple(AGGREGATORS) == FUSIONS
