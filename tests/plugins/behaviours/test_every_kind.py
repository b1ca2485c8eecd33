"""In every kind of log, with no flags: planted attacks are alerted and explained, and nothing else is."""

from functools import partial
from random import Random

import pytest

from streamdet._commands import synthetic
from support import logs
from support.logs import LATE, burst

A, B, C, D, E = logs.DESKTOPS[:5]
OUTSIDERS = [f"203.0.113.{n}" for n in range(1, 6)]


@pytest.fixture
def scan(cli, tmp_path):
    def alerts_on(*logs, flags=()):
        for number, log in enumerate(logs):
            (tmp_path / f"{number}.log").write_text(log)
        result = cli("scan", tmp_path, *flags)
        assert result.status == 0
        assert "rejected" not in result.err.replace("0 rejected", "")
        return result.rows

    return alerts_on


def check(alerts, expected):
    """`expected` has, for each entity, words that its alerts must hold."""
    said = {}
    for alert in alerts:
        said[alert["entity"]] = said.get(alert["entity"], "") + alert["summary"]
        assert alert["reasons"][0]["value"] > alert["reasons"][0]["usual"]
    assert said.keys() == expected.keys(), said
    for entity, phrases in expected.items():
        assert all(phrase in said[entity] for phrase in phrases), said[entity]


@pytest.mark.parametrize("write", [logs.zeek_dns, partial(logs.zeek_dns, write=logs.zeek_json), logs.eve_dns])
def test_dns_tunnels_and_generated_domains(scan, write):
    rng = Random(1)
    rows = logs.lookups(rng) + logs.tunnel(rng, A) + logs.generated_lookups(rng, B)
    check(scan(write(rows)), {A: ["tunnelling", "burrow.example"], B: ["generated"]})


@pytest.mark.parametrize("write", [logs.zeek_ssl, logs.eve_tls, logs.zeek_dns])
def test_a_rare_name_is_no_alert_alone_but_its_host_is_the_most_suspicious(scan, write):
    calls = [(LATE + 20 * n, A, "update.stranger.example", "A", "NOERROR") for n in range(20)]
    log = write(logs.lookups(Random(2), sites=12) + calls)
    assert scan(log) == []
    check(scan(log, flags=("--top", 1)), {A: ["stranger.example"]})


@pytest.mark.parametrize("write", [logs.zeek_http, logs.eve_http])
def test_probing_on_the_wire_alerts_and_a_rare_user_agent_only_comes_next(scan, write):
    rows = logs.requests(Random(3))
    rows += burst(A, LATE, 15, "GET", "/1", 200, agent="implant/1.0", site=rows[0][2], gap_s=20)
    rows += burst(B, LATE + 900, 150, "GET", "/admin{}.php", 404)
    check(scan(write(rows)), {B: ["probed", "/admin"]})
    check(scan(write(rows), flags=("--top", 2)), {A: ['"implant/1.0"'], B: ["probed", "/admin"]})


@pytest.mark.parametrize("write", [logs.combined, logs.access_json])
def test_probing_scraping_errors_and_guessing_at_a_web_server(scan, write):
    prober, scraper, breaker, guesser, _ = OUTSIDERS
    rows = logs.site_requests(Random(4))
    rows += burst(prober, LATE - 3000, 100, "GET", "/backup{}.zip", 404)
    rows += burst(scraper, LATE - 1500, 600, "GET", "/item/{}", 200)
    rows += burst(breaker, LATE, 150, "GET", "/search?q={}'", 500)
    rows += burst(guesser, LATE + 1500, 100, "POST", "/login", 200)
    expected = {prober: ["probed"], scraper: ["scraping"], breaker: ["errors", "500"], guesser: ["guessing"]}
    check(scan(write(rows)), expected)


def test_an_outage_is_one_incident_however_many_clients_meet_it(scan):
    rows = logs.site_requests(Random(5))
    rows += [row for n in range(100) for row in burst(f"198.51.100.{n}", LATE + 2 * n, 3, "GET", "/", 502)]
    (alert,) = scan(logs.combined(rows))
    assert "clients got server errors" in alert["summary"]


@pytest.mark.parametrize("write", [logs.syslog, logs.journal])
def test_guessing_a_break_in_and_a_new_kind_of_message(scan, write):
    guesser, intruder, *_ = OUTSIDERS
    rows = logs.messages(Random(6)) + logs.guesses(guesser, LATE - 3000, 60)
    rows += logs.guesses(intruder, LATE, 9, "bo")
    rows += [(LATE + 30, "sshd", f"Accepted password for bo from {intruder} port 50100 ssh2")]
    rows += [(LATE + 3000 + n, "kernel", f"EXT4-fs error: bad block bitmap in group {n}") for n in range(5)]
    expected = {guesser: ["guessing"], intruder: ['logged in to gw as "bo" after'], "gw": ["EXT4-fs error"]}
    check(scan(write(rows)), expected)


