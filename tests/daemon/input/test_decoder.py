"""Framing, recognition, and what the user is told."""

import gzip
import subprocess
import sys
import tracemalloc

import pytest

from streamdet import UsageError
from streamdet.parsing import Lines
from streamdet_plugins.sources.files.archives import zstd
from support.decoding import CASES, T0, case, collect, decode, decoder

MIB = 1 << 20


def test_an_overlong_line_is_one_rejection_however_it_is_cut():
    data = b'{"a":1}\n{"a":"' + b"x" * 2 * MIB + b'"}\n{"a":3}\n' + b"y" * (MIB + 1)
    whole = decode(data)
    assert (whole.lines, whole.rejected) == ([1, 3], [(2, "line_too_long"), (4, "line_too_long")])
    assert decode(data, range(1, len(data), 65536)) == whole


@pytest.mark.parametrize(
    "lines",
    [
        [""] * 600_000,
        ["é" * 300_000, "", "", "x" * 300_000, ""],
        ["x" * (1 << 18), ""],
        [str(number) * (number % 7) for number in range(60_000)],
    ],
    ids=["blank", "long", "blank_after_a_cut", "mixed"],
)
def test_a_large_read_is_split_into_the_lines_that_python_finds(lines):
    assert Lines.split("\n".join(lines) + "\n", 1).text.to_list() == lines


def test_an_endless_line_takes_bounded_memory():
    reader, chunk = decoder(forced="jsonl"), b"x" * MIB
    reader.feed(b"\n")
    tracemalloc.start()
    for _ in range(32):
        reader.feed(chunk)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * MIB


def test_a_hole_larger_than_the_cap_costs_nothing():
    data = b'{"a":1}\n' + b"\0" * 3 * MIB + b'{"a":2}\n'
    assert decode(data, range(1, len(data), MIB // 2)).records == [{"a": 1}, {"a": 2}]


def test_only_lf_ends_a_line_and_bad_bytes_are_replaced():
    records = decode(b"n,s\n1,a\x0cb\xe2\x80\xa8c\n2,ren\xe9\n").records
    assert [record["s"] for record in records] == ["a\x0cb\u2028c", "ren\ufffd"]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"\xd4\xc3\xb2\xa1\x02\x00\x04\x00", "zeek -r in.log"),
        (b"\n\r\r\n\x1c\x00\x00\x00", "zeek -r in.log"),
        (b"PK\x03\x04\x14\x00", "--convert-to csv in.log"),
        (b"\x0c\xa5\x02\x00", "nfdump -r in.log -o csv"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0), "gzip -dc"),
        ("a,b\n1,2\n".encode("utf-16"), "iconv"),
        (bytes(range(256)) * 8, "binary data"),
        (b"#separator \\x09\r#fields\tts\r1\r", "CR alone"),
        (b"a,b\r1,2\r3,4\r", "CR alone"),
        (b'[\n  {\n    "a": 1,\n    "b": 2\n  }\n]\n', "jq -c '.[]'"),
        (b"Date first seen          Duration Proto\n", "nfdump -o csv"),
        (b"Dear reader, this is prose.\nIt has commas, but no columns.\nNone at all.\n", "--format"),
    ],
)
def test_what_is_not_a_log_gets_one_sentence_with_the_fix(data, advice):
    for cuts in ((), range(1, len(data))):
        with pytest.raises(UsageError) as refusal:
            decode(data, cuts)
        assert advice in str(refusal.value)
        assert str(refusal.value).startswith("in.log")
        assert "\n" not in str(refusal.value)


def test_a_refusal_is_repeated_and_nothing_more_is_held():
    reader = decoder()
    for _ in range(2):
        with pytest.raises(UsageError, match="no format"):
            reader.feed(b"just words\n" * 100)


def test_a_misspelt_format_gets_the_likely_name():
    with pytest.raises(UsageError, match='Did you mean "zeek-json"'):
        decoder(forced="zeekjson")


def test_a_named_format_is_not_second_guessed():
    assert case("eve-mixed-types.jsonl", forced="jsonl").format == "jsonl"
    assert {reason for _, reason in case("csv-bom-crlf.csv", forced="zeek").rejected} == {"no_header"}


def test_empty_input_has_no_format():
    result = decode("\n \n")
    assert (result.format, result.skipped) == (None, 2)


def test_an_idle_stream_waits_for_a_row_and_then_gives_it_up():
    reader = decoder()
    assert not collect([reader.feed(b"size,colour\n"), reader.settle()]).records
    assert not reader.feed(b"3,red\n").batches
    assert collect([reader.settle()]).table == [{"size": 3.0, "colour": "red"}]
    assert collect([reader.feed(b"4.5,7\n")]).table == [{"size": 4.5, "colour": "7"}]


def test_flow_logs_need_no_sample():
    assert decoder().feed(f"ts,src,dst\n{T0},192.0.2.1,192.0.2.2\n".encode()).batches
    for name in ("zeek-json-variants.jsonl", "eve-torn-line.jsonl"):
        assert decoder().feed((CASES / name).read_bytes().splitlines(keepends=True)[0]).batches


def test_listing_the_formats_does_not_import_polars():
    script = "import sys, streamdet_plugins.formats; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_zstd_is_unpacked_frame_after_frame(cli, tmp_path):
    packed = zstd.compress(b"a,b\n1,2\n") + zstd.compress(b"3,4\n")
    (tmp_path / "log").write_bytes(packed)
    assert cli("inspect", tmp_path / "log", "--records").rows == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    (tmp_path / "log").write_bytes(packed[:-2])
    assert "cut short" in cli("inspect", tmp_path / "log").err
