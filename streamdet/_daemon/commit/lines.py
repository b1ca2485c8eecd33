"""The part of a commit that counts lines and losses: those that the engine has passed, and each once."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from streamdet._daemon.input.piece import Piece, Receipt
from streamdet._state import traffic
from streamdet._state.database import Database

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

_Lines = tuple[int, ...]
_NO_LINES = 0, 0, 0


class LinesPart:
    def __init__(self) -> None:
        self.rejected: Counter[str] = Counter()
        """By reason, in this run."""
        self._added: dict[str, _Lines] = {}
        self._replayed: dict[str, _Lines] = {}
        self._replaying: dict[str, _Lines] = {}
        self._losses: Counter[str] = Counter()

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        for receipt in piece.receipts:
            self.rejected.update(receipt.rejected)
            self._losses.update(receipt.losses)
            if receipt.is_replay:
                so_far = _add(self._replaying, receipt)
                most = self._replayed.get(receipt.reading, _NO_LINES)
                self._replayed[receipt.reading] = tuple(map(max, most, so_far))
                if receipt.ends:
                    self._replaying.clear()
            elif receipt.good or receipt.skipped or receipt.rejected:
                _add(self._added, receipt)

    def write(self, database: Database) -> None:
        for reading, lines in self._added.items():
            traffic.add_lines(database, reading, *lines)
        for reading, lines in self._replayed.items():
            traffic.count_lines(database, reading, *lines)
        if self._losses:
            database.set_fact("losses", self._losses + Counter(database.fact("losses", {})))

    def committed(self) -> None:
        self._added, self._replayed, self._losses = {}, {}, Counter()


def _add(totals: dict[str, _Lines], receipt: Receipt) -> _Lines:
    good, skipped, rejected = totals.get(receipt.reading, _NO_LINES)
    lines = good + receipt.good, skipped + receipt.skipped, rejected + sum(receipt.rejected.values())
    totals[receipt.reading] = lines
    return lines
