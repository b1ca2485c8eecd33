"""Planted attacks are found and explained, and ordinary traffic is left alone."""

from dataclasses import replace
from ipaddress import ip_network

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from support.engine import replay

DAY = 24 * HOUR
AT = START + 2 * HOUR
OFFICE = synthetic.ordinary(hours=5, hosts=22)
LEARNED_ONLY = ("ocsvm", "hst", "tail")


def polling(src, dst, port, period_s, hours, *, at=START, proto="tcp"):
    calls = range(int(hours * HOUR / period_s))
    return [Flow(at + n * period_s, src, dst, port, 0.2, 500, 900, proto) for n in calls]


def spread(at):
    return [Flow(at + n, "10.0.1.15", f"10.0.2.{n}", 445, 0.3, 900, 700, label="spread") for n in range(150)]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_an_ordinary_day_is_silent(seed):
    assert replay(synthetic.ordinary(hours=24, hosts=10, seed=seed), seed=seed).alerts == []


@pytest.mark.parametrize(
    ("attack", "behaviour", "reason", "words"),
    [
        (synthetic.port_scan(AT), "scan", "closed_ports_on_host", "closed ports on 10.0.0.5"),
        (synthetic.sweep(AT), "scan", "dead_hosts_on_port", "hosts for port 3389/tcp"),
        (synthetic.sweep(AT, hosts=170, gap_s=60), "scan", "dead_hosts_on_port", "hosts for port 3389/tcp"),
        (synthetic.password_guessing(AT), "password_guessing", "login_attempts", "10.0.0.8 on port 22/tcp"),
        (synthetic.upload(AT), "upload", "upload_to_host", "B to 203.0.113.200"),
        (synthetic.beacon(AT), "beacon", "regular_calls", "called 203.0.113.77 on port 443/tcp about every"),
        (spread(AT), "spread", "inside_hosts_on_port", "new inside hosts on port 445/tcp"),
    ],
    ids=["port scan", "sweep", "slow sweep", "guessing", "upload", "beacon", "spread"],
)
def test_an_attack_is_one_incident_that_says_what_happened(attack, behaviour, reason, words):
    run = replay(OFFICE + attack, leaders=3)
    first, attacker = run.alerts[0], attack[0].src
    assert {alert.incident for alert in run.alerts} == {first.id}
    assert len(run.alerts) <= 2
    earliest = "short_tries" if reason == "login_attempts" else reason  # the sign is quicker than the count
    assert (first.entity, first.behaviour, first.reasons[0].feature) == (attacker, behaviour, earliest)
    assert first.summary.startswith(attacker)
    assert words in first.summary
    assert first.reasons[0].value > 3 * max(first.reasons[0].usual, 1)
    assert first.record["label"] == attack[0].label
    assert first.time == pytest.approx(first.record["ts"])
    (incident,) = run.engine.incidents()
    assert (incident.id, incident.time, incident.reasons[0].feature) == (first.id, first.time, reason)
    assert incident.count >= len(attack) / 2
    top = run.engine.top(3)
    assert (len(top), top[0].entity) == (3, attacker)


@pytest.mark.parametrize("attack", [synthetic.port_scan(AT), synthetic.sweep(AT)])
def test_the_learned_detectors_find_scans_without_the_scan_detector(attack):
    alerts = replay(OFFICE + attack, detectors=LEARNED_ONLY).alerts
    assert {(alert.entity, alert.behaviour) for alert in alerts} == {(attack[0].src, "scan")}


def test_a_scan_under_way_from_the_first_record_is_found():
    alerts = replay(OFFICE + synthetic.sweep(START, hosts=2000, gap_s=2)).alerts
    assert {alert.entity for alert in alerts} == {synthetic.SWEEPER}


def test_another_kind_of_attack_from_the_same_host_is_news():
    host = synthetic.SCANNER
    alerts = replay(OFFICE + synthetic.port_scan(AT) + synthetic.upload(AT + 900, src=host)).alerts
    assert [(alert.entity, alert.behaviour) for alert in alerts] == [(host, "scan"), (host, "upload")]


def test_an_attack_that_returns_the_next_day_is_a_new_incident():
    flows = (
        synthetic.ordinary(hours=30, hosts=8)
        + synthetic.port_scan(AT)
        + synthetic.sweep(AT + DAY, src=synthetic.SCANNER)
    )
    assert len({alert.incident for alert in replay(flows).alerts}) == 2


@pytest.mark.parametrize(("period_s", "jitter", "missed"), [(60, 0.2, 0), (300, 0.2, 0), (120, 0.3, 0.15)])
def test_a_beacon_is_timed_through_jitter_and_missed_calls(period_s, jitter, missed):
    calls = synthetic.beacon(START + HOUR, hours=3, period_s=period_s, jitter=jitter)
    kept = np.random.default_rng(0).random(len(calls)) >= missed
    (alert,) = replay(OFFICE + [call for call, keep in zip(calls, kept, strict=True) if keep]).alerts
    period = next(reason.value for reason in alert.reasons if reason.feature == "period")
    assert period == pytest.approx(period_s, rel=0.1)


def test_calls_at_random_moments_are_no_beacon():
    times = START + np.cumsum(np.random.default_rng(0).exponential(30, 600))
    calls = [Flow(time, "10.0.1.11", "203.0.113.77", 443, 0.3, 600, 300) for time in times]
    assert replay(OFFICE + calls).alerts == []


