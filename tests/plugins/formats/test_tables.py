"""Anything that is not a flow, and the roles that users give to columns."""

import json

import polars as pl
import pytest

from streamdet import UsageError
from support.decoding import T0, case, decode

HEADER = "id,ts,client_ip,dst_port,status_code,userId,size,verb,attack_cat,Label,difficulty,verdict\n"
LOG = HEADER + "".join(f"{n},{T0 + n},192.0.2.1,443,200,7,{n}.5,GET,dos,1,21,bad\n" for n in range(3))


def test_only_amounts_are_magnitudes_and_labels_stay_out():
    result = decode(LOG, label="verdict")
    assert result.fields[0] == {"time": T0, "entity": "192.0.2.1", "label": "bad"}
    assert result.table[0] == {
        "dst_port": "443",
        "status_code": "200",
        "userId": "7",
        "size": 0.5,
        "verb": "GET",
    }
    assert set(result.types[0][1].values()) == {pl.Float64, pl.String}


def test_a_label_is_never_a_common_field():
    fields = case("zeek-unset-empty.log", label="proto").fields[0]
    assert fields["label"] == "tcp"
    assert "proto" not in fields


@pytest.mark.parametrize("name", ["orig_bytes", "bytes_out"])
def test_a_field_is_ignored_by_either_of_its_names(name):
    assert "bytes_out" not in case("zeek-unset-empty.log", ignore=(name,)).fields[0]


def test_roles_override_what_is_evident():
    result = decode(LOG, entity="userid", ignore=("size", "ts"))
    assert result.fields[0] == {"entity": "7"}
    assert "size" not in result.table[0]
    assert case("eve-mixed-types.jsonl", time="timestamp").column("time")[0] == T0 + 1
    assert case("zeek-json-variants.jsonl", entity="id.resp_h").column("entity")[0] == "198.51.100.7"


@pytest.mark.parametrize(
    ("name", "roles", "advice"),
    [
        ("zeek-unset-empty.log", {"entity": "id.orig"}, '--entity. Did you mean "id.orig_'),
        ("zeek-json-variants.jsonl", {"ignore": ("servise",)}, '--ignore. Did you mean "service"'),
        ("eve-mixed-types.jsonl", {"time": "timestmap"}, '--time. Did you mean "timestamp"'),
        ("csv-bom-crlf.csv", {"label": "verdict"}, "--label. Choose from .*src, .*ts"),
        ("nul-prefix.jsonl", {"entity": "scr"}, '--entity. Did you mean "src"'),
    ],
)
def test_a_missing_column_gets_the_likely_fix(name, roles, advice):
    with pytest.raises(UsageError, match=advice):
        case(name, **roles)


def test_the_kind_follows_the_columns_and_not_the_labels():
    kinds = [decode(text).kinds[0] for text in ("a,b\n1,2", "B;A;label\n3;4;0", '{"a":1,"b":2}', "a,c\n1,2")]
    assert kinds[0] == kinds[1] == kinds[2] != kinds[3]


def test_plain_numbers_work_with_or_without_a_header():
    assert decode("1.5,2\n3,4e2\n").table == [
        {"column_1": 1.5, "column_2": 2},
        {"column_1": 3, "column_2": 400},
    ]
    assert decode("load\n1.5\n3\n").table == [{"load": 1.5}, {"load": 3}]
    assert decode(",x,y\n0,1,2\n").table == [{"x": 1, "y": 2}]


def test_a_column_called_time_may_hold_something_else():
    result = decode("time,tip\nLunch,1\nDinner,2\n")
    assert (result.fields[0], result.table[0]) == ({}, {"time": "Lunch", "tip": 1})


def test_repeated_names_stay_apart():
    assert decode("n,n\n1,2\n").table == [{"n": 1, "n_2": 2}]


def test_columns_that_change_late_lose_no_rows():
    result = decode("a,b,c\n" + "1,,x\n" * 1000 + "1.5,2.5,3\noops,text,y\n")
    assert result.table[-2:] == [
        {"a": 1.5, "b": 2.5, "b as text": None, "c": "3"},
        {"a": None, "b": None, "b as text": "text", "c": "y"},
    ]
    assert (len(result.records), result.records[-1]["b"]) == (1002, "text")


def test_json_may_nest_and_change_late():
    early = json.dumps({"req": {"size": 1, "ok": True}, "a.b": 1}) + "\n"
    result = decode(early * 300 + '{"req":{"size":"2.5","new":1},"a.b":2}\n{"req":[1],"a.b":NaN}\n[1]\n')
    assert result.table[-3:] == [
        {"req.size": 1, "req.ok": "true", "a.b": 1},
        {"req.size": 2.5, "req.ok": None, "a.b": 2},
        {"req.size": None, "req.ok": None, "a.b": None},
    ]
    assert result.records[-2]["req"]["new"] == 1
    assert result.rejected == [(303, "invalid_json")]


def test_deep_nesting_is_rejected():
    result = decode('{"a":1}\n' * 20 + '{"a":' + "[" * 100_000 + "]" * 100_000 + "}\n")
    assert (len(result.records), result.rejected) == (20, [(21, "invalid_json")])


def test_an_unclosed_quote_costs_only_its_line():
    for rows in (3, 200):
        result = decode('n,s\n1,"open\n' + "2,x\n" * rows)
        assert (len(result.records), result.rejected) == (rows, [(2, "bad_quoting")])
