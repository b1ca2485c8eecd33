"""States, sizes and rows mean what each sensor's documentation says."""

import json
from random import Random

import numpy as np
import pytest

from streamdet._daemon.config.schema import Config
from streamdet._engine.features.feature_set import FeatureSet, unscaled
from support.decoding import BUILT_IN, T0, decode, decoder

A, B = "10.0.0.1", "198.51.100.2"
NETFLOW = "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"
ARGUS = "StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes\n"


def conn(**changes):
    ends = {"ts": T0, "id.orig_h": A, "id.orig_p": 40000, "id.resp_h": B, "id.resp_p": 443, "proto": "tcp"}
    sizes = {"orig_bytes": 0, "resp_bytes": 0, "orig_pkts": 1, "resp_pkts": 0}
    return json.dumps(ends | sizes | {"conn_state": "OTH"} | changes) + "\n"


def row(at, packets, size, *, back=False, dst=B, ports=(40000, 443), proto=6, lasts=0):
    ends = [f"{A},{ports[0]}", f"{dst},{ports[1]}"]
    return f"{T0 + at},{lasts},{proto},{ends[back]},{ends[not back]},{packets},{size},1\n"


def browsing(calls=20, *, both=True):
    pairs = (
        row(0, 6, 900, ports=(41000 + n, 80)) + both * row(0, 6, 5000, back=True, ports=(41000 + n, 80))
        for n in range(calls)
    )
    return NETFLOW + "".join(pairs)


def peaks(text):
    """Each feature's highest value, which must be the same however the text is cut."""
    results = []
    for size in (len(text), 997):
        reader, features, parts = decoder(), None, []
        pieces = [reader.feed(text[at : at + size].encode()) for at in range(0, len(text), size)]
        for batch in (batch for piece in (*pieces, reader.finish()) for batch in piece.batches):
            features = features or FeatureSet(batch, Config().settings(), Config().plugins(BUILT_IN))
            parts.append(features.extract(batch).matrix)
        assert not features.troubles
        results.append(np.concatenate(parts))
    np.testing.assert_array_equal(*results)
    highest = zip(features.behaviours, results[0].max(axis=0), strict=True)
    return {one.name: unscaled(one, value) for one, value in highest}


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({"proto": "icmp", "id.orig_p": 8}, True),
        ({"proto": "icmp", "id.orig_p": 128}, True),
        ({"proto": "icmp", "id.orig_p": 8, "resp_pkts": 1}, False),
        ({"proto": "icmp", "id.orig_p": 3}, False),
        ({"conn_state": "SH", "history": "SF", "orig_pkts": 2}, True),
        ({"conn_state": "S0", "history": "S", "orig_pkts": 5}, True),
        ({"conn_state": "S0", "history": "D", "orig_pkts": 5, "proto": "udp"}, True),
        *[({"conn_state": one, "history": "SAD", "orig_pkts": 5}, False) for one in ("S0", "SH", "RSTOS0")],
    ],
)
def test_zeek_fails_unanswered_pings_and_not_half_seen_conversations(changes, failed):
    assert decode(conn(**changes)).column("failed") == [failed]


def test_zeek_sizes_are_no_more_than_the_packets_held():
    rows = (conn(orig_bytes=10**9, orig_ip_bytes=200, missed_bytes=missed) for missed in (0, 10**9))
    assert decode("".join(rows)).column("bytes_out") == [200, 10**9]


def test_zeek_names_other_transports_by_number_and_sip_is_not_http():
    result = decode(conn(proto="unknown_transport", ip_proto=47) + conn(proto="unknown_transport"))
    assert (result.column("proto"), result.column("dst_port")) == (["gre", "unknown_transport"], [None] * 2)
    sip = {"ts": T0, "id.orig_h": A, "method": "INVITE", "uri": "sip:a@example.com", "call_id": "1"}
    assert decode(json.dumps(sip)).kinds == ["other"]


@pytest.mark.parametrize(
    ("sizes", "failed"),
    [("2,134,74", True), ("6,378,198", True), ("4,280,206", False), ("20,9000,700", False)],
)
def test_an_argus_reset_is_a_refusal_only_in_answer_to_syns(sizes, failed):
    assert decode(f"{ARGUS}{T0},0,tcp,{A},40000,{B},22,RST,{sizes}").column("failed") == [failed]


@pytest.mark.parametrize("header", [NETFLOW, ""])
def test_nfdump_without_flags_fails_by_the_size_of_its_packets(header):
    rows = row(0, 3, 180) + row(1, 4, 216) + row(2, 1, 40, back=True) + row(3, 1, 60, back=True)
    result = decode(header + rows.replace(f"{T0}"[:-1], "2026-03-02 10:00:0"))
    assert (result.column("failed"), set(result.column("src"))) == ([True, False, True, False], {A})


def test_a_vpc_client_that_is_answered_shows_only_its_syn():
    rows = "".join(f"{A} {B} 40000 443 6 {sizes} ACCEPT 2\n" for sizes in ("1 60", "9 2100"))
    header = "srcaddr dstaddr srcport dstport protocol packets bytes action tcp-flags\n"
    assert decode(header + rows).column("failed") == [True, False]


