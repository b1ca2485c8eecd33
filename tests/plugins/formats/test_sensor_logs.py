"""A sensor's other logs: kinds where they have a meaning, and only counted where they have none."""

import json

import pytest

from support import logs
from support.decoding import T0, decode

CLIENT, SERVER = "10.0.0.7", "10.0.0.2"
ENDS = ["ts", "id.orig_h", "id.resp_h"]


def eve(event, port, *, reply=False, **body):
    ends = [(CLIENT, 50000), (SERVER, port)][:: -1 if reply else 1]
    where = dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), ends[0] + ends[1], strict=True))
    return json.dumps({"timestamp": logs.stamp(T0), "flow_id": 1, "event_type": event, **where, event: body})


@pytest.mark.parametrize("copies", [1, 40])
def test_suricata_s_kerberos_reads_as_zeek_s(copies):
    refusal = {"failed_request": "KRB_AS_REQ", "error_code": "KDC_ERR_PREAUTH_FAILED"}
    events = [
        eve("krb5", 88, msg_type="KRB_TGS_REQ"),
        eve("krb5", 88, reply=True, msg_type="KRB_TGS_REP", cname="ann", ticket_encryption="rc4-hmac"),
        eve("krb5", 88, reply=True, msg_type="KRB_ERROR", **refusal),
    ]
    result = decode(logs.text(events * copies))
    assert set(result.kinds) == {"kerberos"}
    assert {(row["entity"], row["dst"], row["dst_port"]) for row in result.fields} == {(CLIENT, SERVER, 88)}
    assert [(row["request"], row["succeeded"], row["error"], row["cipher"]) for row in result.fields[:3]] == [
        ("TGS", None, None, None),
        ("TGS", "true", None, "rc4-hmac"),
        ("AS", "false", "KDC_ERR_PREAUTH_FAILED", None),
    ]


def test_what_suricata_s_smb_carries_goes_to_the_kinds_of_zeek_s_logs():
    events = [
        eve("smb", 445, command="SMB2_COMMAND_TREE_CONNECT", share="\\\\dc\\C$"),
        eve("smb", 445, status="STATUS_LOGON_FAILURE", ntlmssp={"user": "ann"}),
        eve("smb", 445, dcerpc={"request": "REQUEST", "opnum": 12, "interfaces": [{"uuid": "ab"}]}),
        eve("dcerpc", 49700, request="REQUEST", req={"opnum": 3}),
        eve("smb", 445, filename='"dcerpc": 1'),
    ]
    result = decode(logs.text(events))
    assert result.kinds == ["smb", "ntlm", "rpc", "rpc", "smb"]
    share, login, inside, alone, _ = result.fields
    assert (share["share"], login["user"], login["succeeded"]) == ("\\\\dc\\C$", "ann", "false")
    assert (inside["interface"], inside["opnum"], alone["opnum"]) == ("ab", "12", "3")


def test_zeek_s_ssh_says_how_the_login_went():
    row = {"ts": T0, "id.orig_h": CLIENT, "id.resp_h": SERVER, "auth_success": True, "auth_attempts": 2}
    result = decode(json.dumps(row))
    assert (result.kinds, result.column("succeeded"), result.column("attempts")) == (["ssh"], ["true"], ["2"])


def polls(log, count=300):
    rows = [(T0 + 60 * n, CLIENT, SERVER, 10**6 if n == count - 1 else 64, "no") for n in range(count)]
    return logs.zeek_tsv(log, [*ENDS, "poll", "evil"], rows)


def test_many_logs_without_a_meaning_are_counted_and_nothing_more(cli, tmp_path):
    for n in range(40):
        (tmp_path / f"log{n}.log").write_text(polls(f"log{n}"))
    result = cli("watch", tmp_path, "--from-start", "--once")
    assert (result.status, result.out) == (0, "")
    assert "12,000 records" in result.err
    assert "warning" not in result.err
    assert "warm" not in result.err


@pytest.mark.parametrize(
    ("log", "roles", "kind"),
    [
        ("ntp", {}, "other"),
        ("ntp", {"entity": "id.resp_h"}, "zeek-ntp"),
        ("ntp", {"label": "evil"}, "zeek-ntp"),
        ("ntp", {"label": "verdict", "label_is_optional": True}, "other"),
        ("ssh", {"entity": "id.resp_h"}, "ssh"),
        ("ssh", {"label": "evil"}, "zeek-ssh"),
    ],
)
def test_a_log_is_a_table_only_for_one_who_asks(log, roles, kind):
    assert decode(polls(log, 1), **roles).kinds == [kind]


@pytest.mark.parametrize(
    "record",
    [
        {"id.orig_h": CLIENT, "id.resp_h": SERVER, "stratum": 2},
        {"ts_delta": 900.0, "peer": "zeek", "percent_lost": 0.0},
        {"peer": "zeek", "pkts_proc": 9, "events_proc": 9},
        {"host": CLIENT, "software_type": "HTTP::BROWSER"},
        {"host": CLIENT, "port_num": 443},
        {"name": "truncated_IP", "notice": False, "peer": "zeek"},
        {"id": "F1", "compile_ts": 1.0},
        {"event_type": "stats"},
        {"event_type": "anomaly", "src_ip": CLIENT, "dest_ip": SERVER},
        {"event_type": "netflow", "src_ip": CLIENT, "dest_ip": SERVER},
    ],
    ids=lambda record: record.get("event_type") or list(record)[-1],
)
def test_a_json_log_without_a_meaning_never_alerts_on_an_outlier(cli, tmp_path, record):
    def line(n):
        time, size = T0 + 60 * n, {"size": 10**9 if n > 590 else 64 + n % 7}
        event = record.get("event_type")
        return json.dumps(
            record | ({"timestamp": logs.stamp(time), event: size} if event else {"ts": time, **size})
        )

    text = logs.text(map(line, range(600)))
    assert set(decode(text).kinds) == {"other"}
    (tmp_path / "some.log").write_text(text)
    result = cli("scan", tmp_path)
    assert (result.status, result.out) == (0, "")


def test_zeek_s_known_hosts_are_no_table_but_a_log_with_more_to_say_is():
    assert decode(json.dumps({"ts": T0, "host": CLIENT})).kinds == ["other"]
    (kind,) = decode(json.dumps({"ts": T0, "host": CLIENT, "load": 3})).kinds
    assert kind.startswith("table")
