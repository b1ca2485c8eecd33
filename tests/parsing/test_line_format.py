"""Formats of one record a line, and the helpers' public face."""

import json
import subprocess
import sys

import pytest

import streamdet
from streamdet.testing import check_format
from support.decoding import CASES, T0, decode
from support.plugins import registry_with
from support.tutorials import from_the_docs

DENIED = '2026-03-02 10:00:00 WALL verdict=deny from=203.0.113.9 to=192.0.2.1 port=22 rule="no ssh"\n'
SIZES = pytest.mark.parametrize("size", [1, 40])


Wall = from_the_docs("Wall")


def walled(log, **settings):
    return decode(log, registry=registry_with(Wall), **settings)


@SIZES
def test_it_is_recognised_and_each_line_is_accounted_for(size):
    bad = ["junk\n", DENIED.replace("10:00:00", "99:00:00"), DENIED.replace("to=", "x=")]
    result = walled("# a comment\n\n" + DENIED * (size + 3) + "".join(bad))
    assert (result.format, result.skipped, len(result.lines)) == ("wall", 2, size + 3)
    assert [reason for _, reason in result.rejected] == ["wrong_layout", "bad_time", "no_address"]
    ends = {"entity": "203.0.113.9", "src": "203.0.113.9", "dst": "192.0.2.1", "dst_port": 22}
    assert result.filled[0] == {"time": T0, **ends, "failed": True}
    assert (result.records[0]["rule"], result.records[0]["line"]) == ("no ssh", DENIED[:-1])


@SIZES
@pytest.mark.parametrize(
    "pairs",
    [
        'note="x from=10.6.6.6 \\" from=10.6.6.6" from=203.0.113.9',
        '"from=10.6.6.6" wherefrom=10.6.6.6 from="203.0.113.9" from=10.6.6.6',
        "empty= from=203.0.113.9,",
    ],
)
def test_a_value_cannot_pose_as_a_pair(pairs, size):
    result = walled(DENIED.replace("from=203.0.113.9", pairs) * size)
    assert result.column("src") == [record["from"] for record in result.records] == ["203.0.113.9"] * size


def test_roles_and_the_timezone_are_heeded():
    result = walled(
        DENIED, entity="to", label="rule", ignore=("port",), options={"wall": {"timezone": "+02:00"}}
    )
    ends = {"entity": "192.0.2.1", "src": "203.0.113.9", "dst": "192.0.2.1"}
    assert result.filled == [{"time": T0 - 7200, **ends, "label": "no ssh", "failed": True}]


def test_it_leaves_other_logs_to_their_formats():
    class Loose(streamdet.LineFormat):
        name, kind, pattern, fields = "loose", "flow", "(?P<pairs>.*)", ("src", "dst")

    registry = registry_with(Loose, Wall)
    for name in ("zeek-unset-empty.log", "csv-bom-crlf.csv", "eve-mixed-types.jsonl"):
        log = (CASES / name).read_bytes()
        assert decode(log, registry=registry) == decode(log)
    assert decode("src=10.0.0.1 dst=10.0.0.2\n", registry=registry).format == "loose"


class Split(streamdet.LineFormat):
    name, kind, fields = "split", "dns", ("time", "src", "name", "failed")

    def read(self, text):
        time, src, name = text.split("~")
        return {"time": float(time), "src": src, "name": name, "failed": name.endswith(".invalid")}


def test_a_line_that_its_method_cannot_split_costs_only_itself(caplog):
    result = decode(f"{T0}~10.0.0.1~a.invalid\ntorn\n{T0}~10.0.0.1~b.test\n", registry=registry_with(Split))
    assert (result.column("failed"), result.rejected) == ([True, False], [(2, "wrong_layout")])
    (message,) = caplog.messages
    assert message.startswith('format "split" raised ValueError')


def test_the_check_says_what_is_wrong():
    check_format(Wall, DENIED)
    with pytest.raises(AssertionError, match="Split: its code raised ValueError"):
        check_format(Split, f"{T0}~10.0.0.1~a.test\n")
    with pytest.raises(AssertionError, match=r"no record in the sample\. Line 1: not a line of"):
        check_format(Wall, "something else\n")
    with pytest.raises(AssertionError, match=r"Torn: the pattern .* is not valid"):
        check_format(type("Torn", (Wall,), {"pattern": "("}), DENIED)


def test_the_documented_json_format_works():
    sample = json.dumps({"at": T0, "client": {"ip": "10.0.0.1"}, "question": "A.test"})
    check_format(resolver := from_the_docs("Resolver"), sample)
    result = decode(sample, registry=registry_with(resolver))
    assert result.filled == [{"time": T0, "entity": "10.0.0.1", "src": "10.0.0.1", "name": "a.test"}]


def test_naming_the_helpers_loads_neither_polars_nor_numba():
    script = (
        "import sys, streamdet_plugins.messages; from streamdet.parsing import *;"
        "from streamdet import LineFormat; sys.exit('polars' in sys.modules or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
