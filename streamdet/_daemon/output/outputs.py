"""The sinks of a run.

stage(outcome) -> the committer commits -> send() -> each sink's queue -> finish()
"""

from __future__ import annotations

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from streamdet._api.alert import Alert
from streamdet._api.errors import UsageError
from streamdet._daemon.commit.committer import Committer, StateCommitter
from streamdet._daemon.commit.outbox import Outbox
from streamdet._daemon.config.schema import Config
from streamdet._daemon.config.secrets import Secrets
from streamdet._daemon.hangs.watchdog import Hung
from streamdet._daemon.output.destinations import Destination, destinations
from streamdet._daemon.output.offence_feed import OffenceFeed
from streamdet._daemon.output.pardons import PardonReloader
from streamdet._daemon.output.sink_queue import QueuedAlert, SinkQueue, describe
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.process import Failure
from streamdet._state.outbox import pack
from streamdet._text.amounts import counted

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

log = logging.getLogger("streamdet")

_LAST_CHANCE_S = 1.0  # with the three seconds for scoring, a stop takes under five
_MAX_REPEATED_INCIDENTS = 1000


class Outputs:
    def __init__(
        self,
        config: Config,
        registry: Registry,
        committer: Committer | None = None,
        *,
        keep_local: bool = True,
    ) -> None:
        """Without `keep_local` it is a replay, and what stdout or a file has not taken is not kept."""
        self._secrets = Secrets()
        self._destinations = destinations(config, registry, self._secrets)
        self._outbox: Outbox | None = None
        if isinstance(committer, StateCommitter):
            self._outbox = Outbox(committer.database, self._destinations)
            committer.parts.append(self._outbox)
        self.takes_offences = any(one.sink.takes_offences for one in self._destinations)
        database = committer.database if isinstance(committer, StateCommitter) else None
        self._offences = OffenceFeed(PardonReloader((*config.home_net, *config.trusted_proxy), database))
        self._keep_local = keep_local
        self.last_number = self._outbox.last_number if self._outbox else 0
        self._unsettled: OrderedDict[int, None] = OrderedDict()
        """The numbers of the alerts that are staged or queued, lowest first."""
        self._settling = threading.Lock()
        is_live, is_alone = keep_local and not config.once, len(self._destinations) == 1
        self.queues = [
            SinkQueue(one, self._secrets.redact, self._settler(one), is_live=is_live, is_alone=is_alone)
            for one in self._destinations
        ]
        self._staged: dict[SinkQueue, list[QueuedAlert]] = {}
        self._open_incidents: OrderedDict[tuple[SinkQueue, str], tuple[Alert, float]] = OrderedDict()
        self._has_finished = False
        self.sent = 0

    def __enter__(self) -> Outputs:
        with ExitStack() as opened:
            for handler in logging.root.handlers:
                handler.addFilter(self._secrets)
                opened.callback(handler.removeFilter, self._secrets)
            left_over = {
                queue: outbox.left_over(queue.destination)
                for queue in self.queues
                if (outbox := self._outbox_for(queue.destination))
            }
            numbers = sorted(queued.number for alerts in left_over.values() for queued in alerts)
            self._unsettled = OrderedDict.fromkeys(numbers)
            self._pass_on_pardons()
            for queue in self.queues:
                open_sink(queue.destination, self._secrets)
                queue.start(left_over.get(queue, ()))
                opened.callback(queue.stop)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._opened:
            if not self._has_finished:
                # A reader that has had enough is no reason to cheat the other sinks.
                self.finish(in_a_hurry=kind is not BrokenPipeError)

    def stage(self, outcome: Outcome | None) -> None:
        """Call before the committer records the outcome, so that one transaction holds both."""
        if outcome:
            self._stage(outcome.alerts)
            self._repeat(outcome.counts)
            self.stage_offences(outcome)

    def stage_offences(self, outcome: Outcome | None) -> None:
        """The part of `stage` that `scan` wants too, though it lists its incidents only at the end."""
        for offence in self._offences.news(outcome.offences) if outcome and self.takes_offences else ():
            for queue in self.queues:
                if queue.destination.wants_offence(offence):
                    self._stage_for(queue, offence, pack(offence))

    def send(self, alerts: Iterable[Alert] = ()) -> None:
        """Queue what was staged, and these alerts."""
        self._stage(alerts)
        if self._staged and self._outbox:
            self._outbox.save(now=True)
        staged, self._staged = self._staged, {}
        for queue, waiting in staged.items():
            queue.put(waiting)

    def check(self) -> None:
        """Call several times a second."""
        if self._outbox:
            self._outbox.save()
        self._pass_on_pardons()
        for queue in self.queues:
            if queue.reader_left:
                raise BrokenPipeError
            queue.warn_if_hung()
            with suppress(Hung):
                queue.destination.sink.check()

    def has_settled(self, number: int) -> bool:
        """Whether every alert up to this number has been delivered, or given up for good."""
        with self._settling:
            return next(iter(self._unsettled), number + 1) > number

    def reopen(self) -> None:
        """Have each sink reopen its files before its next alert. Safe in a signal handler."""
        for queue in self.queues:
            queue.reopen()

    def finish(self, *, in_a_hurry: bool = False) -> None:
        """Deliver all that waits, or raise `Failure`. In a hurry, it takes a second and only warns."""
        began = time.monotonic()
        for queue in self.queues:
            queue.hurry()
        for queue in self.queues:
            queue.drain(began, began + _LAST_CHANCE_S if in_a_hurry else float("inf"))
        self._has_finished = True
        is_saved = self._outbox is not None and self._outbox.save(now=True)
        listening = [queue for queue in self.queues if not queue.reader_left]
        shortfalls = [text for queue in listening if (text := self._shortfall(queue, is_saved))]
        if shortfalls and not in_a_hurry:
            raise Failure("; ".join(shortfalls) + ".")
        for text in shortfalls:
            log.warning("%s", text)

    def _pass_on_pardons(self) -> None:
        for queue in self.queues:
            if queue.destination.sink.takes_offences:
                queue.upkeep.is_excused = self._offences.pardons.latest()

    def _outbox_for(self, destination: Destination) -> Outbox | None:
        return self._outbox if self._keep_local or not destination.sink.local else None

    def _settler(self, destination: Destination) -> Callable[[int], None]:
        def settle(number: int) -> None:
            if outbox := self._outbox_for(destination):
                outbox.settle(number)
            with self._settling:
                self._unsettled.pop(number, None)

        return settle

    def _stage(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self.sent += 1
            packed = pack(alert)
            for queue in self.queues:
                if queue.destination.wants(alert):
                    self._stage_for(queue, alert, packed)

    def _stage_for(self, queue: SinkQueue, alert: Alert, packed: str) -> None:
        self.last_number += 1
        queued = QueuedAlert(self.last_number, alert, len(packed))
        with self._settling:
            self._unsettled[queued.number] = None
        self._staged.setdefault(queue, []).append(queued)
        if outbox := self._outbox_for(queue.destination):
            outbox.add(queue.destination, queued.number, packed)
        if repeat_s := queue.destination.sink.repeat_s:
            self._open_incidents[queue, alert.incident] = alert, time.monotonic() + repeat_s
            self._open_incidents.move_to_end((queue, alert.incident))
            if len(self._open_incidents) > _MAX_REPEATED_INCIDENTS:
                self._open_incidents.popitem(last=False)

    def _repeat(self, counts: Mapping[str, int]) -> None:
        for queue, incident in product(self.queues, counts):
            alert, due = self._open_incidents.get((queue, incident), (None, 0.0))
            if alert and time.monotonic() >= due and not queue.waiting:
                alert = replace(alert, count=counts[incident])
                self._stage_for(queue, alert, pack(alert))

    def _shortfall(self, queue: SinkQueue, is_saved: bool) -> str:
        left, counts = queue.waiting, queue.counts
        fate = (
            "kept for the next run" if is_saved and self._outbox_for(queue.destination) else "not delivered"
        )
        numbers = {fate: left, "refused": counts["refused"], "dropped from a full queue": counts["dropped"]}
        told = ", ".join(f"{counted(number, 'alert')} {what}" for what, number in numbers.items() if number)
        if queue.upkeep.problem and not told:
            return f"sink {queue.destination.label}: {queue.upkeep.problem}"
        return told and f"sink {queue.destination.label}: {told} ({queue.problem or 'it is still busy'})"


def open_sink(destination: Destination, secrets: Secrets) -> None:
    try:
        destination.sink.open()
    except UsageError as error:
        raise UsageError(secrets.redact(str(error))) from None
    except Exception as error:
        raise UsageError(
            secrets.redact(f"cannot open sink {destination.label}: {describe(error)}.")
        ) from None
