"""`streamdet watch`."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from streamdet._daemon.commit.acknowledgements import Acknowledgements
from streamdet._daemon.commit.committer import open_committer
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.piece import Piece, StreamUpdate
from streamdet._daemon.monitoring.monitor import Monitor
from streamdet._daemon.output.outputs import Outputs
from streamdet._daemon.process import on_hangup, shorten_pauses, stopping_gently
from streamdet._daemon.session import Session, sum_up
from streamdet._text.amounts import counted

if TYPE_CHECKING:
    from streamdet._engine.engine import Engine

log = logging.getLogger("streamdet")

_WARM_UP_NEWS_S = 5.0


def watch(session: Session, sources: Sequence[str] = ()) -> None:
    config = session.config
    specs = tuple(sources) or config.source or ("-",)
    has_files = any(spec != "-" and "://" not in spec for spec in specs)
    if config.once and not config.from_start and not config.state and has_files:
        log.warning(
            "without --from-start, what files already hold raises no alerts, and --once reads no more."
        )
    with (
        on_hangup(lambda: None),  # logrotate may send it during start-up
        open_committer(config, "watch", specs) as committer,
        committer.prepare(
            session.intake(specs, follow=not config.once, from_start=config.from_start, merge=True)
        ) as intake,
        Outputs(config, session.registry, committer) as outputs,
        Monitor(session, intake, outputs) as monitor,
        on_hangup(outputs.reopen),
    ):
        engine = session.engine(offences=outputs.takes_offences)
        acknowledgements = Acknowledgements(intake, committer, outputs)
        committer.attach(engine)
        news, has_scored = _News(), False
        with stopping_gently() as stop:
            for piece, outcome in session.outcomes(intake, engine):
                news.warm_up(engine.warm_up(), piece)
                news.history(piece)
                piece = _with_unscored(piece, engine, intake.line_counts)
                outputs.stage(outcome)
                committer.record(piece, outcome)
                outputs.send()
                outputs.check()
                acknowledgements.passed(piece)
                monitor.beat(engine, piece, outcome)
                if not has_scored and outcome and outcome.runs:
                    has_scored = True
                    shorten_pauses()
                if stop.requested:
                    monitor.stopping()
                    intake.stop()
                del piece, outcome  # or they would take memory while the next are made
            # Not reached if the stop cuts a piece short. The last commit then stands, as after a crash.
            committer.commit()
        monitor.stopping()
        try:
            outputs.finish(in_a_hurry=stop.requested)
        finally:
            acknowledgements.release()
        if not stop.requested:
            intake.require_records()
        sum_up(intake, engine, counted(outputs.sent, "alert"))


def _with_unscored(piece: Piece, engine: Engine, line_counts: LineCounts) -> Piece:
    """Counts as a loss the records of any kind that the engine has refused."""
    kinds = engine.warm_up()
    if not (records := sum(len(batch) for batch in piece.batches if batch.kind not in kinds)):
        return piece
    line_counts.add_losses(losses := {"unscored_records": records})
    return replace(piece, updates=(*piece.updates, StreamUpdate(losses=losses)))


class _News:
    """Says how far start-up has got, so that silence is never a mystery."""

    def __init__(self) -> None:
        self._told: dict[str, tuple[int, float]] = {}
        self._known: set[str] = set()
        self._history_records = 0

    def warm_up(self, progress: Mapping[str, tuple[int, int]], piece: Piece) -> None:
        now = time.monotonic()
        for kind, (seen, needed) in progress.items():
            if not needed:
                continue
            told, told_at = self._told.get(kind, (0, now - _WARM_UP_NEWS_S))
            earlier = (
                0
                if kind in self._known
                else seen - sum(len(one) for one in piece.batches if one.kind == kind)
            )
            self._known.add(kind)
            if earlier >= needed:
                log.info("%s records: going on after %d in earlier runs", kind, earlier)
            elif told < needed <= seen:
                log.info("%s records: warm-up is over, and scoring has begun", kind)
            elif told < seen < needed and now - told_at >= _WARM_UP_NEWS_S:
                log.info("%s records: warming up, %d of %d seen", kind, seen, needed)
            else:
                continue
            self._told[kind] = seen, now

    def history(self, piece: Piece) -> None:
        if piece.history:
            self._history_records += sum(map(len, piece.batches))
        elif self._history_records and not piece.backlog:
            log.info(
                "learned from %s; alerting on new lines", counted(self._history_records, "earlier record")
            )
            self._history_records = 0
