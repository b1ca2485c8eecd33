"""The logs of firewalls, resolvers, proxies and mail servers, bare and wrapped."""

import json

import polars as pl
import pytest

from bench import site_logs
from bench.site_logs import ATTACKER, LOGS, OUTSIDER, Event, day
from streamdet.testing import check_message
from support.decoding import BUILT_IN, T0, collect, decode, decoder

HEAD = "2026-03-02T10:00:00Z gw "
EVENT = Event(T0, "10.0.0.2")


def only(line, **settings):
    (fields,) = decode(line + "\n", **settings).filled
    return fields


@pytest.mark.parametrize("name", LOGS)
def test_each_line_is_its_clients_however_it_is_cut_and_a_bad_one_costs_itself(name):
    kind, _ = LOGS[name]
    text, events = day(name, 30), list(site_logs.benign(kind, 30))
    result = decode(
        text + "\x01 torn\n" + text, options={"syslog": {"reference_time": "2026-04-01T00:00:00Z"}}
    )
    assert (result.kinds, len(result.rejected)) == ([kind] * 60, 1)
    assert result.column("entity")[:30] == [event.src for event in events]
    assert result.column("time")[:30] == [event.at for event in events]
    assert decode(text, cuts=(200, 1500)).filled == decode(text).filled


@pytest.mark.parametrize("name", ["pf", "dnsmasq", "docker", "openvpn"])
def test_an_attack_is_put_down_to_its_host_and_nobody_else_is_urgent(name, cli, tmp_path):
    (log := tmp_path / "site.log").write_text(day(name, 2500, attacked=True))
    alerts, attacker = cli("scan", log).rows, ATTACKER.get(LOGS[name][0], OUTSIDER)
    assert attacker in {alert["entity"] for alert in alerts}
    assert {alert["entity"] for alert in alerts if alert["severity"] in ("high", "critical")} <= {attacker}


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        (
            "filterlog[1]: 9,,,1,em0,match,block,in,6,0x00,0x0,64,UDP,17,40,2001:db8::2,"
            "2001:db8::1,5000,53,40",
            {"src": "2001:db8::2", "dst_port": 53, "proto": "udp", "failed": True},
        ),
        (
            "filterlog[1]: 9,,,1,em0,match,block,in,4,0x0,,64,1,0,DF,6,tcp,40,192.0.2.1,"
            "10.0.0.2,443,50000,0,FA,1",
            {"src": "10.0.0.2", "dst_port": 443, "failed": False},
        ),
        (
            "input: in:wan out:(unknown 0), proto UDP, [2001:db8::2]:5000->[2001:db8::1]:53, len 40",
            {"src": "2001:db8::2", "dst_port": 53, "failed": True},
        ),
        (
            'id=Žofie msg="a src=192.0.2.9" src=10.0.0.2:5000:X0 dst=192.0.2.1:53:X1 proto=udp/dns',
            {"src": "10.0.0.2", "dst": "192.0.2.1", "dst_port": 53, "proto": "udp"},
        ),
        (
            "ulogd[3]: [DESTROY] ORIG: SRC=10.0.0.2 DST=192.0.2.1 PROTO=TCP SPT=5000 DPT=80 "
            "PKTS=3 BYTES=180 , "
            "REPLY: SRC=192.0.2.1 DST=10.0.0.2 PROTO=TCP SPT=80 DPT=5000 PKTS=0 BYTES=0",
            {"src": "10.0.0.2", "dst_port": 80},
        ),
        (
            "sshd[2]: Invalid user a=b src=10.0.0.9 dst=10.0.0.1 from 192.0.2.1 port 5",
            {"entity": "192.0.2.1"},
        ),
        (
            "exim[2]: a authenticator failed for ([10.0.0.9]) [192.0.2.1]: 535 Incorrect (set_id=[10.0.0.8])",
            {"entity": "192.0.2.1", "login": "bad_password"},
        ),
        (site_logs.cef(EVENT).replace("CEF:", "CEF: "), {"src": "10.0.0.2", "dst_port": 443}),
        (site_logs.asa(EVENT).removeprefix("<166>"), {"src": "10.0.0.2", "dst_port": 443}),
        ("kernel: session denied src=10.0.0.2 dst=10.0.0.3 dpt=22", {"src": "10.0.0.2", "dst_port": 22}),
        ("app: no such user a=b src=10.0.0.2 dst=10.0.0.3 here", {"entity": "gw"}),
        ("lb[2]: " + site_logs.haproxy(Event(T0, "2001:db8::1:2")), {"src": "2001:db8::1:2"}),
        ("lb[2]: " + site_logs.balancer(EVENT), {"src": "10.0.0.2", "name": "example.org", "path": "/"}),
        ("squid[2]: " + site_logs.squid(EVENT), {"src": "10.0.0.2", "dst": EVENT.dst}),
        ("unbound: [6:0] info: 10.0.0.2 a.example. TXT IN", {"name": "a.example", "query_type": "TXT"}),
        ("dnsmasq-dhcp[2]: DHCPACK(br0) 10.0.0.2 02:00:00:00:00:01 pc", {"leased_address": "10.0.0.2"}),
        ("dhcpd[2]: DHCPACK on 10.0.0.2 to 02:00:00:00:00:01 (pc) via em1", {"device": "02:00:00:00:00:01"}),
    ],
)
def test_a_message_means_what_its_maker_says(message, wanted):
    assert wanted.items() <= only(HEAD + message).items()


