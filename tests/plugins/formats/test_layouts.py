"""The layouts that servers, firewalls and system loggers write."""

import json

import pydantic
import pytest

from streamdet import UsageError
from support.decoding import T0, decode

A, B = "192.0.2.1", "198.51.100.2"
WHEN = "02/Mar/2026:11:00:00 +0100"
COMMON = f'{A} - - [{WHEN}] "GET /a?b HTTP/1.1" 404 12'
REQUEST = {"time": T0, "entity": A, "method": "GET", "path": "/a?b", "status": 404, "bytes_in": 12}
IN_MARCH = {"syslog": {"reference_time": "2026-03-20T00:00:00Z"}}


def only(result, expected):
    assert result.rejected == []
    assert [{name: row.get(name) for name in expected} for row in result.fields] == [expected]


@pytest.mark.parametrize(
    "line",
    [
        COMMON,
        f'{COMMON} "-" "curl/8" "{B}, 10.0.0.1" 0.004',
        f'www.example.org:443 {COMMON} "-" "curl/8"',
        f'{COMMON} "-" "cut short',
        COMMON.replace("- -", "- - ana [b"),
        COMMON.replace(A, f"{A}, {B}"),
        json.dumps(
            {
                "time_local": WHEN,
                "remote_addr": A,
                "request": "GET /a?b HTTP/2.0",
                "status": "404",
                "size": "12",
            }
        ),
        json.dumps(
            {"ts": T0, "request": {"remote_ip": A, "method": "GET", "uri": "/a?b"}, "size": 12, "status": 404}
        ),
        json.dumps(
            {
                "StartUTC": "2026-03-02T10:00:00Z",
                "ClientHost": A,
                "RequestMethod": "GET",
                "RequestPath": "/a?b",
            }
            | {"DownstreamStatus": 404, "DownstreamContentSize": 12}
        ),
        json.dumps(
            {"@timestamp": "2026-03-02T10:00:00Z", "source": {"ip": A}, "destination": {"ip": B}}
            | {"url": {"original": "/a?b"}, "http.request.method": "GET"}
            | {"http": {"response": {"status_code": 404, "body": {"bytes": 12}}}}
        ),
        f"Time;Client IP;Method;URL;Status;Bytes\n02.03.2026 10:00;{A};GET;/a?b;404;12",
    ],
)
def test_one_request_in_every_layout(line):
    result = decode(line)
    only(result, REQUEST)
    assert result.kinds == ["access"]


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (
            "$time_iso8601|$status|$remote_addr|$request|$body_bytes_sent",
            f"2026-03-02T10:00:00+00:00|404|{A}|GET /a?b HTTP/1.1|12",
        ),
        (
            "log_format own '$time_local $upstream_addr ${remote_addr} '\n  '$request_method $request_uri "
            "s=$status $bytes_sent';",
            f"{WHEN} 10.0.0.1:80, 10.0.0.2:80 {A} GET /a?b s=404 12",
        ),
        (
            r'LogFormat "%t %>s %{X-Forwarded-For}i \"%r\" %b %D" own',
            f'[{WHEN}] 404 {A}, {B} "GET /a?b HTTP/1.1" 12 930',
        ),
    ],
)
def test_a_given_log_format_needs_no_other_flag(log_format, line):
    only(decode(line, options={"access": {"log_format": log_format}}), REQUEST)


def test_a_log_format_must_name_the_client():
    with pytest.raises(pydantic.ValidationError, match="remote_addr"):
        decode(COMMON, options={"access": {"log_format": "$status $request"}})


def test_an_unknown_access_layout_names_its_option(cli, tmp_path):
    (tmp_path / "own.log").write_text(f"{WHEN} {A} GET /a HTTP/1.1 status 200\n" * 5)
    result = cli("scan", tmp_path / "own.log")
    assert (result.status, "formats.access.log_format" in result.err) == (2, True)


def test_roles_apply_to_requests():
    line = f'{COMMON} "-" "curl/8" "{B}"'
    result = decode(line, entity="forwarded_for", ignore=("user_agent",))
    assert (result.column("entity"), "agent" in result.fields[0]) == ([B], False)
    with pytest.raises(UsageError, match='Did you mean "user_agent"'):
        decode(line, entity="useragnt")


