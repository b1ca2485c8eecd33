"""Severity is consequence and confidence."""

from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from support import logs
from support.engine import replay

OFFICE = synthetic.ordinary(hours=16, hosts=4)


def poll(period_s):
    return [
        Flow(START + at, "10.0.2.1", "203.0.113.1", 443, 0.2, 300 + at % 997, 200)
        for at in range(0, int(16 * HOUR), period_s)
    ]


@pytest.mark.parametrize(
    ("flows", "severities", "check"),
    [
        (synthetic.sweep(START + 2 * HOUR), ["high"], "your own scanner"),
        (poll(30), ["medium", "high"], "which program talks to 203.0.113.1"),
        (poll(300), ["medium"], "which program talks to 203.0.113.1"),
    ],
    ids=["a scan", "a fast beacon for most of a day", "a slow poll"],
)
def test_an_inside_host(flows, severities, check):
    alerts = replay(OFFICE + flows).alerts
    assert [alert.severity for alert in alerts] == severities
    assert all(alert.side == "inside" and check in alert.check for alert in alerts)


def test_guessing_from_outside_is_low_and_the_login_that_follows_is_a_critical_incident_of_its_own(
    cli, tmp_path
):
    source = "203.0.113.9"
    accepted = logs.LATE + 3000, "sshd", f"Accepted password for root from {source} port 4 ssh2"
    failed = [
        (logs.LATE + n, "sshd", f"Failed password for root from {source} port 4 ssh2") for n in range(2000)
    ]
    (log := tmp_path / "auth.log").write_text(logs.syslog([*logs.messages(Random(6)), *failed, accepted]))
    state = "--state", tmp_path / "state"
    alerts = cli("watch", log, "--from-start", "--once", *state).rows
    assert [(one["severity"], one["side"]) for one in alerts] == [("low", "outside"), ("critical", "outside")]
    for listed in (cli("incidents", "--json", *state), cli("scan", log)):
        assert [one["behaviour"] for one in listed.rows] == ["login_after_failures", "password_guessing"]
