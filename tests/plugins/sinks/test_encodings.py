import csv
import json
import re

import pytest

from streamdet_plugins.sinks.encodings import encode, header
from streamdet_plugins.sinks.text import details, readable, title
from support.state import alert, finding

FLOW = {"src": "10.0.0.1", "src_port": 4000, "dst": "2001:db8::1", "dst_port": 443, "proto": "tcp"}


def test_log_text_forges_no_cef_field():
    text = "a|b\\ src=6.6.6.6 \\=x\r\nCEF:0|"
    line = encode(alert("a", behaviour=text, summary=text, entity=text, fields=FLOW), "cef")
    assert line.isprintable()
    *head, extension = re.fullmatch(r"((?:\\.|[^\\|])*)\|" * 7 + "(.*)", line).groups()
    assert (head[0], head[6]) == ("CEF:0", "5")
    pairs = re.findall(r"(\w+)=((?:\\.|[^\\=])*)(?: |$)", extension)
    assert [value for key, value in pairs if key in ("src", "c6a3", "dpt")] == [
        "10.0.0.1",
        "2001:db8::1",
        "443",
    ]
    assert re.sub(r"\\(.)", r"\1", dict(pairs)["msg"]) == r"a|b\ src=6.6.6.6 \=x\r\nCEF:0|"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", 'a;"=1', "\uff1d1"])
def test_log_text_starts_no_spreadsheet_formula(text):
    document = header("csv") + encode(alert("a", entity=text, summary=text), "csv")
    (row,) = csv.DictReader(document.splitlines())
    assert (row["count"], row["surprise"], row["entity"][-1]) == ("1", "4.0", text[-1])
    for separator in ",;":
        cells = [cell for row in csv.reader(document.splitlines(), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for cell in cells)


def test_ecs_has_typed_addresses_and_keeps_the_record_as_text():
    document = json.loads(encode(alert("a", fields=FLOW), "ecs"))
    assert document["@timestamp"] == "2026-03-02T08:00:00.000Z"
    assert (document["event"]["kind"], document["event"]["severity"]) == ("alert", 47)
    assert document["destination"] == {"ip": "2001:db8::1", "port": 443}
    assert json.loads(document["event"]["original"]) == {"uid": "a"}
    assert "source" not in json.loads(encode(alert("a", fields={"src": "bob", "src_port": -1}), "ecs"))


def test_an_ocsf_finding_is_created_and_then_updated():
    opening = alert("a", fields=FLOW)
    first, later = (json.loads(encode(one, "ocsf")) for one in (opening, alert("b", incident=opening.id)))
    assert (first["class_uid"], first["type_uid"], later["type_uid"]) == (2004, 200401, 200402)
    assert first["finding_info"]["uid"] == later["finding_info"]["uid"] == opening.id
    assert (first["start_time"], first["severity_id"]) == (1772438400000, 3)
    assert first["evidences"][0]["src_endpoint"] == {"ip": "10.0.0.1", "port": 4000}


def test_findings_give_ecs_and_ocsf_their_techniques_and_keep_their_records_as_text():
    techniques = "T1071.001", None, "T1071", "T1105", "T1105"
    one = alert("a", findings=[finding("beacon", technique=technique) for technique in techniques])
    ecs, ocsf = (json.loads(encode(one, encoding)) for encoding in ("ecs", "ocsf"))
    assert ecs["threat"]["technique"] == {"id": ["T1071", "T1105"], "subtechnique": {"id": ["T1071.001"]}}
    assert ocsf["finding_info"]["attacks"] == [
        {"technique": {"uid": "T1071"}, "sub_technique": {"uid": "T1071.001"}},
        {"technique": {"uid": "T1071"}},
        {"technique": {"uid": "T1105"}},
    ]
    assert ecs["streamdet"]["findings"] == ocsf["unmapped"]["findings"]
    assert ecs["streamdet"]["findings"][0] == one.findings[0] | {"record": '{"uid":"beacon0"}'}
    assert "threat" not in json.loads(encode(alert("a"), "ecs"))


def test_side_hosts_and_what_to_check_reach_each_schema_and_the_reader():
    hosts, check = [f"10.0.0.{number}" for number in range(1, 11)], "Which program calls it?"
    one = alert("a", side="inside", hosts=hosts, check=check)
    ecs, ocsf = (json.loads(encode(one, encoding)) for encoding in ("ecs", "ocsf"))
    for own in (ecs["streamdet"], ocsf["unmapped"]):
        assert (own["side"], own["hosts"], own["check"]) == ("inside", hosts, check)
    assert (ecs["related"]["ip"], ocsf["remediation"]) == (hosts, {"desc": check})
    assert "cs3Label=side cs3=inside cs4Label=hosts cs4=10.0.0.1 10.0.0.2 " in encode(one, "cef")
    assert f"cs5Label=check cs5={check}" in encode(one, "cef")
    for shown in ("\n".join([title(one), *details(one)]), readable(one, width=200, colour=False)):
        assert all(part in shown for part in ("10.0.0.1 (inside)", ".8 and 2 more", f"Check first: {check}"))
    assert not re.search(
        "check|side|hosts|remed", "".join(encode(alert("a"), to) for to in ("ecs", "ocsf", "cef"))
    )
