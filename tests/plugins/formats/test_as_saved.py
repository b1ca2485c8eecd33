"""Logs that have passed through other tools, or that their writers' other options gave."""

import json
import socket
from random import Random

import numpy as np
import polars as pl
import pytest

import streamdet
from streamdet._daemon.config.toml_file import read_toml
from streamdet._daemon.config.units import parse_budget, parse_span
from streamdet.parsing import _times as times
from support.decoding import T0, decode, decoder
from support.engine import features_for

REQUEST = '10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 404 5 "-" "curl"\n'
GUESS = "sshd[12]: Failed password for root from 203.0.113.1 port 5 ssh2\n"
VPC_ROW = "2 1234 eni-0123abcd 10.0.0.1 10.0.0.2 50000 22 6 20 4249 1772445600 1772445660 ACCEPT OK\n"
# Enough lines for Polars to read them, and few enough for Python to.
SIZES = pytest.mark.parametrize("size", [1, 40])


@SIZES
@pytest.mark.parametrize(
    "prefix",
    [
        "web-1  | ",
        "2026-03-02T10:00:00.123456789Z ",
        "2026-03-02T11:00:00.1+01:00 stdout F ",
        "/var/log/nginx/access.log.2.gz:",
        "<190>Mar  2 10:00:00 web nginx: ",
    ],
)
def test_a_request_behind_another_tools_prefix(prefix, size):
    found, plain = decode((prefix + REQUEST) * size), decode(REQUEST * size)
    assert (found.kinds, found.filled, found.rejected) == (["access"] * size, plain.filled, [])


def test_lighttpd_has_the_site_in_place_of_the_ident():
    assert decode(REQUEST.replace(" - ", " www.example.com ", 1)).meaning == decode(REQUEST).meaning


def test_a_w3c_log_is_put_down_to_its_clients():
    log = (
        "#Software: Microsoft Internet Information Services 10.0\n#Date: 2026-03-02 10:00:00\n"
        "#Fields: date time s-ip cs-method cs-uri-stem c-ip cs(User-Agent) sc-status\n"
        "2026-03-02 10:00:00 10.0.0.2 GET /a 10.0.0.1 curl 404\n"
    )
    result = decode(log * 2)
    assert (result.format, result.kinds, result.rejected) == ("w3c", ["access"] * 2, [])
    assert result.fields[1].items() >= {"time": T0, "entity": "10.0.0.1", "status": 404}.items()


@SIZES
def test_nginx_json_without_escape_json_keeps_its_odd_requests(size):
    line = r'{"remote_addr": "10.0.0.1", "status": "400", "request": "GET /\x22\\x41 HTTP/1.1"}' + "\n"
    assert decode(line * size).column("path") == [r'/"\x41'] * size


@SIZES
@pytest.mark.parametrize(
    "header",
    [
        "Mon 2026-03-02 10:00:00 UTC gw ",
        "Mon 2026-03-02 11:00:00 CET gw ",
        "1772445600.000000 gw ",
        "2026-03-02T10:00:00,000000+00:00 gw ",
        "Mär 02 10:00:00 gw ",
        "mars 02 10:00:00 gw ",
        "Mar  2 10:00:00 <auth.info> gw ",
        "auth.log.1:Mar  2 10:00:00 gw ",
    ],
)
def test_a_login_under_other_headers(header, size):
    options = {"syslog": {"reference_time": "2026-04-01T00:00:00Z"}}
    result, clean = (decode((one + GUESS) * size, options=options) for one in (header, "Mar  2 10:00:00 gw "))
    assert result.meaning == clean.meaning
    assert result.column("time") == [T0] * size


def test_rsyslog_leaves_a_space_before_a_message_in_rfc_5424():
    line = "<38>1 2026-03-02T10:00:00Z gw sshd 12 - - " + GUESS.removeprefix("sshd[12]:")
    assert decode(line).column("login") == ["bad_password"]


@pytest.mark.parametrize(
    ("header", "prefix"),
    [
        ("timestamp,message\n", "1772445600000,"),
        ("@timestamp,@message\n", "2026-03-02 10:00:00.000,"),
        ("", "2026-03-02T10:00:00.000000+00:00 eni-0123abcd-all "),
    ],
)
def test_vpc_rows_as_cloudwatch_hands_them_out(header, prefix):
    assert decode(header + prefix + VPC_ROW).meaning == decode(VPC_ROW).meaning


