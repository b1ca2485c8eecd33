"""Score first, learn second; the same output however the input is cut; trouble costs only itself."""

import threading
from concurrent.futures import wait
from dataclasses import replace

import numpy as np
import pytest

import streamdet
from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START
from streamdet._engine.settings import Span
from support.engine import batches_of, new_engine, replay, table

FLOWS = synthetic.ordinary(hours=3, hosts=10) + synthetic.port_scan(START + 2 * HOUR, ports=200)
FLOWS += synthetic.beacon(START + HOUR, hours=2)
COUNTING = np.column_stack([np.arange(3000.0), np.random.default_rng(0).normal(size=3000)])


class Largest(streamdet.Detector):
    name = "largest"

    def fit(self, window):
        pass

    def score(self, rows):
        return rows[:, 1]


def spy(base=Largest):
    """A detector that notes the first column of what it is given."""

    class Spy(base):
        name = "spy"
        fitted = []  # noqa: RUF012

        def fit(self, window):
            self.window = window[:, 0]
            self.fitted.append(self.window)

        def score(self, rows):
            return np.isin(rows[:, 0], self.window).astype(float)

    Spy.calibrated = True
    return Spy


@pytest.mark.parametrize(
    "settings", [{}, {"window": Span(600, "records"), "refit_every": Span(1800, "seconds")}]
)
def test_scores_and_alerts_are_the_same_however_the_input_is_cut(settings):
    whole, cut = (replay(FLOWS, piece=piece, leaders=5, **settings) for piece in (1 << 30, 3001))
    np.testing.assert_array_equal(whole.surprises(), cut.surprises())
    assert whole.alerts == cut.alerts != []
    assert whole.engine.incidents() == cut.engine.incidents()
    assert whole.engine.top(5) == cut.engine.top(5)


def test_a_score_depends_on_no_later_record():
    ordered = sorted(FLOWS, key=lambda flow: flow.time)
    np.testing.assert_array_equal(replay(ordered[:2500]).surprises(), replay(ordered).surprises()[:2500])


def test_no_record_is_scored_by_a_model_that_was_fitted_on_it():
    detector = spy()
    surprises = replay(table(COUNTING), detectors=[detector]).surprises()
    assert len(detector.fitted) > 3
    assert np.isnan(surprises[:250]).all()
    assert (surprises[250:] == 0).all()


def test_the_window_slides_and_refits_come_at_the_given_pace():
    detector = spy()
    replay(
        table(COUNTING), detectors=[detector], window=Span(400, "records"), refit_every=Span(500, "records")
    )
    ends = range(250, 3001, 500)
    assert len(detector.fitted) == len(ends)
    for end, window in zip(ends, detector.fitted, strict=True):
        assert end - 400 <= window.min() <= max(end - 395, 2)
        assert end - 5 <= window.max() < end


def test_an_online_detector_learns_each_row_once_and_in_order():
    learned = []

    class Online(streamdet.OnlineDetector):
        name = "online"

        def learn(self, rows):
            learned.extend(rows[:, 0])

        def score(self, rows):
            return rows[:, 1]

    replay(table(COUNTING), detectors=[Online])
    assert len(learned) > 1000
    assert (np.diff(learned) > 0).all()


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (lambda rows: 1 / 0, "ZeroDivisionError"),
        (lambda rows: np.full(len(rows), np.nan), "NaN"),
        (lambda rows: rows, "shape"),
    ],
)
@pytest.mark.parametrize("from_row", [0, 1000])
def test_a_broken_detector_sits_out_loudly_while_the_others_go_on(score, words, from_row, caplog):
    class Broken(Largest):
        name = "broken"

        def score(self, rows):
            return score(rows) if rows[:, 0].max() >= from_row else rows[:, 1]

    run, alone = (replay(table(COUNTING), detectors=names) for names in ([Broken, Largest], [Largest]))
    np.testing.assert_array_equal(run.surprises()[1000:], alone.surprises()[1000:])
    assert "detector broken failed" in caplog.text
    assert words in caplog.text


