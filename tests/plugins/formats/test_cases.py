"""Small inputs with one pitfall each."""

from datetime import datetime

import pytest

from support.decoding import CASES, T0, case, collect, decode, decoder

EXPECTED = {
    "zeek-unset-empty.log": ("zeek", 5, []),
    "zeek-hash-quote-escapes.log": ("zeek", 6, []),
    "zeek-header-change.log": ("zeek", 7, [(23, "wrong_width")]),
    "zeek-out-of-order.log": ("zeek", 6, []),
    "zeek-json-variants.jsonl": ("zeek-json", 7, []),
    "eve-mixed-types.jsonl": ("eve", 8, []),
    "eve-torn-line.jsonl": ("eve", 4, [(3, "invalid_json"), (6, "invalid_json")]),
    "nul-prefix.jsonl": ("jsonl", 5, []),
    "unterminated-last-line.csv": ("csv", 5, []),
    "csv-bom-crlf.csv": ("csv", 5, []),
    "csv-quoted-newline.csv": ("csv", 5, [(7, "wrong_width")]),
    "access-odd-requests.log": ("access", 7, [(8, "wrong_layout")]),
    "syslog-3164-new-year.log": ("syslog", 6, []),
    "syslog-5424-structured-data.log": ("syslog", 6, []),
    "syslog-invalid-utf8.log": ("syslog", 5, []),
    "vpc-nodata.log": ("vpc", 3, []),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_every_line_is_accounted_for_whole_or_byte_by_byte(name):
    data = (CASES / name).read_bytes()
    whole = decode(data)
    assert (whole.format, len(whole.records), whole.rejected) == EXPECTED[name]
    assert len(whole.records) + whole.skipped + len(whole.rejected) == len(data.splitlines())
    assert decode(data, range(1, len(data))) == whole


def test_unset_empty_and_zero_are_three_things():
    result = case("zeek-unset-empty.log")
    assert [record["orig_bytes"] for record in result.records] == [517, None, 0, None, 300]
    assert [record["tunnel_parents"] for record in result.records] == [None, None, [], None, ["Ct1", "Ct2"]]
    assert result.column("bytes_out") == [517, None, 0, None, 300]
    assert result.column("failed") == [False, True, True, False, False]
    assert result.column("dst_port") == [443, 22, 25, None, 443]
    assert result.column("src_local") == [True, True, True, None, True]


def test_zeek_unescapes_last():
    result = case("zeek-hash-quote-escapes.log")
    for rows, path, agent in ((result.records, "uri", "user_agent"), (result.fields, "path", "agent")):
        assert (rows[0][path], rows[3][path]) == ("/guide#install", "/share\\x41")
        assert [row[agent] for row in rows[4:]] == ["-", ""]
    assert result.records[5]["proxied"] == ["X-FORWARDED-FOR -> 203.0.113.5, 203.0.113.6", "VIA -> edge1"]
    assert result.fields[0]["status"] == 200


def test_a_new_zeek_header_replaces_the_schema():
    result = case("zeek-header-change.log")
    assert result.records[3]["ip_proto"] == 6
    assert result.kinds == ["flow"] * 5 + ["dns"] * 2
    assert result.records[5]["query"] == result.fields[5]["name"] == "www.example.org"
    assert (result.fields[5]["time"], result.fields[5]["entity"]) == (1772445971.0, "192.0.2.11")


def test_a_late_row_keeps_its_place():
    record = case("zeek-out-of-order.log").records[3]
    assert (record["ts"], record["orig_bytes"]) == (1772438400.0, 48000000)


def test_zeek_json_styles_come_out_alike():
    result = case("zeek-json-variants.jsonl")
    assert {record["ts"] for record in result.records} == set(result.column("time")) == {1772445600.25}
    assert result.column("duration")[3:5] == [None, None]
    assert result.records[5]["id.orig_h"] == result.fields[5]["src"] == "192.0.2.36"


def test_eve_goes_by_event_type_and_times_flows_from_their_start():
    result = case("eve-mixed-types.jsonl")
    assert result.kinds == ["flow", "dns", "dns", "other", "ids_alert", "other", "tls", "flow"]
    assert [result.fields[at]["name"] for at in (1, 2, 6)] == [
        "a.example.net",
        "b.example.net",
        "c.example.net",
    ]
    assert datetime.fromisoformat(result.records[0]["timestamp"]).timestamp() == 1772445601.0
    assert result.records[0]["flow"]["bytes_toserver"] == 1001
    assert [result.fields[0][name] for name in ("time", "duration", "packets")] == [1772445530.0, 5.0, 20]


def test_a_torn_event_costs_only_itself():
    assert case("eve-torn-line.jsonl").column("bytes_out") == [1001, 1002, 1005, 1007]


def test_a_hole_of_nuls_is_dropped():
    assert case("nul-prefix.jsonl").records[0] == {"ts": 1772445601, "src": "192.0.2.61", "bytes": 100}


def test_half_a_line_waits_for_its_newline_or_the_end():
    reader = decoder()
    first = collect([reader.feed((CASES / "unterminated-last-line.csv").read_bytes()), reader.settle()])
    assert len(first.records) == 4
    assert collect([reader.feed(b"005\n")]).records[0]["bytes"] == 15005
    assert case("unterminated-last-line.csv").records[4]["bytes"] == 15


def test_bom_and_cr_are_not_data():
    record = case("csv-bom-crlf.csv").records[2]
    assert record == {"ts": 1772445603, "src": "192.0.2.83", "bytes": 750, "action": "deny"}


def test_quoted_cells_hold_newlines_commas_and_quotes():
    result = case("csv-quoted-newline.csv")
    notes = ["plain", "slow, then fine", "first line\nsecond line", 'said "ok"', None]
    assert [row["note"] for row in result.records] == [row["note"] for row in result.table] == notes


def test_odd_requests_are_kept():
    result = case("access-odd-requests.log")
    assert [result.records[2][name] for name in ("status", "size", "method", "time")] == [
        408,
        0,
        None,
        T0 + 3,
    ]
    assert result.column("path") == ["/index.html", None, None, None, None, "/", "/"]
    assert result.records[3]["request"] == "\x16\x03\x01\x02"
    assert [row["user_agent"] for row in result.records[5:]] == ['Slate 11" tablet'] * 2
    assert result.column("agent")[5:] == ['Slate 11" tablet'] * 2


def test_syslog_dates_cross_the_new_year():
    result = case("syslog-3164-new-year.log", options={"syslog": {"reference_time": "2027-01-01T00:05:00Z"}})
    midnight = datetime.fromisoformat("2027-01-01T00:00:00Z").timestamp()
    assert [time - midnight for time in result.column("time")] == [-3, -1, 1, -2, 4, 9]
    assert [record["time"] for record in result.records] == result.column("time")


def test_structured_data_ends_where_its_escapes_say():
    result = case("syslog-5424-structured-data.log")
    assert result.column("time")[:3] == [T0 + 1.5, None, T0 + 3]
    assert result.records[2]["structured_data"] == {
        "job@32473": {"path": "D:\\data", "label": 'set "A" [old]'},
        "peer@32473": {"ip": "192.0.2.9"},
    }
    assert [record["message"] for record in result.records[3:]] == [
        "café order paid",
        "",
        "[retry] queued [2]",
    ]


def test_invalid_utf8_costs_only_its_bytes():
    users = [record["user"] for record in case("syslog-invalid-utf8.log").records]
    assert users == ["rene", "ren\ufffd", "rené", "ren\ufffd", "noor"]


def test_vpc_status_rows_are_not_traffic():
    result = case("vpc-nodata.log")
    assert (result.records[0]["bytes"], result.records[2]["account-id"]) == (7300, "012345678901")
    assert (result.column("failed"), result.column("duration")) == ([False, True, False], [60] * 3)
