"""The part of a commit that counts lines and losses: those that the engine has passed, and each once."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from streamdet._daemon.input.piece import Piece, StreamKey, StreamUpdate
from streamdet._state import traffic
from streamdet._state.database import Database

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

_Lines = tuple[int, ...]
_NO_LINES = 0, 0, 0
_MAX_STREAMS = 100


class LinesPart:
    def __init__(self) -> None:
        self.rejected: Counter[str] = Counter()
        """By reason, in this run."""
        self.streams: dict[str, dict[str, int]] = {}
        """The good and rejected lines, in this run, of the streams that were read last."""
        self._added: dict[str, _Lines] = {}
        self._replayed: dict[str, _Lines] = {}
        self._replaying: dict[StreamKey | None, dict[str, _Lines]] = {}
        self._losses: Counter[str] = Counter()

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        for update in piece.updates:
            self.rejected.update(update.rejected)
            self._losses.update(update.losses)
            self._count_by_stream(update)
            if update.is_replay:
                so_far = _add(self._replaying.setdefault(update.stream, {}), update)
                most = self._replayed.get(update.reading, _NO_LINES)
                self._replayed[update.reading] = tuple(map(max, most, so_far))
                if update.ends:
                    del self._replaying[update.stream]
            elif update.good or update.skipped or update.rejected:
                _add(self._added, update)

    def _count_by_stream(self, update: StreamUpdate) -> None:
        if update.stream and (update.good or update.rejected):
            name = update.stream[1]
            lines = self.streams[name] = self.streams.pop(name, {"good": 0, "rejected": 0})
            lines["good"] += update.good
            lines["rejected"] += sum(update.rejected.values())
            if len(self.streams) > _MAX_STREAMS:
                del self.streams[next(iter(self.streams))]

    def write(self, database: Database) -> None:
        for reading, lines in self._added.items():
            traffic.add_lines(database, reading, *lines)
        for reading, lines in self._replayed.items():
            traffic.count_lines(database, reading, *lines)
        if self._losses:
            database.set_fact("losses", self._losses + Counter(database.fact("losses", {})))

    def committed(self) -> None:
        self._added, self._replayed, self._losses = {}, {}, Counter()


def _add(totals: dict[str, _Lines], update: StreamUpdate) -> _Lines:
    good, skipped, rejected = totals.get(update.reading, _NO_LINES)
    lines = good + update.good, skipped + update.skipped, rejected + sum(update.rejected.values())
    totals[update.reading] = lines
    return lines
