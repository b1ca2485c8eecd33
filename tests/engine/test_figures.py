"""What an incident tells is what the log holds."""

from dataclasses import replace
from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, SWEEPER, UPLOADER, Flow
from support import logs
from support.engine import replay

OFFICE = synthetic.ordinary(hours=5, hosts=10)
AT = START + 3 * HOUR


def upload(at, megabytes):
    return Flow(at, UPLOADER, "203.0.113.9", 443, 30, megabytes * 1_000_000, 5000)


def told(flows):
    return {alert.entity: alert for alert in replay(OFFICE + flows, piece=40_000).engine.incidents()}


def test_bursts_are_counted_from_their_first_record_to_their_last():
    alerts = told(synthetic.sweep(AT, hosts=400) + [upload(AT + HOUR + 50 * n, 400) for n in range(6)])
    assert " 400 hosts for port 3389/tcp without success in 100 s" in alerts[SWEEPER].summary
    assert "uploaded 2.4 GB to 203.0.113.9 in 250 s" in alerts[UPLOADER].summary
    assert [alerts[who].reasons[0].value for who in (SWEEPER, UPLOADER)] == [400, 2.4e9]


def test_a_stray_miss_before_a_scan_is_no_part_of_it():
    sweep = synthetic.sweep(AT, hosts=400)
    stray = replace(sweep[0], time=AT - 2 * HOUR, dst="10.7.7.7")
    assert " 400 hosts for port 3389/tcp without success in 100 s" in told([stray, *sweep])[SWEEPER].summary


@pytest.mark.parametrize("parts", [(800, 177), (177, 800)])
def test_a_pause_within_an_incident_loses_nothing(parts):
    alert = told([upload(AT + n * HOUR, size) for n, size in enumerate(parts)])[UPLOADER]
    assert "uploaded 977 MB to 203.0.113.9 in 60 min" in alert.summary


def test_scan_and_the_state_directory_agree_also_across_a_restart(cli, tmp_path):
    flows = sorted(OFFICE + synthetic.sweep(AT, hosts=400), key=lambda flow: flow.time)
    cut = next(at for at, flow in enumerate(flows) if flow.time > AT + 60)
    log, state = tmp_path / "conn.log", ("--state", tmp_path / "state")
    log.write_text(synthetic.zeek_log(flows[:cut]))
    cli("watch", log, "--from-start", "--once", *state)
    with log.open("a") as file:
        file.write(synthetic.zeek_rows(flows[cut:]))
    cli("watch", log, "--once", *state)
    for (incident,) in (cli("incidents", "--json", *state).rows, cli("scan", log).rows):
        assert " 400 hosts " in incident["summary"]
        assert incident["reasons"][0]["value"] == 400


@pytest.mark.parametrize("lull_s", [2 * HOUR, 30 * HOUR])
def test_a_burst_after_a_lull_is_counted_and_timed_from_its_own_first_record(lull_s):
    rng = Random(0)
    rows = [
        (START + lull_s + n, "10.0.0.7", f"{logs.gibberish(rng, 12)}.com", "A", "NXDOMAIN") for n in range(60)
    ]
    alert, *_ = replay(logs.zeek_dns([(START, "10.0.0.8", "a.example", "A", "NOERROR"), *rows])).alerts
    seconds = round(alert.time - START - lull_s)
    assert f" {seconds + 1} that do not exist in {seconds} s" in alert.summary