def test_requests_can_be_read_as_a_plain_table():
    data = f"ip,method,path,status,latency\n{A},GET,/,200,7"
    assert decode(data, options={"csv": {"as_table": True}}).table[0]["latency"] == 7


@pytest.mark.parametrize(
    ("header", "host"),
    [
        ("Mar  2 10:00:00 gw app[7]:", "gw"),
        ("Mar 02 10:00:00.000000 gw app[7]:", "gw"),
        ("<13>Mar  2 10:00:00 app[7]:", None),
        ("\x1b[0;1mMar  2 10:00:00\x1b[0m gw app:", "gw"),
        ("<13>Mar 2 2026 10:00:00 2001:db8::1 app:", "2001:db8::1"),
        ("2026-03-02T11:00:00.000000+01:00 gw app:", "gw"),
        ("2026-03-02T11:00:00+0100 gw app[7]:", "gw"),
        ("Mar  2 10:00:00 gw daemon.info app[7]:", "gw"),
        ("Mon Mar  2 10:00:00 2026 daemon.info app[7]:", None),
        ("<189>52: *Mar  2 10:00:00.000: app:", None),
        ("<13>1 2026-03-02T10:00:00Z gw app 7 - -", "gw"),
    ],
)
def test_one_message_under_every_header(header, host):
    result = decode(f"-- Boot 1f --\n{header} disk: full \0\n    and more", options=IN_MARCH)
    only(result, {"time": T0, "host": host, "program": "app", "message": "disk: full"})


def test_dates_without_a_year_are_never_in_the_future_and_run_on():
    days = ["Apr  1", "Nov 30", "Feb 29", "Mar  2"]
    result = decode("".join(f"{day} 10:00:00 gw app: x\n" for day in days), options=IN_MARCH)
    assert [(T0 - time) / 86400 for time in result.column("time")] == [335, 92, 2, 0]


def test_a_zone_applies_to_times_that_name_none():
    options = {"syslog": IN_MARCH["syslog"] | {"timezone": "Europe/Prague"}}
    assert decode("Mar  2 11:00:00 gw app: x", options=options).column("time") == [T0]


@pytest.mark.parametrize(
    ("message", "login", "user"),
    [
        (f"Failed password for invalid user a b from {A} port 5 ssh2", "bad_password", "a b"),
        (
            f"message repeated 5 times: [ Failed password for root from {A} port 5 ssh2]",
            "bad_password",
            "root",
        ),
        (f"Accepted publickey for ana from {A} port 5 ssh2: ED25519 SHA256:x", "success", "ana"),
        (f"Invalid user x from {B} port 1 from {A} port 5", "refused_user", f"x from {B} port 1"),
        (f"Connection closed by authenticating user root {A} port 5 [preauth]", "refused_user", "root"),
        (
            f"pam_unix(sshd:auth): authentication failure; uid=0 ruser= rhost={A}  user=bo",
            "pam_failure",
            "bo",
        ),
        (f"Bad password attempt for 'root' from {A}:5", "bad_password", "root"),
        (f"warning: unknown[{A}]: SASL LOGIN authentication failed: x", "bad_password", None),
    ],
)
def test_logins_are_put_down_to_their_source(message, login, user):
    only(decode(f"Mar  2 10:00:00 gw sshd[7]: {message}"), {"entity": A, "login": login, "user": user})


def test_the_journal_may_write_a_message_as_bytes():
    entry = {
        "__REALTIME_TIMESTAMP": f"{T0}000000",
        "_HOSTNAME": "gw",
        "_COMM": "app",
        "MESSAGE": [104, 27, 255],
    }
    only(decode(json.dumps(entry)), {"time": T0, "entity": "gw", "program": "app", "message": "h\x1b\ufffd"})


