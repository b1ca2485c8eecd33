"""The two syslog framings."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdet_plugins.sources.sockets.frames import Deframer, datagram_lines

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
CUTS = st.lists(st.integers(0, 200), max_size=8)
MESSAGES = st.text("ab 12<>\n", max_size=20).map(lambda text: b"<13>%s." % text.encode())


def deframed(data, cuts=(), framing="auto"):
    deframer, lines, ends = Deframer(framing), b"", sorted({*cuts, 0, len(data)})
    for start, end in pairwise(ends):
        if not deframer.is_lost:
            lines += deframer.feed(data[start:end])
    return lines + deframer.finish(), deframer.is_lost


@SEEDED
@given(st.lists(st.tuples(MESSAGES, st.sampled_from([None, b"\n", b"\0"])), min_size=1), CUTS)
def test_mixed_framings_give_one_line_a_message_however_they_are_cut(frames, cuts):
    messages = [message.replace(b"\n", b"") if trailer else message for message, trailer in frames]
    data = b"".join(
        message + trailer if trailer else b"%d %s" % (len(message), message)
        for message, (_, trailer) in zip(messages, frames, strict=True)
    )
    assert deframed(data, cuts) == (b"".join(one.replace(b"\n", b"#012") + b"\n" for one in messages), False)


@SEEDED
@given(st.lists(st.sampled_from([b"<13>", b"5 ", b"12", b" ", b"<", b"\n", b"\0", b"\xff"])), CUTS)
def test_cuts_make_no_difference_to_arbitrary_bytes(pieces, cuts):
    assert deframed(b"".join(pieces), cuts) == deframed(b"".join(pieces))


@pytest.mark.parametrize("data", [b"1772438400.1\tC1\n", b"12 apples,3\n7 <13>a\n", b"42"])
def test_lines_that_begin_with_digits_pass_untouched(data):
    assert deframed(data, [1]) == (data, False)


@pytest.mark.parametrize("bad", [b"9999999 <13>b", b"50 <13>cut short", b"garbage\n"])
def test_a_wrong_count_loses_the_connection_but_not_the_frames_before_it(bad):
    assert deframed(b"5 <13>a" + bad) == (b"<13>a\n", True)


def test_a_syslog_datagram_is_one_line_and_any_other_may_be_many():
    assert datagram_lines(b"<13>a\nb\0") == b"<13>a#012b\n"
    assert datagram_lines(b"a\nb") == b"a\nb\n"
