"""What `ok` and `bad` change, and what they must not."""

import json
from dataclasses import replace

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, UPLOADER
from streamdet._engine.models.verdicts import Verdict
from support.engine import new_engine, replay, table

LATER = START + 9 * HOUR
MORNING = synthetic.ordinary(hours=3, hosts=10)
REST = synthetic.ordinary(hours=9, hosts=10, start=START + 3 * HOUR, seed=1)


def verdict_on(run, bad):
    (incident,) = {one.incident for one in run.updates}
    return Verdict(incident, bad, json.loads(json.dumps([one.example for one in run.updates])))


def after_verdict(first, then, bad=False):
    engine = new_engine()
    engine.set_verdicts([verdict_on(replay(MORNING + first, engine), bad)])
    return replay(REST + then, engine)


def elsewhere(flows, **changes):
    return [replace(flow, **changes) for flow in flows]


@pytest.mark.parametrize(
    ("then", "behaviours"),
    [
        (synthetic.upload(LATER), []),
        (synthetic.upload(LATER, megabytes=4000), []),
        (synthetic.upload(LATER, src="10.0.1.11"), []),
        (elsewhere(synthetic.upload(LATER), dst="203.0.113.66"), ["upload"]),
        (synthetic.upload(LATER, megabytes=300_000), ["upload"]),
        (synthetic.upload(LATER) + synthetic.port_scan(LATER, src=UPLOADER), ["scan"]),
    ],
    ids=["again", "somewhat larger", "another host", "another destination", "far larger", "with a scan"],
)
def test_an_ok_excuses_that_behaviour_and_nothing_else(then, behaviours):
    run = after_verdict(synthetic.upload(START + 2 * HOUR), then)
    assert [alert.behaviour for alert in run.alerts] == behaviours


def test_an_ok_sweep_leaves_sweeps_of_other_ports_alerting():
    again = synthetic.sweep(LATER, src="10.0.1.12", hosts=100)
    other = elsewhere(synthetic.sweep(LATER + HOUR, hosts=100), dst_port=25)
    (alert,) = after_verdict(synthetic.sweep(START + 2 * HOUR, hosts=100), again + other).alerts
    assert alert.record["id.resp_p"] == 25


def test_an_ok_beacon_is_quiet_from_other_hosts_too():
    first = synthetic.beacon(START, hours=2.9)
    same = synthetic.beacon(START + 5 * HOUR, src="10.0.1.12")
    other = elsewhere(synthetic.beacon(START + 5 * HOUR), dst="203.0.113.66")
    assert [alert.record["id.resp_h"] for alert in after_verdict(first, same + other).alerts] == [
        "203.0.113.66"
    ]


def test_an_ok_in_a_table_excuses_similar_rows_only():
    rows = np.random.default_rng(0).normal(size=(60_000, 4))
    rows[3000:3060, 1] += 25
    rows[30_000:30_060, 1] += 25
    rows[55_000:55_060, 1] -= 25
    engine = new_engine()
    engine.set_verdicts([verdict_on(replay(table(rows[:4000]), engine), bad=False)])
    assert [alert.record["x1"] < 0 for alert in replay(table(rows[4000:]), engine).alerts] == [True]


def test_a_bad_brings_in_the_forest_and_lifts_the_like_on_other_hosts():
    first = synthetic.password_guessing(START + 2 * HOUR)
    slower = synthetic.password_guessing(LATER, src="10.0.1.12", tries=150, gap_s=6)
    engine = new_engine()
    replay(MORNING + first, engine)
    without, taught = replay(REST + slower, engine), after_verdict(first, slower, bad=True)
    is_attack = taught.field("label") != "benign"
    assert np.isnan(without.surprises("mfl")).all()
    assert np.median(taught.surprises("mfl")[is_attack]) > 3
    assert np.median(taught.surprises()[is_attack]) > np.median(without.surprises()[is_attack])
    assert {alert.entity for alert in taught.alerts} == {"10.0.1.12"}


def test_taking_a_verdict_back_undoes_it():
    engine = new_engine()
    first = replay(MORNING + synthetic.upload(START + 2 * HOUR), engine)
    engine.set_verdicts([verdict_on(first, bad=False), verdict_on(first, bad=True)])
    replay(REST[:500], engine)
    engine.set_verdicts([])
    run = replay(REST[500:] + synthetic.upload(LATER), engine)
    assert {alert.behaviour for alert in run.alerts} == {"upload"}
    assert np.isnan(run.surprises("mfl")[10:]).all()


def test_a_verdict_outlives_a_change_in_the_features():
    verdict = verdict_on(replay(MORNING + synthetic.upload(START + 2 * HOUR)), bad=False)
    for example in verdict.examples:
        del example["features"]["flows"]
        example["features"] = {"retired": 3.0} | dict(reversed(example["features"].items()))
    engine = new_engine()
    engine.set_verdicts(
        [verdict, replace(verdict, incident="other", examples=[{**example, "leader": "retired"}])]
    )
    assert replay(REST + synthetic.upload(LATER), engine).alerts == []
