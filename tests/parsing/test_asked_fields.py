"""Kinds and behaviours get the fields that they name, from every format."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest

import streamdet
from support.decoding import T0, decode, decoder
from support.plugins import registry_with

# Few enough lines for Python to read them, and enough for Polars to.
SIZES = pytest.mark.parametrize("size", [1, 40])
ENDS = {"id.orig_h": "10.0.0.1", "id.orig_p": 50000, "id.resp_h": "10.0.0.2", "id.resp_p": 88}
END_TYPES = ["time", "addr", "port", "addr", "port"]
EVE = {
    **{"timestamp": "2026-03-02T10:00:00+0000", "flow_id": 1, "proto": "TCP"},
    **{"src_ip": "10.0.0.1", "src_port": 50000, "dest_ip": "10.0.0.2", "dest_port": 88},
}


class Tickets(streamdet.Kind):
    name, logs = "tickets", ("ticket", "tkt")
    fields = {  # noqa: RUF012
        "user": ("client", "tkt.cname"),
        "failed": ("denied", "tkt.denied"),
        "renewed": ("renewed", "tkt.flags.renewed"),
        "ciphers": ("ciphers", "tkt.ciphers"),
        "lives": ("lives", "tkt.lives"),
        "realm": ("realm", "tkt.hops.realm"),
    }


def asking(kind, fields, *others):
    members = {"name": "asks", "kinds": (kind,), "fields": fields, "says": "x", "measure": lambda *_: None}
    registry = registry_with(type("Asks", (streamdet.Behaviour,), members), *others)
    assert not registry.problems
    return registry


def tsv(log, columns, size=1):
    """`columns` gives each one's type and cell."""
    types, cells = zip(*columns.values(), strict=True)
    head = [["#path", log], ["#fields", "ts", *ENDS, *columns], ["#types", *END_TYPES, *types]]
    rows = [[f"{T0}.000000", *map(str, ENDS.values()), *cells]] * size
    return "#separator \\x09\n" + "".join("\t".join(row) + "\n" for row in head + rows)