def test_a_failed_refit_keeps_the_previous_model_scoring(caplog):
    class FitsOnce(Largest):
        def fit(self, window):
            if window[:, 0].max() > 250:
                raise MemoryError("no room")

    assert not np.isnan(replay(table(COUNTING), detectors=[FitsOnce]).surprises()[250:]).any()
    assert caplog.text.count("keeps its previous model") == 1


def test_a_live_stream_goes_on_while_a_fit_hangs():
    release = threading.Event()

    class Hangs(Largest):
        name = "hangs"

        def fit(self, window):
            if window[:, 0].max() > 250:
                release.wait()

    try:
        run = replay(table(COUNTING), new_engine([Hangs, "tail"], patience_s=0.05), piece=5000)
    finally:
        release.set()
    for name in ("hangs", "tail"):
        assert not np.isnan(run.surprises(name)[250:]).any()


def test_a_backlog_waits_only_once_for_a_fit_that_hangs(monkeypatch):
    release, timeouts = threading.Event(), []

    class Hangs(Largest):
        name = "hangs"

        def fit(self, window):
            release.wait()

    monkeypatch.setattr(
        "streamdet._engine.models.refit.wait", lambda jobs, _: timeouts.extend(wait(jobs, 0).not_done)
    )
    try:
        replay(table(COUNTING), new_engine([Hangs]))
    finally:
        release.set()
    assert len(timeouts) == 1


def test_unrelated_kinds_of_record_get_their_own_models():
    engine = new_engine()
    mixed = [replay(text, engine) for text in (table(COUNTING), FLOWS)]
    np.testing.assert_array_equal(mixed[1].surprises(), replay(FLOWS).surprises())
    assert len(engine.warm_up()) == 2


@pytest.mark.parametrize("trouble", ["a row from 2099", "a step back"])
def test_a_wrong_clock_does_not_silence_the_engine(trouble):
    early, late = (
        synthetic.ordinary(hours=2, hosts=10),
        synthetic.ordinary(hours=2, hosts=10, start=START + 2 * HOUR, seed=1),
    )
    late += synthetic.port_scan(START + 3.5 * HOUR)
    if trouble == "a row from 2099":
        middle = [replace(early[0], time=4.08e9)]
    else:
        middle, late = [], [replace(flow, time=flow.time - 400 * 24 * HOUR) for flow in late]
    text = synthetic.zeek_log(early) + synthetic.zeek_rows(middle) + synthetic.zeek_rows(late)
    run = replay(text)
    assert [alert.entity for alert in run.alerts] == [synthetic.SCANNER]
    assert run.scored[-1].runs[-1].rows.clock[-1] == pytest.approx(4 * HOUR, abs=0.3 * HOUR)


def test_reasons_come_from_the_model_and_not_from_whatever_is_large():
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    rows[2500] = [90, 12, 0]
    (alert,) = replay(table(rows), detectors=[Largest], threshold=1 - 1e-6).alerts
    assert [reason.feature for reason in alert.reasons] == ["x1"]


def test_training_lets_the_forest_join_and_find_what_was_labelled(caplog):
    caplog.set_level("INFO")
    attack = synthetic.password_guessing(START + 2 * HOUR, src="10.0.1.12", tries=100)
    flows = synthetic.ordinary(hours=3, hosts=10, seed=1) + attack
    assert np.isnan(replay(flows, detectors=["mfl", "tail"]).surprises("mfl")).all()
    assert "--train" in caplog.text

    engine = new_engine(["mfl"])
    for batch in batches_of(
        synthetic.ordinary(hours=3, hosts=10) + synthetic.password_guessing(START + HOUR)
    ):
        engine.train(batch, (batch.fields["label"] != "benign").to_numpy())
    run = replay(flows, engine)
    is_attack = run.field("label") != "benign"
    assert np.median(run.surprises()[is_attack]) > np.nanquantile(run.surprises()[~is_attack], 0.999)
