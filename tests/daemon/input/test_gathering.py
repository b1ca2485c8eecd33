import pytest

from streamdet._daemon.input.gathering import gathered
from streamdet._daemon.input.piece import Piece, StreamUpdate
from support.decoding import decoder


def piece(text, **more):
    reader = decoder("csv")
    batches = reader.feed(text.encode()).batches + reader.finish().batches
    return Piece(batches, updates=(StreamUpdate(reading=text),), **more)


def records(pieces):
    """In the order in which the engine takes them."""
    by_line = (
        {line: one.record(at) for one in p.batches for at, line in enumerate(one.lines)} for p in pieces
    )
    return [one[line] for one in by_line for line in sorted(one)]


def test_small_pieces_become_one_with_the_same_records_and_updates_in_order():
    pieces = [piece(f"{names}\n{n},1\n{n},2\n") for n in range(20) for names in ("a,b", "c,d")]
    pieces.insert(3, Piece([], updates=(StreamUpdate(ends=True),)))
    (whole,) = gathered(pieces)
    assert records([whole]) == records(pieces)
    assert whole.updates == tuple(one.updates[0] for one in pieces)


@pytest.mark.parametrize(("text", "history"), [("a,b\n3,4\n", True), ("a,b\nword,4\n", False)])
def test_history_and_columns_of_another_type_stay_apart(text, history):
    pieces = [piece("a,b\n1,2\n"), piece(text, history=history)]
    assert [one.updates for one in gathered(pieces)] == [one.updates for one in pieces]


def test_what_came_before_a_failure_is_still_given():
    def failing():
        yield piece("a,b\n1,2\n")
        raise ValueError("a bad stream")

    pieces = gathered(failing())
    assert records([next(pieces)]) == [{"a": 1, "b": 2}]
    with pytest.raises(ValueError, match="a bad stream"):
        next(pieces)
