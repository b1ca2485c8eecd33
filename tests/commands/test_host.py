"""The memory of hosts, from logs to `host`, alerts and `incidents`."""

import json
import shutil

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from streamdet._commands.synthetic import HOUR, START
from streamdet._state import hosts, incidents, terms
from streamdet._state.database import visit
from streamdet._text.moments import rfc3339
from support import logs
from support.browsing import Sensor

LAPTOP, OTHER, THIRD, SERVER = "10.0.1.5", "10.0.1.6", "10.0.1.7", "10.0.0.8"
CONTROLLER, SHARED = "203.0.113.77", "198.51.100.9"
CALLS = 40
NO_MODELS = ("--detector", "scan")


def write_logs(folder):
    sensor = Sensor()
    for n in range(CALLS):
        sensor.tls(600 + n * 300, LAPTOP, CONTROLLER, port=449, issuer="CN=server", sent=100, got=1000)
    sensor.visit(60, OTHER, "gate.dropzone.top", CONTROLLER, sent=7, got=9)
    sensor.miss(2 * HOUR, THIRD, CONTROLLER, 22)
    sensor.visit(90, LAPTOP, "www.shop.com", SHARED, sent=5, got=6)
    sensor.visit(95, OTHER, "www.news.com", SHARED)
    sensor.look_up(99, THIRD, "www.shop.com", SHARED)
    sensor.look_up(100, THIRD, "8.0.0.10.in-addr.arpa", "files.corp.example", "PTR")
    sensor.look_up(101, THIRD, "ads.example.com", "0.0.0.0")
    sensor.connect(110, THIRD, SERVER, 445)
    sensor.write(folder)
    lease = [(START, "aa:bb:cc:00:00:01", LAPTOP, "ANA-LAPTOP", "ACK")]
    columns = ["ts", "mac", "assigned_addr", "host_name", "msg_types"]
    (folder / "dhcp.log").write_text(logs.zeek_tsv("dhcp", columns, lease))
    ends = ["ts", "id.orig_h", "id.resp_h", "id.resp_p", "request_type", "client", "success"]
    tickets = [
        (START + 5, OTHER, "10.0.0.2", 88, "AS", "DESK7$/CORP.EXAMPLE", "T"),
        (START + 6, THIRD, "10.0.0.2", 88, "AS", "DC1$/CORP.EXAMPLE", "F"),
        (START + 7, THIRD, "10.0.0.2", 88, "AS", "ben/CORP.EXAMPLE", "T"),
    ]
    (folder / "kerberos.log").write_text(logs.zeek_tsv("kerberos", ends, tickets))
    return folder


def write_owners(path):
    writer = MMDBWriter(ip_version=4)
    record = {"autonomous_system_organization": "Example Hosting", "country": {"iso_code": "NL"}}
    writer.insert_network(IPSet(["203.0.113.0/24"]), record)
    writer.to_db_file(str(path))
    return path


@pytest.fixture
def folder(tmp_path):
    return write_logs(tmp_path / "logs")


@pytest.fixture
def scanned(cli, folder, tmp_path, once={}):  # noqa: B006  (the first test's directory serves the others)
    if not once:
        assert cli("scan", folder, *NO_MODELS, "--state", tmp_path / "first").status == 0
        once["state"] = tmp_path / "first"
    return shutil.copytree(once["state"], tmp_path / "state")


@pytest.fixture
def host(cli, scanned):
    return lambda who, *flags: cli("host", who, "--state", scanned, "--json", *flags).rows[0]


def by_entity(entries):
    return {one["entity"]: one for one in entries}


def test_an_address_has_its_names_callers_services_and_incidents(host):
    found = host(CONTROLLER)
    assert found["names"] == ["gate.dropzone.top"]
    assert (found["first_seen"], found["last_seen"]) == (rfc3339(START + 60), rfc3339(START + 12301))
    callers = by_entity(found["callers"])
    assert list(callers) == [LAPTOP, OTHER, THIRD]
    laptop = callers[LAPTOP]  # a handshake is in two logs, and counts once
    assert (laptop["count"], laptop["bytes_out"], laptop["bytes_in"]) == (CALLS, 100 * CALLS, 1000 * CALLS)
    assert (laptop["names"], laptop["ports"], callers[THIRD]["failed"]) == (["ana-laptop"], ["449/tcp"], 1)
    assert [one["port"] for one in found["services"]] == ["449/tcp", "443/tcp"]
    assert [one["calls_in"] for one in found["hours"]] == [11, 12, 13, 6]
    assert ([one["entity"] for one in found["incidents"]], found["peers"]) == ([LAPTOP], [])


