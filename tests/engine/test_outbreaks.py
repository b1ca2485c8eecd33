"""One event is one incident, however many hosts or addresses take part."""

from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from support import logs
from support.browsing import Sensor
from support.engine import replay

DAY = 24 * HOUR
WORM = [f"10.0.5.{n}" for n in range(1, 31)]


def quiet_days(days, per_day=1500):
    rng = Random(0)
    times = (START + rng.random() * days * DAY for _ in range(days * per_day))
    return [
        Flow(at, rng.choice(logs.DESKTOPS), f"192.0.2.{rng.randrange(9)}", 443, 1, 900, 9000) for at in times
    ]


def test_an_outbreak_is_one_incident_that_names_every_host_and_teaches_nothing(cli, tmp_path):
    worm = [
        flow
        for n, host in enumerate(WORM)
        for flow in synthetic.sweep(START + DAY + 120 * n, src=host, hosts=150)
    ]
    (log := tmp_path / "conn.log").write_text(
        synthetic.zeek_log(quiet_days(4) + worm + synthetic.sweep(START + 3 * DAY, hosts=100))
    )
    state = "--state", tmp_path / "state"
    *outbreak, later = cli("watch", log, "--from-start", "--once", *state).rows
    assert [len(alert["hosts"]) for alert in outbreak] == [0, 2, 3, 9, 27, 30]
    assert {(alert["entity"], alert["incident"], alert["severity"]) for alert in outbreak} == {
        (WORM[0], outbreak[0]["id"], "high")
    }
    assert (later["entity"], later["hosts"]) == (synthetic.SWEEPER, [])
    assert "usually none" in later["summary"]
    (stored,) = cli("incidents", "--json", "--entity", WORM[-1], *state).rows
    assert stored["hosts"] == WORM
    assert stored["summary"].startswith("30 hosts are doing the same.")


def test_a_host_that_goes_further_than_the_others_has_an_incident_of_its_own(cli, tmp_path):
    sensor = Sensor()
    for at, host in enumerate(WORM[:2]):
        for n in range(40):
            sensor.tls(at + 15 * n, host, "203.0.113.1", sent=700)
    sensor.visit(900, WORM[1], "dropzone.top", "203.0.113.2", sent=60_000_000, got=5000, duration=90)
    theft, outbreak = cli("scan", sensor.write(tmp_path / "logs")).rows
    assert (theft["entity"], theft["hosts"], theft["severity"]) == (WORM[1], [], "critical")
    assert outbreak["hosts"] == WORM[:2]


@pytest.mark.parametrize(
    ("source", "target", "origin"),
    [("10.{}.{}.9", "203.0.113.200", "from inside addresses"), ("77.{}.{}.9", "10.0.0.80", "from outside")],
)
def test_a_flood_is_one_incident_about_its_target(source, target, origin):
    rng = Random(1)
    flood = [
        Flow(
            START + DAY / 2 + n / 50,
            source.format(rng.randrange(100, 250), rng.randrange(256)),
            target,
            80,
            state="S0",
        )
        for n in range(12_000)
    ]
    (alert,) = replay(quiet_days(1) + flood).alerts
    assert (alert.entity, alert.behaviour, alert.severity) == (target, "flood", "high")
    assert origin in alert.summary


def test_a_poll_that_many_hosts_share_is_none_after_weeks():
    polls = [
        Flow(START + 7 * n + at, host, "198.51.100.201", 443, 0.2, 300, 200)
        for n, host in enumerate(WORM[:12])
        for at in range(0, int(21 * DAY), 500)
    ]
    own = [
        Flow(START + 20 * DAY + 500 * n, WORM[-1], "198.51.100.202", 443, 0.2, 300, 200) for n in range(99)
    ]
    assert [alert.entity for alert in replay(quiet_days(21, 500) + polls + own).alerts] == [WORM[-1]]


def test_a_known_poll_is_no_news_from_a_new_address():
    polls = [
        Flow(START + at, f"fd00::{1 + at // DAY:.0f}", "2001:db8:f::5", 443, 0.2, 300, 200)
        for at in range(0, int(3 * DAY), 300)
    ]
    assert [alert.entity for alert in replay(quiet_days(3) + polls).alerts] == ["fd00::1"]


def test_the_victims_of_one_server_do_not_excuse_each_other(cli, tmp_path):
    sensor = Sensor()
    for n, host in enumerate(WORM):
        sensor.http(60 * n, host, "203.0.113.1", "203.0.113.1", "/a.png", content="application/x-dosexec")
    (outbreak,) = cli("scan", sensor.write(tmp_path / "logs")).rows
    assert outbreak["hosts"] == WORM


def test_one_host_that_beacons_to_many_servers_does_not_alert_for_each():
    beacons = [
        Flow(START + 4 * HOUR * peer + 200 * n, WORM[0], f"203.0.113.{peer}", 443, 0.2, 300 + n, 200)
        for peer in range(1, 12)
        for n in range(40)
    ]
    alerts = replay(quiet_days(2) + beacons).alerts
    assert len(alerts) <= 4
    assert len({alert.incident for alert in alerts}) == 2
