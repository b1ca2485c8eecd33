"""The budget limits what is not urgent, and hides nothing."""

import json

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from streamdet._engine.alerts.budget import Budget
from support.engine import replay

DAY = 24 * HOUR
OFFICE = synthetic.ordinary(hours=30, hosts=4)
UPLOADS = [
    Flow(START + 2 * HOUR + 900 * n, f"10.0.2.{n}", f"203.0.113.{n}", 443, 60, 2_000_000_000, 900_000_000)
    for n in range(1, 7)
]
BAD_DAY = OFFICE + UPLOADS + synthetic.port_scan(START + 5 * HOUR)


def test_a_day_s_allowance_is_a_ceiling_and_comes_back_whole():
    budget, times = Budget(10), np.sort(np.random.default_rng(0).uniform(0, DAY, 500))
    assert sum(budget.admit(60, now) for now in times) == 10
    assert budget.admit(budget.floor, 2 * DAY + 1)


@pytest.mark.parametrize(("per_day", "left"), [(10, 5), (1, 1)])
def test_low_alerts_leave_half_for_the_others(per_day, left):
    budget = Budget(per_day)
    assert 1 <= sum(budget.admit(60, now, is_low=True) for now in range(100)) <= max(per_day / 2, 1)
    assert sum(budget.admit(60, now) for now in range(100, 200)) == left


@pytest.mark.parametrize("piece", [1 << 30, 50_000])
def test_what_is_urgent_goes_out_and_a_digest_sums_up_the_rest_a_day_later(piece):
    *uploads, scan, digest = replay(BAD_DAY, piece=piece, budget_per_day=2).alerts
    assert [(one.behaviour, one.severity) for one in uploads] == [("upload", "medium")] * 2
    assert (scan.entity, scan.severity) == (synthetic.SCANNER, "high")
    assert (digest.behaviour, digest.entity, digest.count) == ("digest", None, 4)
    assert digest.summary.startswith("The budget held back 4 lesser incidents in a day (upload 4)")
    due = min(flow.time for flow in OFFICE if flow.time >= UPLOADS[2].time + DAY)
    assert digest.time == pytest.approx(due, abs=0.001)


def test_what_is_held_back_is_listed_and_counted_and_its_digest_survives_a_restart(cli, tmp_path):
    log, state = tmp_path / "conn.log", ("--state", tmp_path / "state")
    watch = "watch", log, "--from-start", "--once", "--budget", 2, *state
    text = synthetic.zeek_log(BAD_DAY)
    log.write_text(text[: text.index("\n", len(text) // 2) + 1])
    first = cli(*watch)
    assert "the budget held back 4 lesser incidents" in first.err
    held = cli("incidents", "--held", "--json", *state).rows
    assert sorted(one["entity"] for one in held) == [flow.src for flow in UPLOADS[2:]]
    assert json.loads(cli("status", "--json", *state).out)["incidents"]["held"] == 4

    log.write_text(text)
    assert [(one["behaviour"], one["count"]) for one in cli(*watch).rows] == [("digest", 4)]
    assert len(cli("incidents", "--json", *state).rows) == 7
