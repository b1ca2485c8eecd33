"""Incidents close and the budget refills by one time, whichever logs are read and in whatever order."""

from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from support import logs
from support.engine import new_engine, replay

DAY = 24 * HOUR
DAYS = 8
TUNNELLERS = [f"10.0.3.{n}" for n in range(1, 15)]


def conn_log(start):
    """It ends with a scan, which is when incidents last heard of the time."""
    rng = Random(0)
    times = sorted(start + rng.random() * DAYS * DAY for _ in range(6000))
    flows = [
        Flow(at, rng.choice(logs.DESKTOPS), f"192.0.2.{rng.randrange(9)}", 443, 1, 900, 9000) for at in times
    ]
    return synthetic.zeek_log(flows + synthetic.sweep(start + DAYS * DAY, hosts=100))


def dns_log(start):
    """More tunnels than one day's budget, and one host that tunnels on three days."""
    rng = Random(1)
    times = (start + rng.random() * DAYS * DAY for _ in range(30_000))
    rows = [
        (at, rng.choice(logs.DESKTOPS), f"www.site{rng.randrange(20)}.example", "A", "NOERROR")
        for at in times
    ]
    turns = [(DAY + n * DAY / 2, who) for n, who in enumerate(TUNNELLERS)]
    for at, who in turns + [((day + 0.2) * DAY, "10.0.4.1") for day in (1, 3, 6)]:
        rows += [
            (
                start + at + n,
                who,
                f"{logs.gibberish(rng, 50)}.burrow{who[5:].replace('.', '-')}.example",
                "A",
                "NOERROR",
            )
            for n in range(60)
        ]
    return logs.zeek_dns(rows)


def check(alerts):
    tunnels = [alert["entity"] for alert in alerts if alert["behaviour"] == "dns_tunnel"]
    assert sorted(tunnels) == sorted([*TUNNELLERS, *["10.0.4.1"] * 3])


@pytest.fixture
def files(tmp_path):
    return tmp_path / "conn.log", tmp_path / "dns.log"


def test_a_log_that_is_scanned_with_another_keeps_its_incidents(cli, files):
    for path, write in zip(files, (conn_log, dns_log), strict=True):
        path.write_text(write(START))
    check(cli("scan", *files).rows)


def test_so_does_one_that_comes_after_the_other_and_begins_at_an_earlier_time():
    replay(conn_log(START), engine := new_engine())
    check([alert.to_dict() for alert in replay(dns_log(START), engine).alerts])


def test_a_log_that_is_added_to_a_daemon_later_goes_on_alerting(cli, files, tmp_path):
    (conn, dns), flags = files, ("--from-start", "--once", "--state", tmp_path / "state")
    conn.write_text(conn_log(START))
    cli("watch", conn, *flags)
    dns.write_text(dns_log(START + DAYS * DAY))
    check(cli("watch", conn, dns, *flags).rows)
