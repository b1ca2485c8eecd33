import gc

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START
from streamdet._engine.settings import Span
from streamdet.counting._table import Table
from support.engine import PLUGINS, batches_of, new_engine, replay, table

FLOWS = sorted(
    synthetic.ordinary(hours=5, hosts=10)
    + synthetic.sweep(START + 2 * HOUR, hosts=900, gap_s=2)
    + synthetic.beacon(START + 1.8 * HOUR),
    key=lambda flow: flow.time,
)
CUT = next(at for at, flow in enumerate(FLOWS) if flow.time > START + 2.3 * HOUR)
COUNTED = np.random.default_rng(0).integers(0, 9, 3000)
CATEGORIES = ["size,colour\n", *(f"{n % 7 or ''},c{value}\n" for n, value in enumerate(COUNTED))]


def save(engine, store):
    checkpoint = engine.checkpoint()
    for name in checkpoint.delete:
        del store[name]
    store |= checkpoint.put
    checkpoint.committed()
    return checkpoint


def restarted(store, **settings):
    engine = new_engine(**settings)
    engine.restore(store)
    return engine


def features(run):
    return np.concatenate([scored.rows.matrix for scored_batch in run.scored for scored in scored_batch.runs])


def test_records_that_are_read_again_raise_no_alert_that_was_stored_ahead_of_them():
    engine, store = new_engine(), {}
    before = next(at for at, flow in enumerate(FLOWS) if flow.time > START + 1.9 * HOUR)
    replay(FLOWS[:before], engine)
    save(engine, store)
    (told,) = replay(FLOWS[before:CUT], engine).alerts
    assert replay(FLOWS[before:CUT], restarted(store)).alerts
    again = replay(FLOWS[before:CUT], restarted(store | engine.alerts_checkpoint().put))
    assert not again.alerts
    assert {one.incident for one in again.updates} == {told.id}


@pytest.mark.parametrize("lost", [(), (3, 4, 20)], ids=["all stored", "some never stored"])
def test_a_restart_goes_on_where_the_last_checkpoint_left_off(lost, monkeypatch):
    monkeypatch.setattr("streamdet._engine.checkpoint.store._MAX_DELTAS", 7)
    engine, store, alerts = new_engine(), {}, []
    for number, batch in enumerate(batches_of(FLOWS[:CUT], piece=10_000)):
        alerts += engine.process([batch]).alerts
        engine.checkpoint() if number in lost else save(engine, store)
    assert 0 < sum("/flow_counts/pairs@" in name for name in store) <= 7

    resumed, unbroken = replay(FLOWS[CUT:], restarted(store)), replay(FLOWS[CUT:], engine)
    np.testing.assert_array_equal(features(resumed), features(unbroken))
    assert not np.isnan(resumed.surprises()).any()
    # The sweep is the incident that it was, and the beacon's calls before the restart still count.
    assert [alert.behaviour for alert in alerts] == ["scan"]
    assert {one.incident for one in resumed.updates if one.alert.behaviour == "scan"} == {alerts[0].id}
    assert (
        [(a.id, a.behaviour) for a in resumed.alerts] == [(a.id, a.behaviour) for a in unbroken.alerts] != []
    )
    assert resumed.engine.status()["budget_used"] == unbroken.engine.status()["budget_used"]


def test_a_table_resumes_too_and_a_kind_that_is_not_seen_again_is_kept():
    engine, store = new_engine(), {}
    replay("".join(CATEGORIES[:2001]), engine)
    save(engine, store)
    between = restarted(store)
    replay(FLOWS[:400], between)
    save(between, store)
    rest = "".join([CATEGORIES[0], *CATEGORIES[2001:]])
    np.testing.assert_array_equal(features(replay(rest, restarted(store))), features(replay(rest, engine)))


def test_a_checkpoint_holds_only_what_changed():
    engine, store = new_engine(), {}
    replay(FLOWS[:CUT], engine)
    whole = save(engine, store)
    assert save(engine, store).put == {}
    replay(FLOWS[CUT : CUT + 5], engine)
    sizes = [
        sum(len(blob) for name, blob in one.put.items() if "@" in name)
        for one in (whole, save(engine, store))
    ]
    assert sizes[1] < sizes[0] / 20