def test_guessing_and_probing_are_alerted_where_they_are_most_of_the_log(scan):
    guessers, probers = OUTSIDERS[:3], OUTSIDERS[3:]
    logins, requests = logs.messages(Random(6), count=100), logs.site_requests(Random(4), sessions=20)
    for turn in range(12):
        at = logs.START + 1200 * turn
        logins += logs.guesses(guessers[turn % 3], at, 100)
        requests += burst(probers[turn % 2], at, 100, "GET", f"/{turn}/backup{{}}.zip", 404)
    expected = {who: ["guessing"] for who in guessers} | {who: ["probed"] for who in probers}
    check(scan(logs.syslog(logins), logs.combined(requests)), expected)


def test_guessing_from_many_addresses_is_one_incident(scan):
    spread = [row for n in range(80) for row in logs.guesses(f"203.0.113.{n}", LATE + 9 * n, 1, "admin")]
    (alert,) = scan(logs.syslog(logs.messages(Random(7)) + spread))
    assert 'guessing the password of "admin"' in alert["summary"]


def test_scans_and_sweeps_at_a_firewall(scan):
    scanner, sweeper, *_ = OUTSIDERS
    rows = logs.knocks(Random(8)) + [(LATE + n, scanner, "10.0.0.1", 1 + n) for n in range(200)]
    rows += [(LATE + 2000 + n, sweeper, f"10.0.0.{n}", 22) for n in range(200)]
    check(scan(logs.ufw(rows)), {scanner: ["ports on 10.0.0.1"], sweeper: ["hosts", "port 22/tcp"]})


FLOW_WRITERS = {
    "vpc": logs.vpc,
    "eve": logs.eve_flows,
    "argus": logs.flow_csv("StartTime,SrcAddr,DstAddr,Dport,Proto,SrcBytes,DstBytes,State", ("CON", "S_")),
    "nfdump": logs.flow_csv("ts,sa,da,dp,pr,ibyt,obyt,flg", ("...AP.SF", "......S.")),
    "unsw": logs.flow_csv("Stime,srcip,dstip,dsport,proto,sbytes,dbytes,state", ("FIN", "REQ")),
    "cic": logs.flow_csv(
        "Timestamp,Src IP,Dst IP,Dst Port,Protocol,TotLen Fwd Pkts,TotLen Bwd Pkts,Tot Bwd Pkts", ("5", "0")
    ),
}


@pytest.mark.parametrize("dialect", FLOW_WRITERS)
def test_scans_beacons_and_uploads_in_flow_logs(scan, dialect):
    flows = synthetic.ordinary(hours=4, hosts=10) + synthetic.port_scan(LATE - 4000, ports=200)
    flows += synthetic.upload(LATE - 2000) + synthetic.beacon(synthetic.START + 1000, hours=3)
    expected = {
        synthetic.SCANNER: ["ports"],
        synthetic.UPLOADER: ["uploaded"],
        synthetic.BEACON_HOST: [synthetic.BEACON_SERVER, "beacon"],
    }
    check(scan(FLOW_WRITERS[dialect](flows)), expected)


def test_an_odd_row_in_a_table_is_put_down_to_its_entity(cli, tmp_path):
    rng = Random(9)
    rows = [(time, rng.choice("abcdefgh"), rng.gauss(100, 10)) for time in logs.moments(rng, 2000)]
    rows += [(LATE + n, "c", 900) for n in range(5)]
    lines = (
        f'{{"ts": {time}, "who": "{who}", "db": {{"rows": {size}}}}}' for time, who, size in sorted(rows)
    )
    (tmp_path / "app.jsonl").write_text(logs.text(lines))
    check(cli("scan", tmp_path / "app.jsonl", "--entity", "who").rows, {"c": ["db.rows 900"]})


def test_one_host_in_conn_dns_and_http_is_one_incident_with_evidence_from_each(scan):
    rng, host = Random(10), synthetic.SCANNER
    conn = synthetic.zeek_log(synthetic.ordinary(hours=5, hosts=8) + synthetic.port_scan(LATE, ports=200))
    dns = logs.lookups(rng, count=2000) + logs.tunnel(rng, host)
    http = logs.requests(rng, count=2000) + burst(host, LATE + 60, 150, "GET", "/admin{}.php", 404)
    (joined,) = scan(conn, logs.zeek_dns(dns), logs.zeek_http(http))
    check([joined], {host: ["probed", "burrow.example"]})
    found = " ".join(one["summary"] for one in joined["findings"])
    assert all(words in found for words in ("closed ports", "burrow.example", "probed"))
