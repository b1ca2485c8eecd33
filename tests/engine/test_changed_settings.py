"""A run that goes on from a checkpoint goes by its own settings, and not by those of the run before."""

from functools import cache
from ipaddress import ip_network

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import BEACON_HOST, HOUR, START, SWEEPER
from support.engine import batches_of, new_engine, replay, restarted
from support.made_up_signs import log, sign

CUT = START + 4 * HOUR
USUAL = {"detectors": ["tail", "scan", "beacon"]}
EACH_RECORD = {"group": False, "threshold": 0.99}


@cache
def halves():
    """A sweep and a beacon are under way at the cut."""
    flows = synthetic.ordinary(hours=5, hosts=6) + synthetic.sweep(CUT - 600, hosts=600, gap_s=2)
    flows += synthetic.beacon(START + HOUR, hours=4)
    return [batches_of([one for one in flows if (one.time > CUT) == is_later]) for is_later in (False, True)]


def alerts_after_restart(before, after):
    (engine := new_engine(**USUAL | before)).process(halves()[0])
    return restarted(engine, {}, **USUAL | after).process(halves()[1]).alerts


def test_each_record_alerts_though_its_host_had_an_incident():
    swept = [alert for alert in alerts_after_restart({}, EACH_RECORD) if alert.entity == SWEEPER]
    assert len(swept) >= 299


@pytest.mark.parametrize(
    ("before", "hosts"),
    [
        ({}, set()),
        (EACH_RECORD, {SWEEPER, BEACON_HOST}),
        ({"threshold": 1 - 1e-15, "detectors": ["tail"]}, {SWEEPER, BEACON_HOST}),
        ({"home_nets": (ip_network("192.0.2.0/24"),)}, {SWEEPER, BEACON_HOST}),
    ],
    ids=["no change", "no grouping", "a high threshold", "a wrong home"],
)
def test_an_attack_is_told_if_the_earlier_settings_kept_it_from_being(before, hosts):
    assert {alert.entity for alert in alerts_after_restart(before, {})} == hosts


@pytest.mark.parametrize(("off", "alerts"), [((), 1), (("a",), 0)])
def test_a_sign_that_is_switched_off_leaves_the_cases(off, alerts):
    signs, saved = [sign("a", 0.02), sign("b", 0.02)], {}
    engine = restarted(replay(log((0, "a")), behaviours=signs).engine, saved, behaviours=signs, off=off)
    engine = restarted(engine, saved, behaviours=signs)
    assert len(replay(log((60, "b")), engine).alerts) == alerts
