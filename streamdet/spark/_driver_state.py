"""The driver's side of the state directory: incidents, counts and status go in, verdicts and mutes come out.

The engines and the position in the input are in Spark's checkpoint.
"""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from streamdet._daemon.commit.committer import Committer, StateCommitter
from streamdet._daemon.commit.incidents import IncidentsPart
from streamdet._daemon.input.piece import Piece
from streamdet._engine.sharding import Decision, Outcome
from streamdet._state import mutes, traffic, verdicts
from streamdet._state.database import Database
from streamdet._text.amounts import counted
from streamdet.spark._job import Job
from streamdet.spark._progress import Progress

log = logging.getLogger("streamdet")

_FACT = "spark"
_HEARTBEAT_S = 10.0


@dataclass
class _Kept:
    """What one run leaves for the next."""

    quiet_before: float = field(default_factory=time.time)
    run: int = 0
    stamp: str | None = None
    batch: str | None = None
    """The latest micro-batch that was stored."""
    shards: dict[str, dict[str, Any]] = field(default_factory=dict)
    alarm: dict[str, Any] = field(default_factory=dict)


class DriverState:
    """A `Part` of the committer."""

    def __init__(self, committer: Committer, job: Job, source: str, *, from_start: bool) -> None:
        self._committer, self._job = committer, job
        self._database = committer.database if isinstance(committer, StateCommitter) else None
        self._kept = _Kept(**self._database.fact(_FACT, {})) if self._database else _Kept()
        self._stamp = job.stamp(self._kept.stamp)
        if from_start:
            self._kept.quiet_before = 0.0
        self._about = {"command": "watch", "sources": [source], "pid": os.getpid(), "started_at": time.time()}
        self._total, self._unwritten = Progress(), Progress()
        self._revision, self._beat_at = 0, 0.0
        if self._database and not self._kept.run:
            with self._database.transaction():
                self._kept.run = self._database.advance("run")
        self._incidents = IncidentsPart(self._kept.run)
        if isinstance(committer, StateCommitter):
            committer.parts += [self._incidents, self]
            committer.commit()

    @property
    def has_records(self) -> bool:
        return bool(self._kept.shards)

    @property
    def is_learning(self) -> bool:
        """Whether files that were there before the first start are still to be read."""
        return bool(self._kept.quiet_before)

    def end_learning(self) -> None:
        """From now on every file can alert, even one that is moved in with an old date."""
        self._kept.quiet_before = 0.0
        self._committer.commit()

    def begin_query(self) -> Job:
        """The job, with the verdicts and mutes as they are now. This fixes the shard count."""
        self._kept.stamp = self._stamp
        self._committer.commit()
        self._job = replace(self._job, quiet_before=self._kept.quiet_before)
        if database := self._database:
            self._revision = verdicts.revision(database)
            given, active = verdicts.every(database), mutes.active(database, time.time())
            self._job = replace(self._job, verdicts=given, mutes=active)
            if given or active:
                log.info("heeding %s and %s", counted(len(given), "verdict"), counted(len(active), "mute"))
        return self._job

    def feedback_has_changed(self) -> bool:
        return self._database is not None and (
            verdicts.revision(self._database) != self._revision
            or mutes.active(self._database, time.time()) != self._job.mutes
        )

    def store_batch(self, batch: str, outcomes: Sequence[Decision], progress: Progress) -> None:
        """Store a micro-batch. The records of one that Spark repeats are not counted again."""
        is_repeat, self._kept.batch = batch == self._kept.batch, batch
        if self._database:
            for outcome in outcomes:
                self._incidents.note(Piece([]), outcome.without_records() if is_repeat else outcome)
        if not is_repeat:
            for warning in progress.warnings:
                log.warning("%s", warning)
            self._total.add(replace(progress, minutes=[]))
            self._unwritten = progress
            self._kept.shards |= {str(shard): status for shard, status in progress.shards.items()}
            self._kept.alarm |= progress.alarm
            self._about["read_at"] = time.time()
        self._committer.commit()

    def heartbeat(self) -> None:
        """Lets `status` tell an idle job from a stuck one."""
        if time.monotonic() >= self._beat_at:
            self._beat_at = time.monotonic() + _HEARTBEAT_S
            self._committer.commit()

    def summary(self) -> str:
        rejected = self._total.rejected.total()
        return counted(self._total.good, "record") + (
            f", {counted(rejected, 'line')} rejected" if rejected else ""
        )

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        """Everything comes through `store_batch`."""

    def write(self, database: Database) -> None:
        news = self._unwritten
        traffic.add_lines(database, _FACT, news.good, news.skipped, news.rejected.total())
        traffic.add_minutes(database, self._kept.run, news.minutes)
        database.set_fact(_FACT, asdict(self._kept))
        shards = sorted(self._kept.shards.items(), key=lambda item: int(item[0]))
        kinds = {
            f"{kind}, shard {shard}": lane for shard, one in shards for kind, lane in one["kinds"].items()
        }
        sizes = {shard: one["state_bytes"] for shard, one in shards}
        status = {
            "engine": {"kinds": kinds, "shard_state_bytes": sizes, **self._kept.alarm},
            "event_time": self._total.event_time,
            "rejected_by_reason": dict(self._total.rejected),
            "written_at": time.time(),
        }
        database.set_fact("latest_run", self._about | status)

    def committed(self) -> None:
        self._unwritten = Progress()
