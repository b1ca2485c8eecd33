"""Each sensor's columns come out as the same common fields."""

import json

import pytest

from streamdet import UsageError
from support.decoding import CASES, T0, case, decode

A, B = "192.0.2.1", "198.51.100.2"
FLOW = {
    **{"time": T0, "entity": A, "src": A, "dst": B, "src_port": 40000, "dst_port": 443, "proto": "tcp"},
    **{"duration": 1.5, "bytes_out": 100, "bytes_in": 900, "packets": 7, "failed": False},
}
ARGUS = "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,Label\n"
ECS = {
    "@timestamp": "2026-03-02T10:00:00Z",
    "source": {"ip": A, "port": 40000, "bytes": 100, "packets": 3},
    "destination": {"ip": B, "port": 443, "bytes": 900, "packets": 4},
    "network": {"transport": "tcp", "protocol": "https"},
    "event": {"duration": 1_500_000_000},
}
DIALECTS = {
    "argus": f"{ARGUS}2026/03/02 10:00:00.000000,1.5,tcp,{A},40000,   ->,{B}, 0x01bb,FSPA_FSPA,7,1000,100,x",
    "zeek": "ts|id.orig_h|id.orig_p|id.resp_h|id.resp_p|proto|duration|orig_bytes|resp_bytes|conn_state|"
    f"orig_pkts|resp_pkts\n{T0}|{A}|40000|{B}|443|tcp|1.5|100|900|SF|3|4",
    "cic": " Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
    " Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets, Total Length of Bwd Packets\n"
    f"{A},40000,{B},443,6,02/03/2026 10:00:00 AM,1500000,3,4,100,900",
    "unsw": "srcip,sport,dstip,dsport,proto,state,dur,sbytes,dbytes,Spkts,Dpkts,Stime,attack_cat\n"
    f"{A},40000,{B},443,tcp,FIN,1.5,100,900,3,4,{T0},",
    "nfdump": "ts,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt\n"
    f"2026-03-02 10:00:00,  1.500,{A},{B},40000,443,TCP,...AP.SF,3,100,4,900\n"
    "Summary\nflows,bytes,packets\n1,1000,7",
    "ecs": json.dumps(ECS),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_one_flow_in_every_dialect(dialect):
    result = decode(DIALECTS[dialect])
    assert (result.kinds, result.filled, result.table, result.rejected) == (["flow"], [FLOW], [None], [])
    assert result.format == {"argus": "argus", "ecs": "jsonl"}.get(dialect, "csv")


@pytest.mark.parametrize(
    ("state", "failed"),
    [
        *[(state, True) for state in ("S_", "S_RA", "FPU_", "INT", "REQ", "ECO")],
        *[(state, False) for state in ("S_SA", "SRPA_FSPA", "PA_", "_FSPA", "CON", "URP")],
    ],
)
def test_argus_state_says_whether_a_flow_failed(state, failed):
    row = f"2026/03/02 10:00:00.5,0,tcp,{A},1,->,{B},2,{state},1,60,60,x"
    assert decode(ARGUS + row).column("failed") == [failed]


def test_icmp_has_no_ports():
    fields = decode(f"{ARGUS}2026/03/02 10:00:00.5,0,icmp,{A},0x0303,->,{B},0x5000,URP,1,70,70,x").fields[0]
    assert (fields["src_port"], fields["dst_port"], fields["time"]) == (None, None, T0 + 0.5)


def test_without_a_state_no_packets_back_is_failure():
    assert decode(f"src,dst,packets_in\n{A},{B},0\n{A},{B},2\n{A},{B},").column("failed") == [
        True,
        False,
        None,
    ]


def test_one_way_nfdump_rows_fail_only_as_a_lone_syn():
    rows = "".join(f"{A},{B},{flags},0\n" for flags in ("......S.", "...AP.SF", "........"))
    assert decode("sa,da,flg,opkt\n" + rows).column("failed") == [True, False, False]


def test_a_reset_in_answer_to_a_syn_is_a_failed_eve_flow():
    event = json.loads((CASES / "eve-torn-line.jsonl").read_text().splitlines()[0])
    lines = [json.dumps(event | {"tcp": {"tcp_flags_tc": flags}}) for flags in ("14", "1b")]
    assert decode("\n".join(lines)).column("failed") == [True, False]


def test_one_host_has_one_spelling_and_a_flow_needs_both_ends():
    result = decode(f"src,dst\n192.000.002.001,2001:DB8:0:0::1\n{A},\n")
    assert (result.column("src"), result.column("dst")) == ([A], ["2001:db8::1"])
    assert result.rejected == [(3, "no_address")]


def test_a_headerless_edge_list_needs_only_its_date_order():
    edges = "192.000.002.001,198.051.100.002,03/02/2026-10:00,-\n" * 3
    with pytest.raises(UsageError, match=r"--set formats\.csv\.date_order=mdy"):
        decode(edges)
    result = decode(edges, options={"csv": {"date_order": "mdy"}}, label="column_4")
    assert result.fields == [{"time": T0, "entity": A, "label": "-", "src": A, "dst": B}] * 3


def test_columns_can_be_named():
    rows = f"{B},{A},{A},53\n" * 2
    with pytest.raises(UsageError, match=r"formats\.csv\.columns"):
        decode(rows)
    fields = decode(rows, options={"csv": {"columns": "dst,src,router,dst_port"}}).fields
    assert fields == [{"entity": A, "src": A, "dst": B, "dst_port": 53}] * 2


def test_iot23_labels_are_joined_on_with_spaces():
    header = "#fields\tts\tid.orig_h\tid.resp_h\tconn_state\ttunnel_parents   label   detailed-label\n"
    result = decode(f"{header}{T0}\t{A}\t{B}\tS0\t-   Malicious   C&C\n", label="label")
    assert (result.column("label"), result.records[0]["detailed-label"]) == (["Malicious"], "C&C")


def test_conn_rows_without_their_header_are_read_as_stock():
    lines = (CASES / "zeek-unset-empty.log").read_text().splitlines(keepends=True)
    assert decode("".join(lines[8:])).fields == case("zeek-unset-empty.log").fields


def test_zeek_markers_follow_the_header():
    text = (CASES / "zeek-unset-empty.log").read_text()
    odd = text.replace("\t-", "\tNIL").replace("\t", ";").replace("\\x09", "\\x3b")
    assert decode(odd).records == decode(text).records


def test_zeek_json_logs_may_share_a_stream_and_match_their_tsv():
    tsv = case("zeek-header-change.log")
    records = [{key: value for key, value in row.items() if value is not None} for row in tsv.records]
    other = {"_path": "weird", "ts": T0, "id.orig_h": A, "name": "bad_checksum"}
    result = decode("\n".join(map(json.dumps, [*records, other])))
    assert (result.kinds[:-1], result.filled[:-1], result.table[:-1]) == (tsv.kinds, tsv.filled, tsv.table)
    assert (result.kinds[-1], result.table[-1]) == ("other", None)
    asked_for = decode(json.dumps(other), entity="id.orig_h")
    assert (asked_for.kinds, asked_for.table) == (["zeek-weird"], [{"name": "bad_checksum"}])


def test_a_flow_field_that_first_appears_late_is_read():
    lines = [json.dumps({"src": A, "dst": B})] * 300 + [json.dumps({"src": A, "dst": B, "bytes_in": 9})]
    assert decode("\n".join(lines)).column("bytes_in")[-2:] == [None, 9]