def lines(*objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def known(result):
    return [{name: value for name, value in row.items() if value is not None} for row in result.fields]


@SIZES
def test_a_kind_has_the_same_fields_whichever_sensor_wrote_it(size):
    columns = {
        **{"proto": ("enum", "tcp"), "client": ("string", "ann\\x09b"), "denied": ("bool", "T")},
        **{"renewed": ("bool", "F"), "ciphers": ("set[string]", "aes,rc4"), "realm": ("string", "A\\x01")},
        "lives": ("vector[interval]", "60.000000,0.500000,100.000000"),
    }
    shared = {"denied": True, "ciphers": ["aes", "rc4"], "lives": [60.0, 0.5, 100]}
    zeek = {"ts": T0, **ENDS, "proto": "tcp", "client": "ann\tb", "renewed": False, "realm": "A\x01"} | shared
    ticket = {"cname": "ann\tb", "flags": {"renewed": False}, "hops": [{"realm": "A\x01"}, {"realm": "B"}]}
    logs = [
        tsv("ticket", columns, size),
        lines(zeek | {"_path": "ticket"}) * size,
        lines(zeek) * size,
        lines(EVE | {"event_type": "tkt", "tkt": ticket | shared}) * size,
    ]
    expected = {
        **{"time": T0, "entity": "10.0.0.1", "src": "10.0.0.1", "dst": "10.0.0.2", "proto": "tcp"},
        **{"src_port": 50000, "dst_port": 88, "user": "ann\tb", "failed": True, "renewed": "false"},
        **{"ciphers": "aes,rc4", "lives": "60,0.5,100", "realm": "A\x01"},
    }
    for log in logs:
        result = decode(log, registry=registry_with(Tickets))
        assert (result.kinds, result.table) == (["tickets"] * size, [None] * size)
        assert result.fields == [expected] * size


def test_a_field_that_the_header_lacks_is_absent():
    (fields,) = decode(tsv("ticket", {"client": ("string", "-")}), registry=registry_with(Tickets)).fields
    assert fields.keys() == {"time", "entity", "src", "dst", "src_port", "dst_port", "user"}
    assert fields["user"] is None


def test_a_kind_may_take_its_source_from_another_column():
    class Leases(streamdet.Kind):
        name, logs, fields = "leases", ("lease",), {"src": "client_addr"}

    log = lines({"_path": "lease", "ts": T0, "client_addr": "10.0.0.7"}, {"_path": "lease", "ts": T0, **ENDS})
    assert decode(log, registry=registry_with(Leases)).column("entity") == ["10.0.0.7", "10.0.0.1"]


def test_two_logs_of_one_kind_stay_in_input_order():

    events = [EVE | {"event_type": name, name: {}} for name in ("tkt", "ticket", "tkt")]
    (batch,) = decoder(registry=registry_with(Tickets)).feed(lines(*events).encode()).batches
    assert batch.lines.tolist() == [1, 2, 3]
    assert [batch.record(at)["event_type"] for at in range(3)] == ["tkt", "ticket", "tkt"]


PACKET = "IN=eth0 OUT= SRC=203.0.113.1 DST=10.0.0.1 LEN=40 TTL=54 PROTO=TCP SPT=50000 DPT=22 SYN"
REQUEST = '10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 404 5 "54" "curl"\n'
FLOW = {"ts": T0, "src": "10.0.0.1", "dst": "10.0.0.2"}
LOGS = {
    "zeek": ("flow", "ttl", tsv("conn", {"conn_state": ("string", "SF"), "ttl": ("count", "54")})),
    "zeek-json": ("flow", "ttl", lines({"ts": T0, **ENDS, "conn_state": "SF", "ttl": 54})),
    "zeek table": ("table", "ttl", tsv("odd", {"ttl": ("count", "54"), "n": ("count", "1")})),
    "eve": ("tls", "tls.ttl", lines(EVE | {"event_type": "tls", "tls": {"sni": "a.test", "ttl": 54}})),
    "eve list": (
        "dns",
        "dns.queries.ttl",
        lines(EVE | {"event_type": "dns", "dns": {"queries": [{"rrname": "a.test", "ttl": 54}]}}),
    ),
    "csv": ("flow", "ip_ttl", f"ts,src,dst,IP TTL\n{T0},10.0.0.1,10.0.0.2,54\n"),
    "jsonl": ("flow", "ip.ttl", lines(FLOW | {"ip": {"ttl": 54}})),
    "access": ("access", "referer", REQUEST),
    "vpc": (
        "flow",
        "account-id",
        f"2 54 eni-0123abcd 10.0.0.1 10.0.0.2 50000 22 6 2 9 {T0} {T0} ACCEPT OK\n",
    ),
    "syslog": ("syslog", "pid", "Mar  2 10:00:00 gw cron[54]: hello\n"),
    "packet": ("firewall", "TTL", f"Mar  2 10:00:00 gw kernel: {PACKET}\n"),
    "request": ("access", "referer", f"Mar  2 10:00:00 gw nginx: {REQUEST}"),
    "journal": (
        "syslog",
        "_UID",
        lines({"__REALTIME_TIMESTAMP": f"{T0}000000", "MESSAGE": "a", "_UID": "54"}),
    ),
}


@SIZES
@pytest.mark.parametrize("name", LOGS)
def test_a_behaviour_s_field_comes_from_every_format_and_changes_no_other(name, size):
    kind, column, log = LOGS[name]
    log += log.splitlines(keepends=True)[-1] * (size - 1)
    registry = asking(kind, {"wanted": ("nowhere", column), "lacking": "nothing"})
    read = partial(decode, log, entity="id.orig_h" if kind == "table" else None)
    assert known(read(registry=registry)) == [row | {"wanted": "54"} for row in known(read())]
    for ignored in (column, "wanted"):
        assert all("wanted" not in row for row in known(read(registry=registry, ignore=(ignored,))))


def test_the_label_s_column_never_becomes_a_field():
    log = lines(FLOW | {"verdict": "bad"})
    (fields,) = known(decode(log, registry=asking("flow", ("Verdict", "label")), label="verdict"))
    assert fields == {"time": T0, "entity": "10.0.0.1", "label": "bad", "src": "10.0.0.1", "dst": "10.0.0.2"}


def test_a_key_that_comes_late_or_in_another_shape_is_still_read():
    shapes = [{"b": 1}, [{"b": [1, "x,"]}], "text", [], {"b": ['q"', ", "]}, None]
    log = lines(*[FLOW] * 300, *(FLOW | {"a": shape} for shape in shapes))
    result = decode(log, registry=asking("flow", ("a.b",)))
    assert result.column("a.b")[299:] == [None, "1", "1,x,", None, None, 'q",, ', None]


class Released(streamdet.Format):
    """Knows nothing of kinds or `streamdet.parsing`."""

    name = "released"

    def __init__(self, options=None, *, roles=None):
        super().__init__(options, roles=roles)

    def parse(self, text, first_line):
        rows = [json.loads(line) for line in text.splitlines()]
        fields = pl.DataFrame({"entity": [row["who"] for row in rows]})
        numbers = np.arange(len(rows)) + first_line
        return streamdet.Parsed([streamdet.Batch("tls", fields, numbers, rows.__getitem__)])


def test_a_format_that_knows_nothing_of_fields_gives_them_through_its_records():
    registry = asking("tls", {"issuers": "cert.issuers", "dst_port": "port", "mark": "mark"}, Released)
    log = lines({"who": "a", "port": "443", "mark": 1, "cert": [{"issuers": ["x", True, 2.0]}]})
    result = decode(log, forced="released", registry=registry, label="mark")
    (fields,) = result.fields
    filled = {name: value for name, value in fields.items() if value is not None}
    assert filled == {"entity": "a", "issuers": "x,true,2", "dst_port": 443}
    assert "mark" not in fields
