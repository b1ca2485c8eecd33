"""Signs of command and control, delivery and theft, across Zeek's logs, with no history and after weeks."""

import pytest

from streamdet._commands.synthetic import HOUR
from support import logs
from support.browsing import DAY, Sensor, office

PROXY = "10.0.0.3"
PROGRAM = "application/x-dosexec"


def fast_beacon_without_a_name(sensor, at, host, peer):
    for n in range(40):
        sensor.tls(at + 15 * n, host, peer, sent=700)


def beacon_by_name_over_many_addresses(sensor, at, host, peer):
    for n in range(60):
        sensor.visit(at + 30 * n, host, "stranger.top", f"198.51.100.{n + 1}", sent=700)


def slower_beacon_to_a_moving_server(sensor, at, host, peer):
    for n in range(140):
        sensor.visit(at + 100 * n, host, "api.restless.com", f"198.51.100.{n % 9 + 100}", sent=700 + n)


def beacon_through_a_proxy(sensor, at, host, peer):
    for n in range(60):
        sensor.http(at + 30 * n, host, PROXY, "relayed.top", "relayed.top:443", "CONNECT", port=3128)


def self_signed_on_an_odd_port(sensor, at, host, peer):
    for n in range(4):
        sensor.tls(at + 70 * n * n, host, peer, port=4477, issuer="CN=server")


def dead_server(sensor, at, host, peer):
    for n in range(60):
        sensor.miss(at + 20 * n, host, peer, 6060)


def shell_in_one_connection(sensor, at, host, peer):
    sensor.connect(at, host, peer, 5151, duration=2 * HOUR, sent=9_000_000, got=40_000)


def heartbeat_to_a_lone_domain(sensor, at, host, peer):
    sensor.look_up(at, host, "implant.org", peer)
    sensor.connect(at + 1, host, peer, 7171, duration=600, sent=2000, got=900, packets=90, packets_back=90)


def disguised_program(sensor, at, host, peer):
    sensor.http(at, host, peer, "pictures.example.net", "/cat.png", content=PROGRAM)


def program_from_a_bare_address(sensor, at, host, peer):
    sensor.http(at, host, peer, peer, "/a", content=PROGRAM)


def upload_to_a_lone_domain(sensor, at, host, peer):
    sensor.visit(at, host, "dropzone.top", peer, sent=60_000_000, got=5000, duration=90)


def slow_dns_channel(sensor, at, host, peer):
    for n in range(40):
        sensor.look_up(at + 200 * n, host, f"{logs.gibberish(sensor.rng, 20)}.burrow.net", peer)


def generated_domains(sensor, at, host, peer):
    for n in range(60):
        sensor.look_up(at + n, host, f"{logs.gibberish(sensor.rng, 12)}.com", rcode="NXDOMAIN")


def flood(sensor, at, host, peer):
    sensor.miss(at, host, peer, 80, proto="udp", duration=120, sent=900_000_000, packets=800_000, history="D")


def ping_tunnel(sensor, at, host, peer):
    sensor.connect(at, host, peer, 0, proto="icmp", sent=4e5, got=4e5, packets=400, packets_back=400)


def reverse_shell(sensor, at, host, peer):
    sensor.connect(at, "10.0.3.1", host, 445)
    sensor.connect(at + 2, host, "10.0.3.1", 4141, duration=400)


def implant_that_poses_as_a_browser(sensor, at, host, peer):
    for n in range(90):
        path, method = (f"/lib/{n % 12}.js?v={n}", "GET") if n % 5 else ("/api.php", "POST")
        sensor.http(at := at + sensor.rng.uniform(1, 30), host, "10.0.3.2", "10.0.3.2", path, method)


def passwords_by_ftp(sensor, at, host, peer):
    sensor.look_up(at, host, "ftp.smallshop.net", peer)
    sensor.ftp(at + 1, host, peer, "STOR", "passwords.html")


def one_folder_on_many_decoys(sensor, at, host, peer):
    for n in range(16):
        sensor.http(at + 20 * n + n * n, host, f"198.51.101.{n + 1}", f"www.decoy{n}.com", f"/k2x/?a={n}")