PACKET = f"IN=eth0 OUT= MAC=00:01 SRC={A} DST={B} LEN=60 TOS=0x00 TTL=50 ID=1 DF PROTO="
SYN = f"{PACKET}TCP SPT=40000 DPT=22 WINDOW=1 RES=0x00 SYN URGP=0"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"kernel: [12.5] [UFW BLOCK] {SYN}", {"src": A, "dst_port": 22, "failed": True, "bytes_out": 60}),
        (f"kernel: [UFW ALLOW] {SYN}", {"failed": False}),
        (f"kernel: nft drop{SYN}", {"proto": "tcp", "failed": True}),
        (
            f"kernel: {PACKET}ICMP TYPE=3 CODE=3 [SRC={B} DST={A} LEN=9 PROTO=UDP SPT=1 DPT=2 ]",
            {"dst_port": None},
        ),
        (
            f"kernel: {PACKET}TCP SPT=443 DPT=40000 ACK FIN URGP=0",
            {"src": B, "dst_port": 443, "failed": False},
        ),
        (f"kernel: {SYN}".replace(A, "2001:0db8:0000:0000:0000:0000:0000:0001"), {"src": "2001:db8::1"}),
    ],
)
def test_firewall_packets_become_flows(message, expected):
    result = decode(f"Mar  2 10:00:00 gw {message}")
    only(result, expected)
    assert result.kinds == ["firewall"]


def test_dmesg_needs_no_header_and_a_user_name_cannot_pose_as_a_packet():
    assert decode(f"[  12.500000] DROP {SYN}").kinds == ["firewall"]
    assert decode(f"Mar  2 10:00:00 gw sshd[7]: Invalid user {SYN} from {B}").column("entity") == [B]


CUSTOM = "start protocol dstport srcport action pkt-srcaddr srcaddr dstaddr bytes interface-id"
ROW = f"{T0} 6 22 40000 REJECT {A} 10.0.0.9 {B} 60 eni-0a1b2c3d"
REFUSED = {"time": T0, "src": A, "dst": B, "dst_port": 22, "failed": True, "bytes_out": 60}


def test_vpc_columns_come_from_a_header_or_an_option():
    only(decode(f"{CUSTOM}\n{ROW}"), REFUSED)
    log_format = " ".join(f"${{{name}}}" for name in CUSTOM.split())
    only(decode(f"2026-03-02T10:00:00.000Z {ROW}", options={"vpc": {"log_format": log_format}}), REFUSED)
    assert decode(ROW).rejected == [(1, "wrong_layout")]


def test_a_vpc_reply_counts_towards_its_client():
    result = decode(f"2 1 eni-0a1b2c3d {B} {A} 443 40000 6 9 5000 {T0} {T0 + 9} ACCEPT OK")
    only(result, {"src": A, "dst_port": 443, "bytes_out": 0, "bytes_in": 5000, "failed": False})
    assert result.records[0]["srcaddr"] == B


def test_a_dns_answer_is_put_down_to_its_client():
    ends = {"src_ip": B, "src_port": 53, "dest_ip": A, "dest_port": 40000}
    answer = {"type": "response", "rcode": "NXDOMAIN", "queries": [{"rrname": "X.example", "rrtype": "TXT"}]}
    eve = {"timestamp": "2026-03-02T10:00:00.0+0000", "event_type": "dns", **ends, "dns": answer}
    question = {"name": "x.example.", "type": "TXT"}
    ecs = {"@timestamp": T0, "source": {"ip": A}, "dns": {"question": question, "response_code": "NXDOMAIN"}}
    for event in (eve, ecs):
        only(
            decode(json.dumps(event)), {"entity": A, "name": "x.example", "query_type": "TXT", "failed": True}
        )


@pytest.mark.parametrize(
    "start",
    [COMMON + ' "', f"{A} - ", "<13>1 - - - - - [", "Mar  2 10:00:00 gw sshd: Invalid user ", "IN= OUT= "],
)
def test_long_hostile_lines_are_accounted_for(start):
    lines = [start + piece * 20_000 for piece in ("\\", '" "', " from a", "[a b=", "A=b ", ", ")]
    for forced in ("access", "syslog", "vpc"):
        result = decode("\n".join(lines), forced=forced)
        assert len(result.records) + len(result.rejected) == len(lines)


def test_inspect_shows_the_column_behind_each_role(cli, tmp_path):
    (tmp_path / "access.log").write_text(f"{COMMON}\nnoise\n")
    result = cli("inspect", tmp_path / "access.log")
    said = " ".join(result.out.split())
    assert all(part in said for part in ("entity = remote_addr", "missing_paths", "1 for wrong_layout"))


@pytest.mark.parametrize("size", ["1.234", "1,234", "1234.000"])
def test_a_count_of_bytes_has_no_fraction(size):
    assert decode(f"src;dst;bytes\n{A};{B};{size}").column("bytes_out") == [1234]