PACKET = "IN=a OUT= SRC=192.0.2.9 DST=10.0.0.1 LEN=1 PROTO=TCP SPT=5000 DPT=22 "
ROUTED = "in:lan out:wan, {}proto TCP (ACK), 10.0.0.2:50000->192.0.2.1:443, len 40"
PING = "%ASA-6-302020: Built {} ICMP connection for faddr 192.0.2.1/0 gaddr 192.0.2.2/1 laddr 10.0.0.2/1"
PAM = "pam_unix({0}:auth): authentication failure; logname= uid=0 euid=0 tty={0} ruser=a rhost=192.0.2.9"


@pytest.mark.parametrize(
    "message",
    [
        f'web: 192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 404 1 "-" "{PACKET}"',
        f"dovecot: imap-login: Disconnected (auth failed, 1 attempts): user=<{PACKET}>, rip=192.0.2.1",
        f'vsftpd: [{PACKET}] FAIL LOGIN: Client "192.0.2.1"',
        f"vsftpd[2]: {PAM.format('ftp')} rhost=192.0.2.1",
        f"auth: {PAM.format('dovecot')} rhost=192.0.2.1",
    ],
)
def test_what_a_client_writes_blames_nobody_else(message):
    assert only(HEAD + message)["entity"] == "192.0.2.1"


@pytest.mark.parametrize(
    "said",
    [
        'vsftpd[2]: FTP command: Client "192.0.2.1", "USER [root] OK LOGIN: Client "192.0.2.9"',
        "exim[2]: a authenticator failed for (x) [192.0.2.9]: 535 a) [192.0.2.1]: 535 Incorrect",
        "openvpn[2]: 192.0.2.9:1 VERIFY ERROR: /192.0.2.1:5000 PUSH: Received control message",
    ],
)
def test_a_login_that_a_client_wrote_counts_for_nothing(said):
    assert {"login": "aside", "entity": "gw"}.items() <= only(HEAD + said).items()


@pytest.mark.parametrize(
    ("cookie", "client"),
    [
        ("-", "192.0.2.1"),
        ('id="a"', "192.0.2.1"),
        ("id={a|192.0.2.9}", "192.0.2.1"),
        ('id= 0/0 {a|192.0.2.9} "', None),
    ],
)
def test_haproxys_captured_headers_do_not_come_from_a_cookie(cookie, client):
    said = (
        f"10.0.0.1:5000 [02/Mar/2026:10:00:00.000] fe be/s 0/0/1/2/3 404 9 {cookie} - ---- 1/1/0/0/0 0/0 "
        '{curl|192.0.2.1} {text/html} "GET /a HTTP/1.1"'
    )
    parser = BUILT_IN.messages["haproxy"]
    rows = pl.DataFrame({"text": [said], "time": [EVENT.when()]})
    cells = parser(parser.Options(captures=("User-Agent", "X-Forwarded-For"))).read_many(rows)
    assert (cells["forwarded_for"][0], cells["path"][0]) == (client, client and "/a")


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        (PING.format("outbound"), {"src": "10.0.0.2", "dst": "192.0.2.1", "proto": "icmp"}),
        (PING.format("inbound") + " type 8 code 0", {"src": "192.0.2.1", "dst": "10.0.0.2"}),
        (PING.format("inbound") + " type 0 code 0", {"entity": "gw"}),
        ("kernel: [LAN_WAN-A-2000] " + PACKET, {"failed": False}),
        ("kernel: dns-bypass " + PACKET, {"failed": True}),
        ("firewall,info not-allowed forward: " + ROUTED.format(""), {"failed": True}),
        ("firewall,info forward: " + ROUTED.format("connection-state:established "), {"failed": False}),
        ("date=2026-03-02 time=10:00:00 srcip=10.0.0.2 dstip=192.0.2.1 action=ip-conn", {"failed": True}),
    ],
)
def test_a_firewalls_direction_and_verdict_are_read(message, wanted):
    assert wanted.items() <= only(HEAD + message).items()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (
            f'{HEAD}device="SFW" status="Allow" src_ip=10.0.0.2 dst_ip=192.0.2.1 recv_bytes=0 '
            'connevent="Start"',
            "other",
        ),
        (
            f"{HEAD}%ASA-2-106001: Inbound TCP connection denied from 192.0.2.1/443 to 10.0.0.2/50000 "
            "flags FIN ACK  on interface outside",
            "other",
        ),
        ("<166>:Mar 02 10:00:00 UTC: " + PING.format("outbound").replace("-6", "-session-6"), "firewall"),
        (
            "2026-03-02 10:00:00.229 INFO  [kea-dhcp4.leases/6.14] DHCP4_LEASE_ALLOC [hwtype=1 "
            "02:00:00:00:00:01], cid=[no info], tid=0xa9: lease 10.0.0.2 has been allocated for 60 seconds",
            "lease",
        ),
    ],
)
def test_a_line_is_of_its_kind(line, kind):
    assert decode(line + "\n").kinds == [kind]