@pytest.mark.parametrize("proto", [6, 17])
@pytest.mark.parametrize("order", [1, -1])
def test_a_download_is_no_upload_in_either_order(proto, order):
    def transfer(sent, got):
        pair = row(30, 10**6, sent, proto=proto), row(30, 10**6, got, back=True, proto=proto)
        return peaks(browsing() + "".join(pair[::order]))["upload_to_host"]

    assert transfer(3 * 10**8, 14 * 10**8) < 1e6 < 1e9 < transfer(14 * 10**8, 5 * 10**7)


def test_one_connection_is_no_beacon_but_many_are():
    def calls(port_of, **how):
        halves = ((n, back) for n in range(1, 40) for back in (False, True))
        rows = (row(60 * n, 5, 900, back=back, ports=(port_of(n), 443), **how) for n, back in halves)
        return peaks(browsing() + "".join(rows))["regular_calls"]

    assert calls(lambda _: 40000) == calls(lambda _: 40000, proto=17, lasts=59) == 0
    assert min(calls(lambda n: 40000 + n), calls(lambda _: 40000, proto=17)) > 30
    argus = "".join(f"{T0 + 60 * n},1,tcp,{A},40000,{B},443,STATE,9,900,400\n" for n in range(40))
    beats = [peaks(ARGUS + argus.replace("STATE", one))["regular_calls"] for one in ("CON", "PA_PA", "FIN")]
    assert [one > 0 for one in beats] == [False, False, True]


@pytest.mark.parametrize(("proto", "ports"), [(17, (40000, 161)), (1, (0, 0))])
def test_a_sweep_without_handshakes_fails_if_no_rows_come_back(proto, ports):
    def sweep(*ways):
        halves = ((n, back) for n in range(60) for back in ways)
        rows = (row(30 + n, 1, 84, back=b, dst=f"10.0.1.{n}", proto=proto, ports=ports) for n, b in halves)
        return peaks(browsing() + "".join(rows))["dead_hosts_on_port"]

    assert sweep(False, True) == 0 < 45 < sweep(False)


def test_a_block_replaces_the_audit_before_it():
    def ports(*prefixes):
        packet = f"IN=eth0 OUT= SRC={A} DST=10.0.0.2 LEN=60 PROTO=TCP SPT=40000 DPT={{}} SYN URGP=0"
        lines = (
            f"2026-03-02T10:00:{n:02}Z gw kernel: [UFW {prefix}] {packet.format(n + 1)}\n"
            for n in range(50)
            for prefix in prefixes
        )
        return peaks("".join(lines))["closed_ports_on_host"]

    assert (ports("AUDIT"), ports("AUDIT", "BLOCK")) == (0, pytest.approx(50, abs=2))


def test_a_sensor_that_sees_one_direction_is_reported_once(caplog):
    half = conn(conn_state="SH", history="SADF", orig_pkts=8, orig_bytes=700)
    whole = conn(conn_state="SF", history="ShADadFf", orig_pkts=8, resp_pkts=8)
    for text, warnings in (
        (browsing(500), 0),
        (browsing(500, both=False), 2),
        (whole * 250, 0),
        (half * 250, 2),
    ):
        caplog.clear()
        peaks(text)  # reads it twice
        assert caplog.text.count("one direction only") == warnings


def test_blocklist_lookups_are_no_tunnel_unless_more_than_the_address_changes():
    def lookups(name):
        random = Random(0)
        names = (
            name.format(f"{n % 250}.{n // 250}.0.192", f"{random.getrandbits(64):x}") for n in range(400)
        )
        found = peaks(
            "ts,src,query,qtype\n" + "".join(f"{T0 + n},{A},{one},TXT\n" for n, one in enumerate(names))
        )
        return found["data_in_names"] > 1501, found["data_queries"] > 61

    assert lookups("{}.bl.example.net") == lookups("{1}.com.dbl.spamhaus.org") == (False, False)
    assert lookups("{}.{}.example.net") == (True, True)


def test_the_penalties_of_sshd_are_about_the_client():
    messages = (
        f"srclimit_penalise: {B}/32: activating ipv4 penalty of 16 seconds for penalty: crash",
        f"srclimit_penalise: ipv4: new {B}/32 deferred penalty of 5 seconds for penalty: crash",
        f"drop connection #1 from [{B}]:50000 on [{A}]:22 penalty: failed authentication",
        f"Timeout before authentication for connection from {B} to {A}, pid = 7",
    )
    result = decode("".join(f"2026-03-02T10:00:00Z gate sshd[5]: {one}\n" for one in messages))
    assert (result.column("entity"), result.column("login")) == ([B] * 4, ["aside"] * 4)


def test_a_guesser_that_moves_within_its_ipv6_network_is_one_source():
    lines = ["Received disconnect from 10.0.0.9 port 1:11: bye"]
    lines += [f"Failed password for root from 2001:db8:1:2::{n + 1:x} port 4000 ssh2" for n in range(40)]
    assert (
        peaks("".join(f"2026-03-02T10:00:00Z gate sshd[5]: {one}\n" for one in lines))["failed_logins"] > 39
    )


@pytest.mark.parametrize(("service", "login"), [("xrdp-sesman", "success"), ("sshd", "aside")])
def test_a_directory_that_accepts_is_one_login(service, login):
    message = f"pam_sss({service}:auth): authentication success; logname= uid=0 ruser= rhost={B} user=ann"
    assert decode(f"2026-03-02T10:00:00Z gate {service}[5]: {message}\n").column("login") == [login]