ATTACKS = {
    passwords_by_ftp: "T1048.003",
    one_folder_on_many_decoys: "T1008",
    reverse_shell: "T1571",
    implant_that_poses_as_a_browser: "T1071.001",
    fast_beacon_without_a_name: "T1573",
    beacon_by_name_over_many_addresses: "T1071",
    slower_beacon_to_a_moving_server: "T1568.001",
    beacon_through_a_proxy: "T1071",
    self_signed_on_an_odd_port: "T1587.003",
    dead_server: "T1008",
    shell_in_one_connection: "T1571",
    heartbeat_to_a_lone_domain: "T1071",
    disguised_program: "T1105",
    program_from_a_bare_address: "T1105",
    upload_to_a_lone_domain: "T1041",
    slow_dns_channel: "T1071.004",
    generated_domains: "T1568.002",
    flood: "T1498.001",
    ping_tunnel: "T1095",
}


def plant(sensor, first, gap_s):
    """Each attack from a host of its own. Returns the technique to expect of each host."""
    for n, attack in enumerate(ATTACKS):
        attack(sensor, first + n * gap_s, f"10.0.2.{n + 1}", f"203.0.113.{n + 1}")
    return {f"10.0.2.{n + 1}": (attack.__name__, ATTACKS[attack]) for n, attack in enumerate(ATTACKS)}


def missed(expected, alerts):
    told = {(alert["entity"], one["technique"]) for alert in alerts for one in alert["findings"]}
    return [name for host, (name, technique) in expected.items() if (host, technique) not in told]


def test_each_attack_is_found_with_no_history(cli, tmp_path):
    expected = plant(sensor := Sensor(), 0, 600)
    assert missed(expected, cli("scan", sensor.write(tmp_path / "logs"), "--budget", 50).rows) == []


def test_three_weeks_of_an_office_are_quiet_and_each_attack_is_still_found(cli, tmp_path):
    expected = plant(sensor := office(days=21), 14 * DAY + HOUR, DAY / 2)
    alerts = cli("scan", sensor.write(tmp_path / "logs")).rows
    assert [alert["summary"] for alert in alerts if alert["entity"] not in expected] == []
    assert missed(expected, alerts) == []
    assert len(alerts) == len(expected)


@pytest.mark.parametrize("hosts", [1, 8])
def test_a_fast_poll_is_quiet_if_its_domain_is_a_vendor_s(cli, tmp_path, hosts):
    sensor = Sensor()
    for host in logs.DESKTOPS[:hosts]:
        sensor.visit(0, host, "login.vendor.com", "192.0.2.9")
        for n in range(600):
            sensor.visit(9 + 30 * n, host, "status.vendor.com", "192.0.2.10", sent=512)
    assert cli("scan", sensor.write(tmp_path / "logs")).rows == []


def test_a_connection_is_told_by_the_name_that_another_log_gave_it(cli, tmp_path):
    (sensor := Sensor()).look_up(0, "10.0.2.1", "dropzone.top", "203.0.113.1")
    sensor.connect(1, "10.0.2.1", "203.0.113.1", 2121, sent=60_000_000, got=5000, duration=90)
    (alert,) = cli("scan", sensor.write(tmp_path / "logs")).rows
    assert alert["summary"].startswith("10.0.2.1 sent 60 MB to dropzone.top")
    assert alert["record"]["id.resp_h"] == "203.0.113.1"


def test_agents_may_call_their_management_server_back(cli, tmp_path):
    sensor = Sensor()
    for host in logs.DESKTOPS[:8]:
        sensor.connect(0, host, "10.0.3.1", 4505)
    for host in logs.DESKTOPS[:8]:
        sensor.connect(60, "10.0.3.1", host, 22)
        sensor.connect(70, host, "10.0.3.1", 4505, duration=400)
    assert cli("scan", sensor.write(tmp_path / "logs")).rows == []


def test_a_peer_to_peer_program_may_poll_many_peers_that_are_gone(cli, tmp_path):
    sensor = Sensor()
    for minute in range(20):
        for n in range(16):
            sensor.miss(60 * minute + n, "10.0.2.1", f"203.0.113.{n + 1}", 20000 + n, sent=74)
    assert cli("scan", sensor.write(tmp_path / "logs")).rows == []