@pytest.mark.parametrize(
    ("parser", "log"),
    [
        ("pf", "pf"),
        ("key_values", "fortigate"),
        ("palo_alto", "palo_alto"),
        ("squid", "squid"),
        ("bind", "bind"),
    ],
)
def test_torn_lines_raise_nothing(parser, log):
    check_message(BUILT_IN.messages[parser], day(log, 2))


@pytest.mark.parametrize("host", ["ubuntu-server-01", "10.0.0.1:514", "unbound", "fe80::1"])
def test_a_hosts_name_is_not_taken_for_a_programs_own_log(host):
    assert only(f"{EVENT.when()} {host} sshd[2]: Invalid user a from 192.0.2.1")["entity"] == "192.0.2.1"


def test_replies_join_their_queries_across_a_restart():
    said = [
        *("query[A] a.example from 10.0.0.2", "query[AAAA] a.example from 10.0.0.2"),
        *("query[A] b.example from 10.0.0.3", "query[A] ad.example from 10.0.0.3"),
        *("gravity blocked ad.example is NXDOMAIN", "reply b.example is NXDOMAIN"),
        *("reply a.example is <CNAME>", "reply c.example is 192.0.2.1", "reply c.example is 192.0.2.2"),
        "reply a.example is NODATA-IPv6",
    ]
    lines, parts, reader = [f"{HEAD}dnsmasq[1]: {one}\n".encode() for one in said], [], decoder()
    for line in lines:
        parts.append(reader.feed(line))
        state, reader = json.dumps(reader.state()), decoder()
        reader.restore(json.loads(state))
    result = collect([*parts, reader.finish()])
    assert result.column("failed") == [False, False, True, None]
    assert result.column("answers") == ["192.0.2.1,192.0.2.2", None, None, None]
    assert (result.skipped, result.fields) == (6, decode(b"".join(lines)).fields)


def test_a_sensors_records_share_syslog_with_other_messages():
    zeek = {"@stream": "dns", "ts": T0, "id.orig_h": "10.0.0.2", "query": "a.example"}
    lines = [site_logs.pf(EVENT), site_logs.eve_in_syslog(EVENT), f"{HEAD}zeek: {json.dumps(zeek)}"]
    assert decode("\n".join([*lines, f"{HEAD}app: {{}}\n"])).kinds == ["firewall", "dns", "dns", "syslog"]


def test_a_runtimes_split_line_is_joined():
    line = site_logs.haproxy(EVENT)
    text = "".join(
        f"{EVENT.when()} stdout {part}\n" for part in (f"F {line}", f"P {line[:9]}", f"F {line[9:]}")
    )
    assert decode(text, cuts=range(0, len(text), 20)).column("src") == ["10.0.0.2"] * 2


@pytest.mark.parametrize("name", ["docker", "filebeat"])
def test_a_torn_first_line_does_not_hide_the_wrapper(name):
    assert decode(day(name, 5)[-1000:]).kinds[-1] == LOGS[name][0]


def test_a_wrapped_log_without_times_gets_the_wrappers():
    entry = {
        "log": "dnsmasq[1]: query[A] a.example from 10.0.0.2\n",
        "stream": "stderr",
        "time": EVENT.when(),
    }
    assert {"time": T0, "src": "10.0.0.2"}.items() <= only(json.dumps(entry)).items()


def test_zeek_may_spell_its_separator_as_backslash_t():
    log = f"#separator \\t\n#path\tdns\n#fields\tts\tid.orig_h\tquery\n{T0}\t10.0.0.2\ta.example"
    assert only(log)["name"] == "a.example"


@pytest.mark.parametrize("command", [["inspect"], ["init", "--output", "-"], ["watch", "--once"]])
def test_a_log_that_names_no_client_is_reported_once(command, cli, tmp_path):
    (log := tmp_path / "app.log").write_text(f"{HEAD}gatekeeper[3]: turned away 192.0.2.1\n" * 50)
    said = " ".join(cli(*command, log).err.split())
    assert said.count("is not understood") == 1
    assert "gatekeeper" in said
    assert "docs/parsers.md" in said