def test_a_servers_late_reset_is_no_call_to_its_client(cli, tmp_path):
    columns = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto conn_state history orig_pkts resp_pkts"
    rows = [
        (START, CONTROLLER, 449, LAPTOP, 52031, "tcp", "OTH", "R", 1, 0),
        (START, OTHER, 53, LAPTOP, 52032, "tcp", "S0", "S", 1, 0),
        (START, THIRD, 20, LAPTOP, 52033, "tcp", "SF", "ShADaFf", 5, 4),
    ]
    (log := tmp_path / "conn.log").write_text(logs.zeek_tsv("conn", columns.split(), rows))
    cli("scan", log, *NO_MODELS, "--state", state := tmp_path / "state")
    found = cli("host", LAPTOP, "--state", state).rows[0]
    assert list(by_entity(found["callers"])) == [OTHER, THIRD]
    assert [one["port"] for one in found["services"]] == ["52033/tcp"]


def test_a_lease_in_syslog_names_its_host(cli, tmp_path):
    (log := tmp_path / "syslog").write_text(
        f"2026-03-02T08:00:00Z gw dnsmasq-dhcp[7]: DHCPACK(br0) {LAPTOP} aa:bb:cc:00:00:01 ANA-LAPTOP\n"
        f"2026-03-02T08:00:01Z gw dhcpd[8]: DHCPACK on {OTHER} to aa:bb:cc:00:00:02 (Ben's phone) via eth0\n"
    )
    cli("scan", log, "--state", state := tmp_path / "state")
    named = [cli("host", one, "--state", state).rows[0]["named_by"] for one in (LAPTOP, OTHER)]
    assert [(one["name"], one["source"]) for (one,) in named] == [
        ("ana-laptop", "dhcp"),
        ("ben-s-phone", "dhcp"),
    ]


@pytest.mark.parametrize(
    ("address", "names"),
    [(OTHER, ["desk7"]), (THIRD, []), (SERVER, ["files.corp.example"]), ("0.0.0.0", [])],
)
def test_names_come_only_from_what_shows_them(host, address, names):
    assert host(address)["names"] == names


@pytest.mark.parametrize(
    ("typed", "entity"),
    [
        (f"{CONTROLLER}:449", CONTROLLER),
        (f"{CONTROLLER}/table.png", CONTROLLER),
        (f"{CONTROLLER}/24", "203.0.113.0/24"),
        ("[2001:db8::1]:443", "2001:db8::1"),
        ("dropzone[.]top:8080/1", "dropzone.top"),
        ("dropzone.top/", "dropzone.top"),
    ],
)
def test_a_port_or_a_path_may_be_pasted_with_a_host(host, typed, entity):
    assert host(typed)["entity"] == entity


def test_a_server_that_only_its_own_log_names_has_callers_and_incidents(cli, tmp_path):
    (log := tmp_path / "auth.log").write_text(
        "".join(
            f"2026-03-02T08:00:{at:02}Z Web-1 sshd[7]: {word} password for root "
            f"from {CONTROLLER} port 4000 ssh2\n"
            for at, word in enumerate(["Failed"] * 50 + ["Accepted"])
        )
    )
    cli("scan", log, *NO_MODELS, "--state", state := tmp_path / "state")
    found = cli("host", "web-1", "--state", state).rows[0]
    assert [(one["entity"], one["count"]) for one in found["callers"]] == [(CONTROLLER, 51)]
    assert [one["behaviour"] for one in found["incidents"]] == ["login_after_failures"]
    assert "made 51 calls" in cli("host", CONTROLLER, "--state", state, "--text").out
    assert not cli("host", "web", "--state", state).rows[0]["known"]


