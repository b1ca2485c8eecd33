"""A host is not an address."""

from random import Random

import pytest

from streamdet._commands.synthetic import START
from support import logs
from support.browsing import RESOLVER, Sensor
from support.logs import syslog

OLD, NEW, PEER, PROXY = "10.0.2.1", "10.0.2.77", "203.0.113.1", "10.0.0.3"


def guesses(sources):
    said = [*["Failed"] * (len(sources) - 1), "Accepted"]
    return syslog(
        (START + n, "sshd", f"{said[n]} password for root from {source} port 4 ssh2")
        for n, source in enumerate(sources)
    )


@pytest.mark.parametrize(("address", "alerts"), [("2001:db8:1:2::{:x}", 1), ("2001:db8:1:{:x}::2", 0)])
def test_an_outside_ipv6_network_is_one_guesser(cli, tmp_path, address, alerts):
    (log := tmp_path / "auth.log").write_text(guesses([address.format(n) for n in range(1, 42)]))
    found = cli("scan", log).rows
    assert [(one["severity"], one["side"]) for one in found] == [("critical", "outside")] * alerts
    assert all("after 40 failed attempts" in one["summary"] for one in found)


@pytest.mark.parametrize(("device", "alerts"), [("aa:bb:cc:00:00:01", 1), ("aa:bb:cc:00:00:02", 0)])
def test_a_case_follows_its_host_to_a_new_lease(cli, tmp_path, device, alerts):
    """A self-signed certificate and an uncommon port are each too little."""
    sensor = Sensor()
    sensor.tls(10, OLD, PEER, "own.example.org", issuer="CN=server")
    sensor.connect(1000, NEW, PEER, 4477, duration=2000)
    folder = sensor.write(tmp_path / "logs")
    leases = [(START, "AA:BB:CC:00:00:01", OLD, "ACK"), (START + 900, device, NEW, "ACK")]
    (folder / "dhcp.log").write_text(
        logs.zeek_tsv("dhcp", ["ts", "mac", "assigned_addr", "msg_types"], leases)
    )
    assert [one["entity"] for one in cli("scan", folder).rows] == [NEW] * alerts


@pytest.mark.parametrize(("addresses", "alerts"), [(3, 1), (12, 0)])
def test_temporary_addresses_are_one_host_by_its_hardware_address_unless_it_is_a_router(
    cli, tmp_path, addresses, alerts
):
    names = ["ts", "id.orig_h", "id.resp_h", "id.resp_p", "proto", "conn_state", "orig_l2_addr"]
    rows = [
        (
            START + n,
            f"fd00:0:0:1::{n % addresses + 1}",
            f"fd00:0:0:2::{n + 1}",
            445,
            "tcp",
            "S0",
            "aa:bb:cc:00:00:01",
        )
        for n in range(90)
    ]
    (log := tmp_path / "conn.log").write_text(logs.zeek_tsv("conn", names, rows))
    assert len(cli("scan", log).rows) == alerts


@pytest.mark.parametrize("client", [OLD, None])
def test_a_resolver_is_blamed_only_for_what_no_client_asked(cli, tmp_path, client):
    rng, rows = Random(0), [(START, NEW, RESOLVER, "www.example.org", "A")] * 50
    for n in range(1, 60):
        name = f"{logs.gibberish(rng, 40)}.burrow.net"
        rows += [(START + n, client, RESOLVER, name, "A")] * bool(client)
        rows += [(START + n + 0.1, RESOLVER, "198.51.100.53", name, "A")]
    (log := tmp_path / "dns.log").write_text(
        logs.zeek_tsv("dns", ["ts", "id.orig_h", "id.resp_h", "query", "qtype_name"], rows)
    )
    assert [(one["entity"], one["hosts"]) for one in cli("scan", log).rows] == [(client or RESOLVER, [])]


def test_a_proxy_is_not_blamed_for_its_client(cli, tmp_path):
    sensor = Sensor()
    for n in range(60):
        sensor.http(30 * n, OLD, PROXY, "relayed.top", "relayed.top:443", "CONNECT", port=3128)
        sensor.tls(30 * n + 0.1, OLD, PROXY, "relayed.top", port=3128)
        sensor.tls(30 * n + 0.2, PROXY, PEER, "relayed.top", sent=700)
    assert [(one["entity"], one["hosts"]) for one in cli("scan", sensor.write(tmp_path / "logs")).rows] == [
        (OLD, [])
    ]


def test_one_request_for_another_site_does_not_hide_a_web_server(cli, tmp_path):
    sensor = Sensor()
    sensor.http(0, OLD, PROXY, "www.example.org", "http://www.example.org/")
    sensor.http(60, PROXY, PEER, PEER, "/a.png", content="application/x-dosexec")
    assert [one["entity"] for one in cli("scan", sensor.write(tmp_path / "logs")).rows] == [PROXY]


@pytest.mark.parametrize(("has_clients", "alerts"), [(True, 0), (False, 1)])
def test_a_mail_server_is_not_blamed_for_its_clients_mail(cli, tmp_path, has_clients, alerts):
    sensor = Sensor()
    for n in range(200):
        if has_clients and n % 4 == 0:
            sensor.connect(n, OLD, "10.0.0.25", 587)
        sensor.miss(n + 0.5, "10.0.0.25", f"198.51.100.{n + 1}", 25)
    assert len(cli("scan", sensor.write(tmp_path / "logs")).rows) == alerts
