"""Long logs are cut by kernels and short ones by Polars. Both must give the same."""

import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streamdet import Parsed, Roles
from streamdet._commands import synthetic
from streamdet._daemon.input.decoder import Decoder
from streamdet.parsing import BatchMaker, JsonRows, Lines
from streamdet.parsing._bulk import threshold

VALUES = (
    *("0", "-0", "7", "007", "443", "-5", "1.0", "1.50", "0.000064", "1e3", "1E+2", "1e999", "1.", ".5", "-"),
    *("1713484795.943239", "9007199254740993", "1" * 25, "true", "false", "null", "nul", "NaN", "truest"),
    *('""', '"443"', '"-"', '"10.0.0.1"', '"é€"', r'"a\"b"', r'"a\\"', r'"\u00e9"', r'"\ud800"', r'"\x41"'),
    *(r'"\u12"', r'"\q"', '"a\tb"', '"open', '"2024-04-19T00:00:02.146843+0000"', '"[1]"', '"tcp"', ""),
    *("[]", "{}", '["a","b"]', '["a", "b"]', r'["a\"","b"]', "[1.0,2]", "[1,]", "[[1],[2]]", '["a"}', "[1 ]"),
    *('{"in":1}', '{"in":"x","in":"y"}', '[{"in":2.50},{"in":3}]', '{"in":[1]}', '{"in":{"a":1},}', "{1:2}"),
    "[" * 40 + "]" * 40,
)
KEYS = ("ts", "src", "dst", "port", "size", "asked", "box", "list", "deep", "other", "sr", "", r"sr\u0063")


@pytest.fixture
def both_ways(monkeypatch):
    def read(how):
        results = []
        for lines_left in (0, 10**12):
            monkeypatch.setattr(threshold, "lines_left", lines_left)
            results.append(how())
        return results

    return read


def told(parsed):
    batches = [(one.kind, one.fields.schema, one.fields.rows(), one.lines.tolist()) for one in parsed.batches]
    return batches, parsed.skipped, sorted(parsed.rejections, key=lambda one: one.line)


def json_line(draw):
    pairs = [
        ("ts", "1713484795.25"),
        ("src", '"10.0.0.1"'),
        ("dst", '"10.0.0.2"'),
        ("pad", '"' + "x" * 40 + '"'),
    ]
    pairs = draw.sample(pairs, draw.choice((3, 4, 4, 4)))
    pairs += [(draw.choice(KEYS), draw.choice(VALUES)) for _ in range(draw.randrange(3))]
    colon, comma = draw.choice((":", ":", ": ", " :")), draw.choice((",", ",", ", ", ",  "))
    line = "{" + comma.join(f'"{key}"{colon}{value}' for key, value in pairs) + "}"
    at = draw.randrange(len(line))
    return draw.choice([line] * 12 + [line[:at], line[:at] + line[at + 1 :], line + line, f"{line} ", ""])


@pytest.mark.parametrize("seed", range(3))
def test_json_with_any_values_and_damage_is_read_alike(both_ways, seed):
    draw = random.Random(seed)
    text = "".join(f"{json_line(draw)}\n" for _ in range(2000))
    sources = {"time": "ts", "src": "src", "dst": "dst", "dst_port": "port", "bytes_out": "size"}
    sources |= {"bytes_in": "box.in", "packets": "list.[0].in", "note": "asked", "inner": "deep.in"}

    def read():
        parsed, maker = Parsed(), BatchMaker("flow", sources, list(sources.values()), Roles(), sparse=True)
        lines, cells = JsonRows(maker).read(Lines.split(text, 1), parsed)
        maker.add(parsed, lines, cells, lines.reader(JsonRows.record))
        batches, skipped, rejections = told(parsed)
        return batches, skipped, [(one.line, one.reason) for one in rejections]

    quick, usual = both_ways(read)
    assert quick == usual
    assert 500 < len(usual[0][0][3]) < 1900


def test_the_kernel_itself_reads_ordinary_json(monkeypatch):
    monkeypatch.setattr(threshold, "lines_left", 0)
    monkeypatch.delattr(JsonRows, "_by_polars")
    record = {"a": {"b": 1, "c": 'say "no"'}, "d": [{"e": "é"}, {"e": "no"}], "f": [1.5e-7, None, {}]}
    lines = Lines.split(f"{json.dumps(record, ensure_ascii=False)}\n" * 2000, 1)
    _, cells = JsonRows(columns=["a.b", "d.[0].e", "g"]).read(lines, Parsed())
    assert pl.DataFrame(cells).unique().rows() == [("1", "é", None)]


@pytest.mark.parametrize("share_damaged", [0, 0.2])
def test_a_zeek_log_is_read_alike(both_ways, registry, share_damaged):
    draw, lines = random.Random(1), synthetic.zeek_log(synthetic.ordinary(hours=1, hosts=15)).splitlines()
    for at in range(8, len(lines)):
        if draw.random() < share_damaged:
            cells = lines[at].split("\t")
            cells[draw.randrange(len(cells))] = draw.choice((*VALUES, "(empty)", r"a\x09b", "1,024", " 5"))
            lines[at] = "\t".join(draw.choice((cells, cells, cells, cells[:-1], [*cells, ""], [])))
    data = "".join(f"{line}\n" for line in lines).encode()
    assert len(data) > 1 << 16
    quick, usual = both_ways(lambda: told(Decoder(registry.formats, stream="log", roles=Roles()).feed(data)))
    assert quick == usual
    assert bool(usual[2]) == bool(share_damaged)


@pytest.mark.parametrize(("width", "place"), [(3, 0), (3, 2), (3, 3), (20, 19), (20, 25)])
def test_a_plugin_gets_the_same_cells_from_lines_of_any_width(both_ways, width, place):
    rows = [[f"cell{at}" for at in range(1 + number % 30)] for number in range(900)]
    text = "".join(",".join(row) + "\n" for row in rows)
    for cells, fits in both_ways(lambda: Lines.split(text, 1).cells(",", width, {"one": place})):
        assert cells["one"].to_list() == [row[place] if place < len(row) else None for row in rows]
        assert fits.tolist() == [len(row) == width for row in rows]


def test_lines_whose_text_is_replaced_are_cut_as_they_now_are(monkeypatch):
    monkeypatch.setattr(threshold, "lines_left", 0)
    lines = Lines.split("old,text\n" * 9000, 1)
    cells, _ = replace(lines, text=lines.text.str.replace("old", "new")).cells(",", 2, {"first": 0})
    assert set(cells["first"]) == {"new"}


def test_numbers_are_rounded_as_python_reads_them(monkeypatch):
    monkeypatch.setattr(threshold, "lines_left", 0)
    draw = random.Random(2)
    numbers = [f"{draw.uniform(0, 10 ** draw.randrange(10)):.{draw.randrange(7)}f}" for _ in range(9000)]
    lines = Lines.split("".join(f"{one}\t-\n" for one in numbers), 1)
    cells, fits = lines.cells("\t", 2, {"number": 0, "unset": 1}, ["number", "unset"])
    assert fits.all()
    assert np.array_equal(cells["number"].to_numpy(), [float(one) for one in numbers])
    assert cells["unset"].null_count() == len(numbers)
