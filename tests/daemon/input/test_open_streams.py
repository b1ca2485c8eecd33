import random

import pytest

from streamdet import Chunk, Roles, UsageError
from streamdet._commands import synthetic
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.open_streams import OpenStreams

ZEEK_HEADER = synthetic.zeek_header().encode()
ZEEK_ROWS = synthetic.zeek_rows(synthetic.sweep(synthetic.START, hosts=5)).encode()
CSV_HEADER = b"ts,src_ip,dst_ip,bytes\n"
CSV_ROWS = b"".join(b"177243840%d,10.0.0.1,10.0.0.2,%d\n" % (n, n) for n in range(5))
BINARY = random.Random(0).randbytes(50_000)


class Rig:
    def __init__(self, registry):
        self.now = 0.0
        self.line_counts = LineCounts(lambda: self.now)
        self.streams = OpenStreams(
            lambda name: Decoder(registry.formats, stream=name, roles=Roles()),
            self.line_counts,
            lambda: self.now,
        )

    def feed(self, data, stream="a", **flags):
        return list(self.streams.feed(0, Chunk(stream, data, **flags)))


@pytest.fixture
def rig(registry):
    return Rig(registry)


def records(pieces):
    return [batch.record(i) for one in pieces for batch in one.batches for i in range(len(batch))]


def test_interleaved_streams_keep_their_own_headers_and_half_lines(rig):
    rig.feed(ZEEK_HEADER + ZEEK_ROWS[:30], "a")
    rig.feed(CSV_HEADER + CSV_ROWS[:10], "b")
    assert len(records(rig.feed(ZEEK_ROWS[30:], "a", last=True))) == 5
    assert len(records(rig.feed(CSV_ROWS[10:], "b", last=True))) == 5
    assert (rig.streams.formats, rig.line_counts.rejected) == (["zeek", "csv"], 0)


@pytest.mark.parametrize(("header", "rows"), [(ZEEK_HEADER, ZEEK_ROWS), (CSV_HEADER, CSV_ROWS)], ids=len)
@pytest.mark.parametrize("repeats_header", [True, False])
def test_a_rotated_file_is_read_with_or_without_a_new_header(rig, header, rows, repeats_header):
    before = records(rig.feed(header + rows, serial=1, last=True))
    successor = header * repeats_header + rows + b"torn\n"
    after = rig.feed(b"\0" * 99 + successor[:9], serial=2) + rig.feed(successor[9:], serial=2, last=True)
    assert records(after) == before
    assert rig.line_counts.skipped == header.count(b"\n") * (1 + repeats_header)
    assert [line.place for line in rig.line_counts.examples] == [f"a:{len(successor.splitlines())}"]


def test_a_rotated_file_may_have_a_different_header(rig):
    rig.feed(CSV_HEADER + CSV_ROWS, serial=1, last=True)
    after = rig.feed(CSV_HEADER.replace(b"bytes", b"packets") + CSV_ROWS, serial=2, last=True)
    assert [record["packets"] for record in records(after)] == [0, 1, 2, 3, 4]


def test_a_trickle_is_settled_without_ever_being_idle(rig):
    delivered = rig.feed(CSV_HEADER)
    for line in CSV_ROWS.splitlines(keepends=True) * 2:
        rig.now += 0.15
        delivered += [*rig.feed(line), *rig.streams.settle()]
    assert len(records(delivered)) == 10


def test_lines_held_back_from_history_stay_history(rig):
    pieces = rig.feed(CSV_HEADER + CSV_ROWS * 2, history=True) + rig.feed(CSV_ROWS, last=True)
    assert [(len(records([one])), one.history) for one in pieces] == [(10, True), (5, False)]


def test_an_unusable_stream_costs_only_itself(rig, caplog):
    assert rig.feed(BINARY, "junk") + rig.feed(ZEEK_HEADER + ZEEK_ROWS, "junk") == []
    assert len(records(rig.feed(ZEEK_HEADER + ZEEK_ROWS, "sound"))) == 5
    assert len(caplog.messages) == 1
    assert rig.line_counts.rejected == (BINARY + ZEEK_HEADER + ZEEK_ROWS).count(b"\n")


def test_a_format_that_throws_costs_one_client_but_passes_over_nothing_in_a_file(rig, registry, monkeypatch):
    monkeypatch.setattr(registry.formats["csv"], "parse", lambda *_: 1 / 0)
    assert rig.feed(CSV_HEADER + CSV_ROWS, "client", last=True) == []
    assert len(records(rig.feed(ZEEK_HEADER + ZEEK_ROWS, "sound"))) == 5
    with pytest.raises(ZeroDivisionError):
        rig.feed(CSV_HEADER + CSV_ROWS, "file", position=1, last=True)


def test_a_sender_of_datagrams_gets_another_try(rig):
    rig.feed(BINARY, if_unusable="retry")
    assert len(records(rig.feed(ZEEK_HEADER + ZEEK_ROWS, if_unusable="retry"))) == 5


def test_an_unusable_named_file_is_an_error(rig):
    with pytest.raises(UsageError, match="binary"):
        rig.feed(BINARY, if_unusable="fail", last=True)


def test_rejections_are_reported_by_reason_with_their_place_and_sparingly(rig, caplog):
    rig.feed(ZEEK_HEADER + ZEEK_ROWS)
    for _ in range(31):
        rig.feed(b"torn\n")
        rig.line_counts.report_if_due()
    assert len(caplog.messages) == 1
    rig.now += 11
    rig.line_counts.report_if_due()
    assert caplog.messages[1].startswith("rejected 30 lines (wrong_width), first at a:14")
    assert "most lines are being rejected" in caplog.messages[2]