def test_an_attempt_to_log_in_counts_once_however_many_lines_it_leaves(cli, tmp_path):
    attempt = f"Failed password for invalid user bo from {CONTROLLER} port 4000 ssh2"
    messages = [
        f"Invalid user bo from {CONTROLLER}",
        f"pam_unix(sshd:auth): authentication failure; logname= uid=0 tty=ssh ruser= rhost={CONTROLLER}",
        attempt,
        f"message repeated 2 times: [ {attempt}]",
        f"Accepted password for ana from {CONTROLLER} port 4001 ssh2",
    ]
    (log := tmp_path / "auth.log").write_text(
        "".join(f"2026-03-02T08:00:00Z gw sshd[7]: {one}\n" for one in messages)
    )
    cli("scan", log, *NO_MODELS, "--state", state := tmp_path / "state")
    callers = cli("host", "gw", "--state", state).rows[0]["callers"]
    assert [(one["entity"], one["count"], one["failed"]) for one in callers] == [(CONTROLLER, 4, 3)]
    assert "bytes" not in cli("host", "gw", "--state", state, "--text").out


def test_an_incident_is_found_by_a_domain_that_only_a_finding_tells_of(cli, scanned):
    with visit(scanned, writes=True) as database:
        ((incident,), _) = incidents.select(database, incidents.Selection())
        told = {"summary": "it fetched a program from Cdn.Loader.top: /sun.sets", "record": {}}
        terms.add_alert(database, incident.id, incident.alert | {"findings": [told]}, {})
    found = [cli("incidents", "--entity", who, "--state", scanned).rows for who in ("loader.top", "sun.sets")]
    assert list(map(len, found)) == [1, 0]


@pytest.mark.parametrize("typed", ["dropzone.top", "DropZone[.]top.", "https://gate.dropzone.top/x"])
def test_a_domain_has_all_who_called_its_own_address(host, typed):
    found = host(typed)
    assert list(by_entity(found["addresses"])) == [CONTROLLER]
    assert set(by_entity(found["callers"])) == {LAPTOP, OTHER, THIRD}
    assert found["incidents_total"] == 1


def test_a_domain_on_a_shared_server_has_only_those_who_asked_for_it(host):
    callers = by_entity(host("shop.com")["callers"])
    assert {name: (one["count"], one["bytes_in"]) for name, one in callers.items()} == {
        LAPTOP: (1, 6),
        THIRD: (1, 0),
    }
    assert not host("hop.com")["known"]
    assert by_entity(host(LAPTOP)["peers"])[SHARED]["names"][0] == "www.shop.com"


def test_a_host_name_or_a_network_stands_for_its_addresses(host):
    assert CONTROLLER in by_entity(host("ANA-LAPTOP")["peers"])
    network = host("10.0.1.4/31")
    assert list(by_entity(network["addresses"])) == [LAPTOP]
    assert by_entity(network["peers"])[CONTROLLER]["count"] == CALLS
    assert (len((few := host("10.0.1.*", "--limit", 1))["peers"]), few["peers_total"]) == (1, 4)


def test_the_hours_of_one_pair_are_the_same_from_either_end(scanned):
    with visit(scanned) as database:
        hours = hosts.look_up(database, LAPTOP, peer=CONTROLLER)["hours"]
        assert hours == hosts.look_up(database, CONTROLLER, caller=LAPTOP)["hours"]
    assert [(one["calls_out"], one["bytes_out"]) for one in hours] == [
        (10, 1000),
        (12, 1200),
        (12, 1200),
        (6, 600),
    ]


def test_reading_the_logs_again_counts_nothing_twice(cli, folder, scanned, host):
    before = host(CONTROLLER)
    cli("watch", folder, "--from-start", "--once", *NO_MODELS, "--state", scanned)
    assert {key: host(CONTROLLER)[key] for key in ("callers", "hours")} == {
        key: before[key] for key in ("callers", "hours")
    }


def test_text_says_the_same_and_a_slip_is_explained(cli, scanned):
    text = cli("host", CONTROLLER, "--state", scanned, "--text").out
    assert "named gate.dropzone.top (dns)" in text
    assert "ana-laptop" in text
    assert "nothing is remembered" in cli("host", "192.0.2.1", "--state", scanned).err
    slip = cli("host", "10.0.1.500", "--state", scanned)
    assert (slip.status, "is not an address" in slip.err) == (2, True)