def test_a_busy_link_in_a_log_with_coarse_times_is_no_beacon():
    calls = [
        Flow(START + n // 12 * 60, "10.0.1.11", "203.0.113.77", 443, 0.3, 600 + n % 97, 300)
        for n in range(3600)
    ]
    assert replay(OFFICE + calls).alerts == []


def test_ntp_and_what_every_host_polls_are_no_beacons():
    flows = polling("10.0.1.11", "192.0.2.200", 123, 64, 5, proto="udp")
    for host in range(10, 30):
        flows += polling(f"10.0.1.{host}", "192.0.2.201", 443, 120, 5, at=START + host)
    assert replay(OFFICE + flows).alerts == []


def test_a_beacon_is_called_one_where_most_rows_are_older_polls():
    flows = synthetic.beacon(START + 4 * HOUR, hours=2, period_s=60, jitter=0)
    for host in range(10, 30):
        flows += polling(f"10.0.1.{host}", "192.0.2.201", 443, 60, 6, at=START + host)
    alerts = replay(flows, detectors=("beacon",)).alerts
    assert [(alert.entity, alert.behaviour) for alert in alerts] == [(synthetic.BEACON_HOST, "beacon")]


def test_a_poll_that_starts_every_morning_is_reported_once():
    flows = synthetic.ordinary(hours=96, hosts=3)
    for day in range(4):
        flows += polling("10.0.1.11", "192.0.2.201", 443, 120, 8, at=START + day * DAY)
    assert [alert.behaviour for alert in replay(flows).alerts] == ["beacon"]


def test_a_knock_from_outside_counts_for_less_than_the_same_from_inside():
    inside = synthetic.port_scan(AT, ports=150)
    outside = [replace(flow, src="203.0.113.50") for flow in inside]
    assert [alert.entity for alert in replay(OFFICE + inside + outside).alerts] == [synthetic.SCANNER]
    at_home = replay(OFFICE + outside, home_nets=(ip_network("203.0.113.0/24"),))
    assert "203.0.113.50" in [alert.entity for alert in at_home.alerts]


@pytest.mark.parametrize("crowd", ["one busy host", "the Internet's noise"])
def test_a_crowd_does_not_make_the_quiet_hosts_look_strange(crowd):
    times = np.linspace(START, START + 3 * HOUR, 120_000).tolist()
    if crowd == "one busy host":
        flood = [Flow(time, "10.0.0.2", "192.0.2.53", 53, 0.01, 40, 90, "udp") for time in times]
    else:
        sources = (f"11.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in range(len(times)))
        flood = [
            Flow(time, src, "10.0.0.8", 23, state="S0") for time, src in zip(times, sources, strict=True)
        ]
    office = synthetic.ordinary(hours=3, hosts=12)
    alerts = replay(office + flood + synthetic.password_guessing(AT)).alerts
    assert {alert.entity for alert in alerts} == {synthetic.GUESSER}


def test_the_internets_scanners_do_not_make_an_inside_attack_look_tame():
    knocks = [
        replace(flow, src=f"11.0.0.{n}")
        for n in range(50)
        for flow in synthetic.port_scan(START + 300 * n, ports=20 + 9 * n)
    ]
    alerts = replay(OFFICE + knocks + synthetic.upload(AT, megabytes=600, parts=2)).alerts
    assert synthetic.UPLOADER in [alert.entity for alert in alerts]


def test_a_long_attack_does_not_teach_the_window():
    attack = synthetic.password_guessing(AT, tries=4000)
    run = replay(OFFICE + attack, detectors=LEARNED_ONLY)
    assert run.surprises()[run.field("label") == "password_guessing"][-500:].min() > 3


def test_a_lasting_change_is_accepted_in_the_end():
    change = synthetic.password_guessing(AT, tries=8000, gap_s=12)
    run = replay(synthetic.ordinary(hours=29, hosts=8) + change, detectors=LEARNED_ONLY)
    changed = run.surprises()[run.field("label") == "password_guessing"]
    assert np.median(changed[100:600]) > 3
    assert np.median(changed[-500:]) < 2


def test_monday_is_not_judged_by_the_weekend():
    friday, monday = (synthetic.ordinary(8, 12, start=START + day * 86400, seed=day) for day in (0, 3))
    polls = [
        synthetic.Flow(
            START + 8 * HOUR + 60 * n, f"10.0.1.{10 + n % 12}", "10.0.0.2", 53, 0.01, 40, 80, "udp"
        )
        for n in range(64 * 60)
    ]
    run = replay(friday + polls + monday)
    assert (run.surprises()[-len(monday) :] > 3).mean() < 0.01
    assert not run.alerts


@pytest.mark.parametrize("seed", [0, 1])
def test_a_harmless_burst_does_not_hide_a_later_attack(seed):
    burst = [Flow(AT + 2 * n, "10.0.1.11", "10.0.0.9", 2222, 2, 1300, 2200) for n in range(300)]
    upload = synthetic.upload(AT + 2.5 * HOUR, megabytes=900, parts=20)
    alerts = replay(synthetic.ordinary(hours=5, hosts=8) + burst + upload, seed=seed).alerts
    assert synthetic.UPLOADER in [alert.entity for alert in alerts]


@pytest.mark.parametrize(("home", "warnings"), [("10.0.0.0/8", 0), ("172.16.0.0/12", 1)])
def test_a_home_network_that_no_flow_touches_is_doubted(home, warnings, caplog):
    replay(OFFICE[:1000], piece=5000, home_nets=(ip_network(home),))
    assert caplog.text.count("--home-net") == warnings
