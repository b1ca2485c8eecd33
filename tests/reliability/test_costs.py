"""Cost follows the work. These count what is held and done, and `bench.pressure` weighs it."""

import json

import numpy as np
import pytest

from streamdet import Chunk, UsageError
from streamdet._daemon.input import open_streams
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._engine.evidence.attribution import leading_features
from streamdet.parsing import Lines
from support.decoding import T0, decode, decoder
from support.traffic import HEADER, ROWS


def names(width):
    return [f"c{at}" for at in range(width)]


def delimited(width, rows=3, separator=","):
    body = ([str(row + at) + ".5" for at in range(width)] for row in range(rows))
    return "".join(separator.join(cells) + "\n" for cells in (names(width), *body))


def zeek(width):
    header, *rows = delimited(width, separator="\t").splitlines(keepends=True)
    types = "\tdouble" * width
    return f"#path\twide\n#fields\tts\t{header}#types\ttime{types}\n" + "".join(
        f"{T0}\t{row}" for row in rows
    )


@pytest.fixture
def counts():
    return LineCounts()


@pytest.fixture
def streams(counts):
    return open_streams.OpenStreams(lambda _: decoder(), counts)


def records(pieces):
    return sum(len(batch) for piece in pieces for batch in piece.batches)


def test_a_read_of_blank_lines_is_parsed_in_portions(streams, counts, monkeypatch):
    sizes, feed = [], Decoder.feed
    monkeypatch.setattr(Decoder, "feed", lambda self, data: sizes.append(len(data)) or feed(self, data))
    data = HEADER + ROWS[0] + b"\n" * 140_000 + ROWS[1]
    assert records(streams.feed(0, Chunk("a", data, last=True))) == 2
    assert counts.skipped == HEADER.count(b"\n") + 140_000
    assert max(sizes) < 70_000


@pytest.mark.parametrize(
    ("log", "roles"), [(delimited(200), {}), (zeek(200), {"entity": "c0"})], ids=["csv", "zeek"]
)
def test_short_lines_of_a_wide_table_are_not_cut_into_cells(log, roles, monkeypatch):
    cut, cells = [], Lines.cells
    monkeypatch.setattr(Lines, "cells", lambda self, *rest: cut.append(len(self)) or cells(self, *rest))
    result = decode(log + log.splitlines(keepends=True)[-1] * 70 + "\n" * 500 + "torn\n", **roles)
    assert sum(cut) == len(result.lines) == 73
    assert [reason for _, reason in result.rejected] == ["wrong_width"]
    assert [row["c199"] for row in result.table[:3]] == [199.5, 200.5, 201.5]


@pytest.mark.parametrize(
    "stall",
    [HEADER + b"x" * 9000, b"x" * 9000 + b"\n", delimited(3, 300).encode() + b'1,2,"' + b"x" * 9000 + b"\n"],
    ids=["in a line", "in the sample", "in a quote"],
)
def test_stalled_clients_share_one_allowance_and_spare_the_others(streams, monkeypatch, stall):
    monkeypatch.setattr(open_streams, "_MAX_WAITING_BYTES", 20_000)
    stopped, stop = [], Decoder.stop_waiting
    monkeypatch.setattr(Decoder, "stop_waiting", lambda self: stopped.append(self) or stop(self))
    list(streams.feed(0, Chunk("sound", HEADER + ROWS[0][:30])))
    for number in range(5):
        list(streams.feed(0, Chunk(f"stalled {number}", stall)))
        list(streams.rest(is_live=True))
    assert len(set(stopped)) == len(stopped) == 3
    assert records(streams.feed(0, Chunk("sound", ROWS[0][30:]))) == 1


def test_a_line_that_was_given_up_is_one_rejection_and_its_client_goes_on(streams, counts, monkeypatch):
    monkeypatch.setattr(open_streams, "_MAX_WAITING_BYTES", 10)
    list(streams.feed(0, Chunk("a", HEADER + ROWS[0][:30])))
    list(streams.rest(is_live=True))
    assert records(streams.feed(0, Chunk("a", ROWS[0][30:] + ROWS[1]))) == 1
    assert counts.rejected == 1


def test_a_wide_row_is_explained_with_few_probes():
    rows, probes = np.ones((1, 4000)), []
    rows[0, 3210] = 50

    def score(matrix):
        probes.append(len(matrix))
        return matrix.sum(axis=1)

    leading = leading_features(score, rows, np.zeros(4000), np.ones(4000), rows > 0, rows < 0)
    assert leading == [[3210]]
    assert sum(probes) < 300


@pytest.mark.parametrize("separator", ",\t")
def test_a_file_with_too_many_columns_is_told_the_limit(separator):
    with pytest.raises(UsageError, match="4,097 columns, and the limit is 4,096"):
        decode(delimited(4097, separator=separator))


def test_a_zeek_row_with_too_many_columns_is_told_the_limit():
    first = decoder().feed(zeek(4100).encode()).rejections[0]
    assert (first.reason, first.detail) == ("too_many_columns", "4,101 columns, and the limit is 4,096")


@pytest.mark.parametrize(("marks", "limit"), [({}, 512), ({"_path": "wide", "ts": T0}, 256)])
def test_json_with_too_many_fields_is_read_and_told_the_limit(marks, limit, caplog):
    line = json.dumps(marks | dict.fromkeys(names(520), 1.5)) + "\n"
    assert len(decode(line * 2).lines) == 2
    assert f"the limit is {limit} columns" in caplog.text
