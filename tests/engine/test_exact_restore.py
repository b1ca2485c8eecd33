"""The Spark job rebuilds each engine for every micro-batch. These fail when the engine gains a memory that
`exact_lane.py` does not save."""

import numpy as np
import pytest

from streamdet._commands import synthetic
from support.engine import Replay, batches_of, replay
from support.spark import job_of


@pytest.fixture(scope="module")
def flows():
    return synthetic.ordinary(hours=2, hosts=15) + synthetic.port_scan(synthetic.START + 6000, ports=300)


def rebuilt_for_each(batches, job):
    saved, outcomes = {}, []
    for batch in batches:
        engine = job.engine()
        engine.restore(saved)
        outcomes.append(engine.process([batch]))
        changes = engine.checkpoint()
        saved = {name: blob for name, blob in saved.items() if name not in changes.delete} | changes.put
    return Replay(engine, outcomes), saved


@pytest.mark.parametrize("settings", [{}, {"window": "1500", "refit_every": "30m"}], ids=["usual", "short"])
def test_an_engine_rebuilt_for_every_batch_scores_as_an_unbroken_one(flows, settings):
    job = job_of(**settings)
    broken, _ = rebuilt_for_each(batches_of(flows, 50_000), job)
    unbroken = replay(flows, **vars(job.settings))
    assert len(broken.outcomes) > 5
    np.testing.assert_array_equal(broken.surprises(), unbroken.surprises())
    assert broken.alerts == unbroken.alerts != []


def test_only_the_latest_refits_are_kept(flows):
    job = job_of(refit_every="60", detector=["tail"])
    broken, saved = rebuilt_for_each(batches_of(flows, 150_000), job)
    assert len({name.split("/")[2] for name in saved if "/seam/draw" in name}) == 32
    np.testing.assert_array_equal(broken.surprises(), replay(flows, job.engine()).surprises())


def test_with_another_window_it_goes_on_from_what_was_saved(flows):
    first, *rest = batches_of(flows, 150_000)
    _, saved = rebuilt_for_each([first], job_of())
    engine = job_of(window="1000").engine()
    engine.restore(saved)
    assert np.isfinite(Replay(engine, [engine.process(rest)]).surprises()).all()