def test_warm_up_goes_on_across_a_restart():
    engine, store = new_engine(), {}
    replay(FLOWS[:100], engine)
    save(engine, store)
    assert 150 <= np.isnan(replay(FLOWS[100:600], restarted(store)).surprises()).sum() < 180


def test_another_window_setting_keeps_the_saved_rows():
    engine, store = new_engine(window=Span(2000, "records")), {}
    replay(FLOWS[:CUT], engine)
    save(engine, store)
    assert not np.isnan(replay(FLOWS[CUT:], restarted(store, window=Span(3600, "seconds"))).surprises()).any()


def restarted_with(store, without):
    engine = new_engine(behaviours=[one for one in PLUGINS.behaviours if one.cls.name not in without])
    engine.restore(store)
    return engine


def test_the_window_outlives_features_that_go_and_features_that_come():
    quiet = sorted(synthetic.ordinary(hours=5, hosts=10), key=lambda flow: flow.time)
    third, store = len(quiet) // 3, {}
    replay(quiet[:third], engine := restarted_with(store, {"bytes_received", "upload_to_host"}))
    save(engine, store)
    # Here the new features are still warming up when the daemon stops again.
    runs = [replay(quiet[third : third + 100], engine := restarted_with(store, {"duration"}))]
    save(engine, store)
    runs.append(replay(quiet[third + 100 : 2 * third], engine := restarted_with(store, {"duration"})))
    save(engine, store)
    later = quiet[2 * third :] + synthetic.upload(START + 4.5 * HOUR)
    runs.append(replay(later, restarted_with(store, {"duration"})))

    assert not any(np.isnan(run.surprises()).any() for run in runs)
    assert [(one.entity, one.behaviour) for run in runs for one in run.alerts] == [
        (synthetic.UPLOADER, "upload")
    ]
    # Had the window kept zeros for the new features, every flow that got an answer would look strange.
    assert np.mean(runs[-1].surprises() > 2) < 0.03
    received = runs[-1].scored[0].runs[0]
    assert received.ensemble.typical[received.feature_set.names.index("bytes_received")] > 3


def test_a_table_keeps_its_window_when_its_columns_change_places():
    rows = np.random.default_rng(0).normal([0, 1000], size=(1800, 2))
    replay(table(rows[:900]), engine := new_engine())
    save(engine, store := {})
    swapped = table(rows[900:, ::-1]).replace("x0,x1", "x1,x0")
    surprises = replay(swapped, restarted(store)).surprises()
    assert np.mean(surprises < 2) > 0.97


def test_with_no_feature_in_common_the_window_warms_up_again(caplog):
    rows, engine, store = np.random.default_rng(0).normal(size=(900, 2)), new_engine(), {}
    replay(table(rows), engine)
    save(engine, store)
    store = {
        name: blob.replace(b'"x', b'"old') if name.endswith("/lane") else blob for name, blob in store.items()
    }
    assert np.isnan(replay(table(rows), restarted(store)).surprises()).sum() == 250
    assert "features have changed" in caplog.text


def test_no_checkpoint_rewrites_the_window_or_a_table_whole(monkeypatch):
    monkeypatch.setattr("streamdet._engine.checkpoint.store._MAX_DELTAS", 20)
    engine, store = new_engine(), {}
    replay(FLOWS[:CUT], engine)
    whole = sum(map(len, save(engine, store).put.values()))
    for at in range(CUT, CUT + 90, 3):
        replay(FLOWS[at : at + 3], engine)
        assert sum(map(len, save(engine, store).put.values())) < whole / 4
    rest = FLOWS[CUT + 90 :]
    np.testing.assert_array_equal(features(replay(rest, restarted(store))), features(replay(rest, engine)))


def test_a_dropped_engine_frees_its_tables_without_the_collector():
    """Spark's workers restore an engine for each micro-batch, and seldom run a full collection."""

    def tables():
        return sum(type(one) is Table and one.is_used for one in gc.get_objects())

    saved = replay(FLOWS[:CUT]).engine.checkpoint().put
    gc.collect()
    gc.disable()
    try:
        before = tables()
        (engine := new_engine()).restore(saved)
        replay(FLOWS[CUT:], engine)
        assert tables() > before
        del engine
        assert tables() <= before
    finally:
        gc.enable()
