"""The threshold and grouping."""

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START
from support.engine import new_engine, replay, table

DAY = 24 * HOUR
OFFICE = synthetic.ordinary(hours=4, hosts=15)
NOISE = np.random.default_rng(0).normal(size=(30_000, 6))


@pytest.mark.parametrize("rank", [0.9, 0.99, 0.999])
def test_a_threshold_passes_about_its_share_of_clean_records(rank):
    share = np.mean(replay(table(NOISE)).surprises()[2000:] >= -np.log10(1 - rank))
    assert (1 - rank) / 2.5 < share < (1 - rank) * 2.5


def test_without_grouping_each_record_past_the_threshold_is_one_alert():
    run = replay(OFFICE + synthetic.port_scan(START + 2 * HOUR, ports=100), threshold=0.999, group=False)
    assert len(run.alerts) == np.sum(run.surprises() >= 3) > 80
    assert len({alert.id for alert in run.alerts}) == len(run.alerts)
    assert all(alert.rank >= 0.999 and alert.count == 1 for alert in run.alerts)


def test_with_a_threshold_the_first_record_past_it_opens_the_incident():
    run = replay(OFFICE + synthetic.port_scan(START + 2 * HOUR), threshold=0.99999)
    first = np.flatnonzero((run.surprises() >= 5) & (run.field("entity") == synthetic.SCANNER))[0]
    own = [alert for alert in run.alerts if alert.entity == synthetic.SCANNER]
    assert [alert.time for alert in own] == [run.field("time")[first]]


def test_history_raises_no_alert_but_an_attack_that_goes_on_does():
    flows = sorted(OFFICE + synthetic.sweep(START + 2 * HOUR, hosts=900, gap_s=2), key=lambda flow: flow.time)
    cut = next(at for at, flow in enumerate(flows) if flow.time > START + 2.3 * HOUR)
    engine = new_engine()
    assert replay(flows[:cut], engine, quiet=True).alerts == []
    assert [alert.entity for alert in replay(flows[cut:], engine).alerts] == [synthetic.SWEEPER]


def test_a_muted_incident_is_seen_but_not_spoken_and_costs_no_budget():
    engine = new_engine()
    engine.is_muted = lambda alert, fields: fields["dst"] == "10.0.0.5"
    run = replay(OFFICE + synthetic.port_scan(START + 2 * HOUR), engine)
    assert run.alerts == []
    assert {(one.alert.entity, one.muted) for one in run.updates} == {(synthetic.SCANNER, True)}
    assert engine.status()["budget_used"] == 0


def test_a_burst_of_odd_rows_in_a_table_is_one_alert_that_names_the_column():
    rows = NOISE[:6000].copy()
    rows[5000:5060, 4] -= 25
    (alert,) = replay(table(rows)).alerts
    assert (alert.entity, alert.time, alert.reasons[0].feature) == (None, None, "x4")
    assert alert.reasons[0].value == pytest.approx(alert.record["x4"], abs=0.51)
