"""The part of a commit that says how the run is going: what `status` and the report's timeline show."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any

from streamdet._daemon.commit.feedback import FeedbackReloader
from streamdet._daemon.commit.lines import LinesPart
from streamdet._daemon.commit.steps import minutes_of
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.piece import Piece
from streamdet._engine.engine import MAX_KINDS, Engine, Outcome
from streamdet._state import traffic
from streamdet._state.activity import Step, regroup
from streamdet._state.database import Database

_MAX_UNWRITTEN_MINUTES = 400_000
_NOTHING_READ = "None of its lines could be read. `streamdet inspect` on the file, or a sample, says why."


class RunStatusPart:
    def __init__(
        self,
        run: int,
        command: str,
        sources: Sequence[str],
        engine: Engine,
        lines: LinesPart,
        feedback: FeedbackReloader,
        intake: Intake,
    ) -> None:
        self._run, self._intake = run, intake
        self._engine, self._lines, self._feedback = engine, lines, feedback
        self._about = {"command": command, "sources": sources, "pid": os.getpid(), "started_at": time.time()}
        self._latest: dict[str, float | None] = dict.fromkeys(("event_time", "read_at", "progress"))
        self._minutes: list[Step] = []
        self._is_resumed = command == "watch"

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        if len(self._minutes) > _MAX_UNWRITTEN_MINUTES:
            self._minutes = regroup(self._minutes, traffic.MINUTE_S)[-_MAX_UNWRITTEN_MINUTES // 2 :]
        self._latest |= {"read_at": time.time(), "progress": piece.progress if piece.backlog else None}
        for scored_batch in sorted(outcome.scored, key=lambda one: one.batch.lines[-1]):
            minutes, last = minutes_of(scored_batch)
            self._minutes += minutes
            if last is not None:
                self._latest["event_time"] = last

    def write(self, database: Database) -> None:
        traffic.add_minutes(database, self._run, self._minutes)
        engine = self._engine.status()
        if self._is_resumed:  # the engine takes up a saved kind only when its next record comes
            engine["kinds"] = dict(
                list((database.fact("kinds", {}) | engine["kinds"]).items())[-2 * MAX_KINDS :]
            )
            database.set_fact("kinds", engine["kinds"])
        state: dict[str, Any] = {
            "engine": engine,
            "in_use": self._feedback.in_use(),
            "unread_bytes": self._intake.unread_bytes(),
        }
        state["streams"] = self._streams()
        lines = {"rejected_by_reason": dict(self._lines.rejected), "written_at": time.time()}
        database.set_fact("latest_run", self._about | self._latest | state | lines)

    def _streams(self) -> list[dict[str, Any]]:
        problems = self._intake.streams.not_understood.copy()
        streams = {name: {"good": 0, "rejected": 0} for name in problems} | self._lines.streams
        for name, lines in streams.items():
            if lines["rejected"] and not lines["good"]:
                problems.setdefault(name, _NOTHING_READ)
        return [
            {"name": name, **lines, "understood": name not in problems, "problem": problems.get(name)}
            for name, lines in sorted(streams.items())
        ]

    def committed(self) -> None:
        self._minutes = []
