"""Severity is consequence and confidence."""

from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from support import logs
from support.browsing import Sensor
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


def test_a_second_break_in_is_told(cli, tmp_path):
    def break_in(at, user):
        said = [*["Failed"] * 30, "Accepted"]
        return [
            (at + n, "sshd", f"{one} password for {user} from 203.0.113.9 port 4 ssh2")
            for n, one in enumerate(said)
        ]

    (log := tmp_path / "auth.log").write_text(
        logs.syslog(break_in(START, "test"))
        + logs.syslog(break_in(START + HOUR, "root")).replace(" gw ", " db ")
    )
    first, second = cli("watch", log, "--from-start", "--once").rows
    assert second["summary"].startswith('203.0.113.9 logged in to db as "root"')
    assert second["incident"] == first["incident"]


@pytest.mark.parametrize("dismissal", ["ok", "mute"])
def test_what_a_host_does_after_its_incident_is_dismissed_is_a_new_one(cli, tmp_path, dismissal):
    sensor, folder, state = Sensor(), tmp_path / "logs", ("--state", tmp_path / "state")
    sensor.visit(0, "10.0.2.1", "dropzone.top", "203.0.113.1", sent=60_000_000, got=5000, duration=90)
    (upload,) = cli("watch", sensor.write(folder), "--from-start", "--once", *state).rows
    dismiss = ("feedback", upload["id"], "ok") if dismissal == "ok" else ("mute", "--to", "203.0.113.1")
    assert cli(*dismiss, *state).status == 0

    (later := Sensor()).http(
        900, "10.0.2.1", "203.0.113.2", "203.0.113.2", "/a.png", content="application/x-dosexec"
    )
    (folder / "http.log").write_text((later.write(tmp_path / "later") / "http.log").read_text())
    (download,) = cli("watch", folder, "--from-start", "--once", *state).rows
    assert download["incident"] != upload["incident"]
    assert "dropzone" not in download["summary"]
