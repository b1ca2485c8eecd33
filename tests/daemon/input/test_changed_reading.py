"""A stream that is taken up again is read by the present settings."""

import pytest

from streamdet import Chunk, UsageError
from streamdet._commands import synthetic
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.open_streams import OpenStreams
from support.decoding import decoder

ZEEK = synthetic.zeek_header(), synthetic.zeek_rows(synthetic.sweep(synthetic.START, hosts=20))
CSV = "ts,src_ip,dst_ip,bytes\n", "".join(f"{1772438400 + n},10.0.0.1,10.0.0.2,{n}\n" for n in range(20))
VPC = "", "10.0.0.1 10.0.0.2 1772438400\n" * 20


def after_restart(log, before, after, if_unusable="drop"):
    """The batches of a second run, which gets the same rows again. The first stops inside a line."""
    header, rows = log
    bookmarks = []
    for settings, text, unusable in (
        (before, header + rows + rows[:9], "drop"),
        (after, rows[9:] + rows, if_unusable),
    ):
        streams = OpenStreams(lambda _, settings=settings: decoder(**settings), LineCounts())
        streams.give_updates(["file"], bookmarks)
        chunk = Chunk("in.log", text.encode(), serial=1, position=1, if_unusable=unusable)
        pieces = [*streams.feed(0, chunk), *streams.settle(everything=True)]
        bookmarks = [streams.bookmark((0, "in.log", 1), 1)]
    return [batch for piece in pieces for batch in piece.batches]


@pytest.mark.parametrize(
    ("log", "before", "after"),
    [
        (ZEEK, "jsonl", None),
        (ZEEK, "jsonl", "zeek"),
        (CSV, "zeek", None),
        (CSV, "csv", None),
        (CSV, None, "csv"),
    ],
    ids=lambda value: "log" if isinstance(value, tuple) else value,
)
def test_a_format_is_changed_dropped_or_added(log, before, after):
    batches = after_restart(log, {"forced": before}, {"forced": after})
    first = log[0].count("\n") + 21
    assert [line for batch in batches for line in batch.lines] == list(range(first, first + 40))
    assert {batch.kind for batch in batches} == {"flow"}


@pytest.mark.parametrize("log", [ZEEK, CSV], ids=["zeek", "csv"])
def test_a_column_that_is_not_there_is_refused_and_can_be_put_right(log):
    with pytest.raises(UsageError, match='no column "nobody"'):
        after_restart(log, {}, {"entity": "nobody"}, "fail")
    assert sum(map(len, after_restart(log, {"entity": "nobody"}, {}))) >= 39


def test_a_file_that_was_left_out_does_not_stop_the_next_run():
    assert not after_restart(CSV, {"entity": "nobody"}, {"entity": "nobody"}, "fail")


def test_another_layout_of_vpc_rows():
    before, after = (
        {"options": {"vpc": {"log_format": f"{ends} ${{start}}"}}}
        for ends in ("${srcaddr} ${dstaddr}", "${dstaddr} ${srcaddr}")
    )
    assert set(after_restart(VPC, before, after)[0].fields["src"]) == {"10.0.0.2"}