@SIZES
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("ts,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt", "{},UDP,........,1,62,0,0"),
        ("firstSeen,srcAddr,dstAddr,srcPort,dstPort,proto,packets,bytes", "{},17,1,62"),
    ],
)
def test_a_servers_answer_in_netflow_counts_towards_its_client(header, row, size):
    rows = [
        row.format(f"{T0},{ends}") for ends in ("10.0.0.9,10.0.0.1,50000,53", "10.0.0.1,10.0.0.9,53,50000")
    ]
    result = decode("\n".join([header, *rows * size]))
    assert set(zip(result.column("entity"), result.column("dst_port"), strict=True)) == {("10.0.0.9", 53)}
    assert (result.column("bytes_out")[:2], result.column("bytes_in")[1]) == ([62, 0], 62)


def test_a_reset_in_netflow_does_not_pass_for_an_open_port():
    log = f"ts,sa,da,sp,dp,ibyt,flg\n{T0},10.0.0.1,10.0.0.9,23,50000,40,...A.R..\n"
    assert decode(log).fields[0].items() >= {"entity": "10.0.0.9", "dst_port": 23, "failed": True}.items()


@pytest.mark.parametrize(("name", "value"), [("flg", "......S."), ("flg", "0xc2"), ("State", "CON")])
def test_a_call_from_a_services_port_is_not_taken_for_an_answer(name, value):
    log = f"ts,sa,da,sp,dp,bytes,{name}\n{T0},10.0.0.1,10.0.0.9,53,50000,60,{value}\n"
    assert decode(log).column("entity") == ["10.0.0.1"]


def test_nfdump_json_has_flows_of_both_families():
    shared = {"first": "2026-03-02T10:00:00.000", "last": "2026-03-02T10:00:02.000", "tcp_flags": "......S."}
    four, six = (
        {"src4_addr": "10.0.0.1", "dst4_addr": "10.0.0.2"},
        {"src6_addr": "fd00::1", "dst6_addr": "fd00::2"},
    )
    result = decode("\n".join(json.dumps(shared | ends) for ends in [*[four] * 300, six]))
    assert result.fields[-1].items() >= {"time": T0, "src": "fd00::1", "duration": 2, "failed": True}.items()


@pytest.mark.parametrize(
    ("size", "read"), [("7", 7), ('"7"', 7), ("null", None), ("[7]", None), ("1e999", None)]
)
def test_a_count_of_another_json_type_costs_at_most_itself(size, read):
    line = '{"ts":1772445600,"id.orig_h":"10.0.0.1","id.resp_h":"10.0.0.2","id.resp_p":80,"orig_bytes":%s}\n'
    log = line % 5 * 600 + line % size
    assert decode(log).column("bytes_out") == [5] * 600 + [read]
    assert set(decode(log, entity="id.resp_p").column("entity")) == {"80"}


def test_unsw_nb15_is_published_without_its_header():
    row = ["10.0.0.1", "1390", "10.0.0.2", "53", "udp", "INT", "0.5", "132", *["0"] * 20, str(T0), str(T0)]
    (flow,) = decode(",".join([*row, *["0"] * 17, "", "0"])).fields
    assert flow.items() >= {"time": T0, "dst_port": 53, "bytes_out": 132, "failed": True}.items()


def test_flows_without_a_header_say_what_goes_unused(caplog):
    decode(f"{T0}\t10.0.0.1\t10.0.0.2\t443\n")
    assert "formats.csv.columns" in caplog.text


@SIZES
def test_an_address_may_carry_its_port_or_be_mapped_into_ipv6(size):
    joined = decode("src,dst\n" + "[::ffff:10.0.0.1]:50000,10.0.0.2:443\n" * size)
    assert joined.meaning == decode("src,dst,sport,dport\n" + "10.0.0.1,10.0.0.2,50000,443\n" * size).meaning


def test_argus_names_ports_after_their_services(monkeypatch):
    monkeypatch.setattr(socket, "getservbyname", {"https": 443}.__getitem__)  # /etc/services may be absent
    assert decode("SrcAddr,Sport,DstAddr,Dport\n10.0.0.1,50000,10.0.0.2,https\n").column("dst_port") == [443]


