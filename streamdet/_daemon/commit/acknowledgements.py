"""Tells sources which positions need never be read again.

    scored -> saved, if there is a state directory -> every alert so far has left its queue -> acknowledged

Positions are acknowledged in order, so one alert that waits holds back all that come after it.
"""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

from streamdet._daemon.commit.committer import Committer, StateCommitter
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.output.outputs import Outputs
from streamdet._state.database import Database

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

_MAX_STEPS = 1000

_Positions = dict[tuple[str, str, int], Any]


class Acknowledgements:
    """With a state directory, a `Part` of the committer."""

    def __init__(self, intake: Intake, committer: Committer, outputs: Outputs) -> None:
        self._sources, self._outputs = intake.acknowledging, outputs
        self._unsaved: _Positions = {}
        self._steps: deque[tuple[int, _Positions]] = deque()
        """Saved positions, each with the number of the last alert that they wait for."""
        self._is_stored = isinstance(committer, StateCommitter)
        if isinstance(committer, StateCommitter):
            committer.parts.append(self)

    def passed(self, piece: Piece) -> None:
        """Call after each piece, empty or not, once its alerts have been staged and recorded."""
        if not self._is_stored:
            self.note(piece, None)
            self.committed()
        self.release()

    def release(self) -> None:
        finished: _Positions = {}
        while self._steps and self._outputs.has_settled(self._steps[0][0]):
            finished |= self._steps.popleft()[1]
        for source in self._sources:
            if positions := [position for key, position in finished.items() if key[0] == source.name]:
                source.acknowledge(positions)

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        for update in piece.updates:
            mark = update.bookmark
            if mark and mark.position is not None and any(one.name == mark.source for one in self._sources):
                self._unsaved[mark.source, mark.stream, mark.serial] = mark.position

    def write(self, database: Database) -> None:
        """The positions themselves are written with the checkpoint."""

    def committed(self) -> None:
        if positions := self._unsaved:
            number = self._outputs.last_number
            if self._steps and (self._steps[-1][0] == number or len(self._steps) >= _MAX_STEPS):
                positions = self._steps.pop()[1] | positions
            self._steps.append((number, positions))
            self._unsaved = {}
