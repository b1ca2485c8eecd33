"""Samples the health of `watch` in its scoring loop, for the status line, the metrics and systemd."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from streamdet._api.alert import SEVERITIES
from streamdet._daemon.hangs.watchdog import Hang, watchdog
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.monitoring.health import Health, SinkHealth
from streamdet._daemon.monitoring.systemd import ServiceManager
from streamdet._daemon.output.outputs import Outputs
from streamdet._daemon.session import Session
from streamdet._state import hangs

if TYPE_CHECKING:
    from streamdet._engine.engine import Engine, Outcome

_SAMPLE_EVERY_S = 0.25
_RATE_SAMPLES = 20


class Monitor:
    def __init__(self, session: Session, intake: Intake, outputs: Outputs) -> None:
        self._session, self._intake, self._outputs = session, intake, outputs
        self._service = ServiceManager()
        self._health = Health()
        self._alerts: dict[str, int] = dict.fromkeys(SEVERITIES, 0)
        self._latest: dict[str, Any] = {}
        self._samples: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
        # The other end of a pipe may print to the same terminal, in the middle of the line.
        self._shows_line = intake.follows and not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
        self._is_stopping = False
        self._opened = ExitStack()
        self._stored_hangs: list[str] | None = None

    def __enter__(self) -> Monitor:
        if address := self._session.config.metrics:
            from streamdet._daemon.monitoring.metrics_server import serving

            self._opened.enter_context(serving(address, self._health_now, self._session.refits))
        self._store_hangs()
        self._opened.callback(self._store_hangs)
        self._opened.callback(setattr, watchdog, "on_tick", watchdog.on_tick)
        watchdog.on_tick = self._store_hangs
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping()
        self._opened.close()

    def beat(self, engine: Engine, piece: Piece, outcome: Outcome | None) -> None:
        """Call after each piece, empty or not. The first call says that the daemon is ready."""
        if outcome:
            self._note(piece, outcome)
        was_ready = self._health.is_ready
        if self._is_stopping or (was_ready and self._health.age_s < _SAMPLE_EVERY_S):
            return
        self._health = self._sample(engine, piece)
        if not was_ready:
            self._service.tell("READY=1")
        health = self._health_now()
        self._service.beat(line := health.line(), is_alive=health.condition() == "ok")
        if self._shows_line:
            self._session.console.rest_on(line)

    def stopping(self) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            self._service.tell("STOPPING=1")
            self._session.console.rest_on("")

    def _health_now(self) -> Health:
        """Hangs are not sampled with the rest, as the loop that samples may be what hangs."""
        of_sinks = [Hang(text) for queue in self._outputs.queues if (text := queue.hang)]
        return replace(self._health, hangs=(*watchdog.hangs, *of_sinks))

    def _store_hangs(self) -> None:
        texts = [hang.text for hang in self._health_now().hangs]
        if (directory := self._session.config.state) and texts != self._stored_hangs:
            with suppress(OSError):  # it is tried again at the next tick
                hangs.write(directory, texts)
                self._stored_hangs = texts

    def _note(self, piece: Piece, outcome: Outcome) -> None:
        for alert in outcome.alerts:
            self._alerts[alert.severity] += 1
        now = self._latest["last_record_at"] = time.time()
        columns = [batch.fields["time"] for batch in piece.batches if "time" in batch.fields.columns]
        if newest := [moment for column in columns if isinstance(moment := column.max(), float)]:
            self._latest["lag_s"] = max(0.0, now - max(newest))

    def _sample(self, engine: Engine, piece: Piece) -> Health:
        line_counts, now = self._intake.line_counts, time.monotonic()
        self._samples.append((now, line_counts.good))
        then, good_then = self._samples[0]
        sinks = {
            one.destination.label: SinkHealth(one.waiting, one.is_failing, one.failures, dict(one.counts))
            for one in self._outputs.queues
        }
        return Health(
            is_ready=True,
            good=line_counts.good,
            skipped=line_counts.skipped,
            rejected=dict(line_counts.reasons),
            losses=dict(line_counts.losses),
            per_second=(line_counts.good - good_then) / max(now - then, _SAMPLE_EVERY_S),
            backlog_read=(piece.progress or self._health.backlog_read) if piece.backlog else 1.0,
            unread_bytes=self._intake.unread_bytes(),
            engine=engine.status(),
            alerts=dict(self._alerts),
            sinks=sinks,
            **self._latest,
        )