@SIZES
@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-02 11:00:00 CET",
        "2026-03-02 05:00:00 AM EST",
        "2026-03-02 11:00:00 +0100 CET",
        "2026-03-02T11:00:00+01:00[Europe/Prague]",
        "Mon Mar 02 2026 11:00:00 GMT+0100 (Central European Standard Time)",
        "2. März 2026 10:00",
    ],
)
def test_zones_and_months_in_words(stamp, size):
    assert decode("time,src,dst\n" + f"{stamp},10.0.0.1,10.0.0.2\n" * size).column("time") == [T0] * size


def test_times_read_together_equal_times_read_alone():
    rng = Random(1)
    layouts = [
        "2026-03-{}T{}:{}:{}.{}Z",
        "2026-10-{} {}:{}:{}",
        "{}/Mar/2026:{}:{}:{} +0100",
        "{}.03.2026 {}:{}:{} PM",
    ]
    cells = [None, "", "2026-03-02T10:0x:00Z", "2026-03-02 1ä:00:0"]
    for _ in range(2000):
        parts = (f"{rng.randrange(limit):02}" for limit in (33, 25, 62, 62))
        cells.append(rng.choice(layouts).format(*parts, rng.randrange(10 ** rng.randrange(1, 10))))
    rng.shuffle(cells)
    alone = [times.seconds_of(cell or "", None, "Europe/Prague") for cell in cells]
    assert np.array_equal(times.read_times(pl.Series(cells), None, "Europe/Prague"), alone, equal_nan=True)


def test_a_zone_word_with_several_meanings_needs_the_zone():
    log = "time,src,dst\n2026-03-02 18:00:00 CST,10.0.0.1,10.0.0.2\n"
    with pytest.raises(streamdet.UsageError, match=r"CST.*formats\.csv\.timezone"):
        decode(log)
    assert decode(log, options={"csv": {"timezone": "Asia/Shanghai"}}).column("time") == [T0]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"conn.log".ljust(257, b"\0") + b"ustar  \0".ljust(255, b"\0") + b"#separator \\x09\n", "tar -xf"),
        (b"LPKSHHRH\0\0\0\0", "journalctl --file"),
        (b"PAR1\x15\x04", "Parquet"),
    ],
)
def test_a_wrapped_log_gets_the_way_to_unwrap_it(data, advice):
    with pytest.raises(streamdet.UsageError, match=advice):
        decode(data)


def test_tables_of_one_kind_may_spell_their_headers_differently():
    def batch(header):
        reader = decoder()
        reader.feed(f"{header}\n5,a\n900,b\n7,a\n".encode())
        return reader.finish().batches[0]

    plain, shouted = batch("file_size,owner"), batch("File Size,OWNER")
    assert plain.kind == shouted.kind
    assert np.array_equal(*(features_for(plain).extract(one).matrix for one in (plain, shouted)))


def test_history_with_other_columns_than_the_input_is_pointed_out(cli, tmp_path):
    history, live = tmp_path / "history.csv", tmp_path / "live.csv"
    history.write_text("size,note,label\n5,a,bad\n7,b,good\n")
    live.write_text("size\n5\n7\n")
    result = cli("scan", live, "--train", history, "--label", "label", "--positive", "bad")
    assert "must have the same columns" in result.err


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("window = 6h", "in quotes"),
        ("window: 6h", "key = value"),
        ("quiet = True", "lower case"),
        ("window = \u201c6h\u201d", "straight quotes"),
        ('window =\u00a0"6h"', "no-break space"),
        (r'positive = "bot\d"', "single quotes"),
        ("seed = 2", "once"),
    ],
)
def test_a_slip_in_a_config_gets_its_line_and_fix(tmp_path, line, fix):
    (tmp_path / "a.toml").write_text(f"seed = 1\n{line}\n")
    with pytest.raises(streamdet.UsageError, match=f"line 2.*{fix}"):
        read_toml(tmp_path / "a.toml")


def test_units_may_be_spelled_out():
    assert parse_span("6 Hours") == parse_span("6H") == parse_span("360m")
    assert parse_budget("2 per hour") == parse_budget("48/Day") == 48
    with pytest.raises(ValueError, match="such as 6h"):
        parse_span("1M")