@pytest.mark.parametrize(
    ("who", "found"),
    [(CONTROLLER, 1), ("203.0.113.0/24", 1), ("dropzone.top", 1), ("ana-laptop", 1), (SHARED, 0)],
)
def test_incidents_are_found_by_the_other_party(cli, scanned, who, found):
    assert len(cli("incidents", "--entity", who, "--state", scanned).rows) == found


@pytest.mark.parametrize(
    ("text", "found"),
    [("449", 1), ("449/udp", 0), ("44", 0), ("ANA 10.0.0.0/8", 1), ("10.0.1.50", 0), ("dropz ben", 0)],
)
def test_a_search_needs_every_word(scanned, text, found):
    with visit(scanned) as database:
        assert incidents.select(database, incidents.Selection(text=text))[1] == found


def test_an_incident_goes_on_while_its_host_calls_that_peer(cli, folder, tmp_path):
    def after(seconds, peer):
        sensor = Sensor()
        for n in range(5):
            sensor.connect(seconds + n, LAPTOP, peer, 449 if peer == CONTROLLER else 443)
        with (folder / "conn.log").open("a") as log:
            rows = (sensor.write(tmp_path / "more") / "conn.log").read_text().splitlines(keepends=True)
            log.writelines(row for row in rows if row[0] != "#")
        cli("watch", folder, "--from-start", "--once", *NO_MODELS, "--state", tmp_path / "live")
        (incident,) = cli("incidents", "--state", tmp_path / "live").rows
        return incident["ongoing"], incident["last_time"]

    assert after(4 * HOUR, CONTROLLER) == (True, rfc3339(START + 4 * HOUR + 4))
    assert after(6 * HOUR, CONTROLLER) == (True, rfc3339(START + 6 * HOUR + 4))
    assert after(8 * HOUR, SHARED) == (False, rfc3339(START + 6 * HOUR + 4))


@pytest.mark.parametrize("command", [["scan"], ["watch", "--from-start", "--once"]])
def test_alerts_have_names_and_owners_without_a_state_directory(cli, folder, tmp_path, command):
    owners, ecs = write_owners(tmp_path / "asn.mmdb"), tmp_path / "ecs.jsonl"
    sinks = "--sink", "-", "--sink", f"{ecs}#encoding=ecs"
    alert = cli(*command, folder, *NO_MODELS, "--geoip", owners, *sinks).rows[0]
    assert alert["names"] == {LAPTOP: "ana-laptop", CONTROLLER: "gate.dropzone.top"}
    assert alert["owners"] == {CONTROLLER: {"owner": "Example Hosting", "country": "NL"}}
    assert alert["summary"].startswith(f"{LAPTOP} (ana-laptop) ")
    assert f"{CONTROLLER} (gate.dropzone.top, Example Hosting, NL)" in alert["summary"]
    event = json.loads(ecs.read_text().splitlines()[0])
    assert (event["source"]["domain"], event["destination"]["geo"]) == (
        "ana-laptop",
        {"country_iso_code": "NL"},
    )


def test_the_configs_names_come_first_and_stay_with_the_directory(cli, folder, scanned, host, tmp_path):
    (config := tmp_path / "my.toml").write_text(f'[names]\n{LAPTOP} = "Ana"\n"10.0.1.0/24" = "office"\n')
    flags = "--config", config, "--geoip", write_owners(tmp_path / "asn.mmdb"), "--state", scanned
    assert cli("scan", folder, *NO_MODELS, *flags).rows[0]["names"][LAPTOP] == "Ana"
    assert (host(LAPTOP)["names"], host(THIRD)["names"]) == (["Ana", "ana-laptop", "office"], ["office"])
    assert (host(CONTROLLER)["owner"], host(CONTROLLER)["country"]) == ("Example Hosting", "NL")
    assert CONTROLLER in by_entity(host("ana")["peers"])
    (tmp_path / "asn.mmdb").unlink()
    assert host(CONTROLLER)["owner"] is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", 'names={printer="10.0.0.5"}'], "'printer' is not an address"),
        (["--geoip", __file__], "MaxMind"),
    ],
)
def test_bad_settings_are_refused(cli, folder, flags, cause):
    result = cli("scan", folder, *flags)
    assert (result.status, cause in result.err) == (2, True)
