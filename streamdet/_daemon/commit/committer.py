"""A run's link to its state directory, and its one commit point.

    score a piece of input -> note it -> commit, if due or if it raised alerts -> send the alerts

So an alert that anyone has seen is already stored. Between commits everything waits in memory, which keeps
the write lock free for `feedback` and `mute`. Whatever must agree after a crash is a `Part`: all parts are
written in one transaction, between two pieces. While the disk takes nothing, scoring and alerts go on,
and the directory stays as it was at the last commit.

When a live stream is busy, a whole commit for each alert would let a queue build. The alert is then stored
alone, with its incident, and all else waits for the next commit that is due. The bulk of that one is written
early, on other threads, so that scoring stops only for what has changed meanwhile.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.process import Failure
from streamdet._state import checkpoints, retention
from streamdet._state.database import Database, own

if TYPE_CHECKING:
    from streamdet._engine.engine import Engine, Outcome

log = logging.getLogger("streamdet")

_COMMIT_EVERY_S = 1.0
_LONGEST_WAIT_S = 10.0
# Commits take at most about a tenth of the time. A live stream spends more, on shorter ones, as alerts wait.
_WAIT_PER_COMMIT, _LIVE_WAIT_PER_COMMIT = 10, 6
_BUSY_RECORDS = 2000  # since the last commit; with fewer, a whole one is quick
_BULKY_RECORDS = 20_000  # with fewer, a whole commit holds up scoring for under a tenth of a second
_REMINDER_S = 60.0
_HEARTBEAT_S = 10.0
_PRUNE_EVERY_S = 60.0


class Part(Protocol):
    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        """Remember, in memory, what a piece changed."""

    def write(self, database: Database) -> None:
        """Write what was noted, and keep it: the transaction may yet fail."""

    def committed(self) -> None:
        """What was written is safe, and can be forgotten."""


@runtime_checkable
class AlertPart(Protocol):
    """A `Part` that holds something of an alert, and can store that ahead of the rest."""

    def write_alerts(self, database: Database) -> None: ...

    def alerts_committed(self) -> None: ...


@runtime_checkable
class BulkyPart(Protocol):
    """A `Part` that can do most of its work for the next commit on another thread."""

    def write_early(self, database: Database) -> Future[None]:
        """At most once between two commits. What it stores must not count until `write`."""


class Committer:
    """For a run without `--state`: it keeps nothing. `StateCommitter` is for a run with one."""

    def __init__(self, command: str = "") -> None:
        # `scan` is a replay: it starts from nothing, and leaves the checkpoint of `watch` alone.
        self._resumes = command == "watch"

    def prepare(self, intake: Intake) -> Intake:
        """Call before the intake is entered."""
        if self._resumes:
            intake.keep_positions_in_memory()
        return intake

    def attach(self, engine: Engine) -> None:
        """Call before the first piece."""

    def record(self, piece: Piece, outcome: Outcome | None) -> None:
        """Call after each piece, empty or not, and before its alerts are sent."""

    def commit(self) -> None:
        """Store all that has been recorded, or raise `Failure`. Call it only between two pieces."""


class StateCommitter(Committer):
    def __init__(self, database: Database, config: Config, command: str, sources: Sequence[str]) -> None:
        super().__init__(command)
        self.database = database
        self.parts: list[Part] = []
        self._config, self._command, self._sources = config, command, sources
        self._committed_at = self._pruned_at = -float("inf")
        self._has_news = self._has_checkpoint = self._is_live = False
        self._unsaved_records = 0
        self._early: list[Future[None]] = []
        self._began_at = 0.0
        self._wait_s = _COMMIT_EVERY_S
        self._remind_at: float | None = None
        """Set while commits are failing."""

    def prepare(self, intake: Intake) -> Intake:
        self._intake = intake
        intake.give_updates(checkpoints.bookmarks(self.database) if self._resumes else None)
        return intake

    def attach(self, engine: Engine) -> None:
        # These import the engine, which must not delay a complaint about the directory or the input.
        from streamdet._daemon.commit.checkpoint import CheckpointPart
        from streamdet._daemon.commit.feedback import FeedbackReloader
        from streamdet._daemon.commit.hosts import HostsPart
        from streamdet._daemon.commit.incidents import FOLLOWED, IncidentsPart
        from streamdet._daemon.commit.lines import LinesPart
        from streamdet._daemon.commit.run_status import RunStatusPart

        run = self._run_number()
        if self._resumes:
            self.parts.append(CheckpointPart(self.database, engine))
        self._feedback, lines = FeedbackReloader(self.database, engine), LinesPart()
        self.parts += [
            IncidentsPart(run, self.database.fact(FOLLOWED, []) if self._resumes else None),
            HostsPart(run, self._config),
            lines,
            RunStatusPart(run, self._command, self._sources, engine, lines, self._feedback, self._intake),
        ]
        self._try_to_commit()
        self._committed_at = -float("inf")  # where the sources start must be stored as soon as it is known

    def record(self, piece: Piece, outcome: Outcome | None) -> None:
        for part in self.parts:
            part.note(piece, outcome)
        self._has_news |= outcome is not None or bool(piece.updates)
        with suppress(OSError):  # the next commit reports it
            self._has_news |= self._feedback.refresh_if_due()
        is_urgent = outcome and outcome.alerts and self._remind_at is None
        wait_s = self._wait_s if self._has_news else _HEARTBEAT_S
        self._unsaved_records += sum(map(len, piece.batches))
        self._is_live = self._intake.follows and not piece.backlog
        is_busy = self._is_live and self._has_checkpoint and self._unsaved_records >= _BUSY_RECORDS
        is_due = time.monotonic() - self._committed_at >= wait_s
        if is_due and is_busy and self._unsaved_records >= _BULKY_RECORDS:
            if not self._early:
                self._start_early_writes()
            is_due = not self._is_writing_early()
        if is_due or (is_urgent and not (is_busy and self._commit_alerts())):
            self._try_to_commit()

    def commit(self) -> None:
        try:
            self._write(prune=True)
        except OSError as error:
            raise Failure(
                f"cannot write to {self.database.directory}: {error.strerror}. "
                "It is intact, as of the last time that it could be written."
            ) from error

    def _run_number(self) -> int:
        """All runs of `watch` are one pass over the input, and so share a number."""
        if self._resumes and (run := self.database.fact("watch_run")):
            return int(run)
        with self.database.transaction():
            number = self.database.advance("run")
            if self._resumes:
                self.database.set_fact("watch_run", number)
        return number

    def _try_to_commit(self) -> None:
        began = self._began_at if self._early and self._remind_at is None else time.monotonic()
        try:
            self._write(prune=began - self._pruned_at >= _PRUNE_EVERY_S)
        except OSError as error:
            if self._remind_at is None or began >= self._remind_at:
                self._remind_at = began + _REMINDER_S
                log.warning(
                    "CANNOT SAVE STATE in %s: %s. Scoring and alerts go on, and saving will be tried again; "
                    "a restart now would go back to the last save.",
                    *(self.database.directory, error.strerror),
                )
        else:
            if self._remind_at is not None:
                log.warning("state is being saved in %s again.", self.database.directory)
            self._has_news, self._remind_at = False, None
        self._committed_at = time.monotonic()
        factor = _LIVE_WAIT_PER_COMMIT if self._is_live else _WAIT_PER_COMMIT
        self._wait_s = min(max(_COMMIT_EVERY_S, factor * (self._committed_at - began)), _LONGEST_WAIT_S)

    def _start_early_writes(self) -> None:
        self._began_at = time.monotonic()
        self._early = [part.write_early(self.database) for part in self.parts if isinstance(part, BulkyPart)]

    def _is_writing_early(self) -> bool:
        """Past the longest wait, a disk that is stuck must hold up scoring, or what is unsaved would grow."""
        return (
            not all(job.done() for job in self._early) and time.monotonic() - self._began_at < _LONGEST_WAIT_S
        )

    def _commit_alerts(self) -> bool:
        parts = [part for part in self.parts if isinstance(part, AlertPart)]
        try:
            self.database.require_in_place()
            with self.database.transaction():
                for part in parts:
                    part.write_alerts(self.database)
        except OSError:
            return False
        for part in parts:
            part.alerts_committed()
        return True

    def _write(self, *, prune: bool) -> None:
        wait(self._early)
        self.database.require_in_place()
        with self.database.transaction():
            for part in self.parts:
                part.write(self.database)
            if prune:
                self._pruned_at = time.monotonic()
                retention.prune(
                    self.database,
                    now=time.time(),
                    keep_for_s=self._config.keep_for,
                    keep_incidents=self._config.keep_incidents,
                )
        for part in self.parts:
            part.committed()
        self._has_checkpoint |= self._unsaved_records > 0
        self._unsaved_records, self._early = 0, []


@contextmanager
def open_committer(config: Config, command: str, sources: Sequence[str]) -> Iterator[Committer]:
    if config.state is None:
        yield Committer(command)
        return
    with own(config.state) as database:
        yield StateCommitter(database, config, command, sources)
