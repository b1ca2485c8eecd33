"""Joins small pieces that follow each other. The engine takes milliseconds for a piece, however small."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace

from streamdet._api.format import Batch
from streamdet._daemon.input.batches import joined_by_kind
from streamdet._daemon.input.piece import Piece

_ENOUGH_RECORDS = 1024  # by then a piece's own cost is small beside that of its records


def gathered(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same records and updates, in the same order."""
    run = _Run()
    try:
        for piece in pieces:
            if not run.takes(piece):
                yield from run.take()
            run.add(piece)
            if run.records >= _ENOUGH_RECORDS:
                yield from run.take()
    except Exception:
        yield from run.take()  # what came before a bad stream is still scored
        raise
    yield from run.take()


class _Run:
    def __init__(self) -> None:
        self.records = 0
        self._pieces: list[Piece] = []
        self._mode = False, False
        self._shapes: dict[str, object] = {}

    def takes(self, piece: Piece) -> bool:
        """Not if joining would change a column, or copy a piece that is large enough as it is."""
        if not piece.batches or not self.records:
            return True
        is_alike = all(self._shapes.get(kind, shape) == shape for kind, shape in _shapes(piece).items())
        return is_alike and self._mode == (piece.history, piece.backlog) and _size(piece) < _ENOUGH_RECORDS

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        if piece.batches:
            self.records += _size(piece)
            self._mode, self._shapes = (piece.history, piece.backlog), self._shapes | _shapes(piece)

    def take(self) -> list[Piece]:
        pieces, self._pieces, self._shapes, self.records = self._pieces, [], {}, 0
        if sum(bool(piece.batches) for piece in pieces) < 2:
            return pieces
        updates = tuple(update for piece in pieces for update in piece.updates)
        return [Piece(_joined([piece for piece in pieces if piece.batches]), *self._mode, updates=updates)]


def _joined(pieces: list[Piece]) -> list[Batch]:
    """The lines of each piece are numbered on from the last of the piece before."""
    batches, starts = [], [0]
    for piece in pieces:
        batches += [replace(batch, lines=batch.lines + starts[-1]) for batch in piece.batches]
        starts.append(starts[-1] + max(int(batch.lines[-1]) for batch in piece.batches))
    namers = [piece.batches[0].stream_of for piece in pieces]

    def stream_of(line: int) -> str:
        number = bisect_left(starts, line) - 1
        return namer(line - starts[number]) if (namer := namers[number]) else ""

    return [replace(batch, stream_of=stream_of) for batch in joined_by_kind(batches)]


def _size(piece: Piece) -> int:
    return sum(map(len, piece.batches))


def _shapes(piece: Piece) -> dict[str, object]:
    return {
        batch.kind: (batch.sources, batch.fields.schema, None if batch.table is None else batch.table.schema)
        for batch in piece.batches
    }
