"""One sink's queue, and the thread that empties it in order.

Alerts for a slow sink pile up, to a limit in bytes, while the run goes on. Those of a failing sink are cut
to its `queue_size`, oldest first. `_must_wait` has the few cases in which the run waits instead.
"""

from __future__ import annotations

import logging
import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from streamdet._api.alert import Alert
from streamdet._api.sink import DeliveryError
from streamdet._daemon.output.destinations import Destination
from streamdet._daemon.output.upkeep import Upkeep
from streamdet._text.amounts import counted

log = logging.getLogger("streamdet")

_MAX_QUEUE_BYTES = 32 << 20
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 60.0
_LONGEST_RETRY_AFTER_S = 3600.0
_HUNG_S = 30.0
# A sink that takes this share of a full queue in this time is only catching up with a burst.
_BRISK_SHARE, _BRISK_S = 0.05, 1.0
_REMINDER_S = 300.0
_TICK_S = 0.1
_MAX_PROBLEM_CHARS = 300
# These would come again with the same alert, which would then block the queue for good.
_BUGS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class QueuedAlert:
    number: int
    alert: Alert
    size: int


def describe(error: BaseException) -> str:
    if isinstance(error, DeliveryError):
        return str(error)
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"


class SinkQueue:
    def __init__(
        self,
        destination: Destination,
        redact: Callable[[str], str],
        settle: Callable[[int], None],
        *,
        is_live: bool,
        is_alone: bool,
    ) -> None:
        """`settle` is told, on any thread, the number of each alert that needs no more keeping."""
        self._is_live = is_live
        self._sets_the_pace = is_alone and destination.sink.local
        self._is_behind = self._was_hung = False
        self.destination = destination
        self.counts: Counter[str] = Counter(delivered=0, refused=0, dropped=0)
        self.failures = 0
        self.problem = ""
        self.reader_left = False
        self._sink, self._redact, self._settle = destination.sink, redact, settle
        self.upkeep = Upkeep(destination, lambda error: redact(describe(error))[:_MAX_PROBLEM_CHARS])
        self._changed = threading.Condition()
        self._queue: deque[QueuedAlert] = deque()
        self._in_hand: list[QueuedAlert] = []
        self._bytes = self._to_send_singly = 0
        self._sending_since: float | None = None
        self._failing_since: float | None = None
        self._retry_at = self._failed_at = self._asked_until = self._remind_at = 0.0
        self._wait_s = _FIRST_WAIT_S
        self._must_reopen = self._stopping = self._has_dropped = False
        self._thread = threading.Thread(target=self._run, name="sink", daemon=True)

    @property
    def waiting(self) -> int:
        with self._changed:
            return len(self._queue) + len(self._in_hand)

    @property
    def is_failing(self) -> bool:
        return self._failing_since is not None or bool(self.hang or self.upkeep.problem)

    @property
    def hang(self) -> str:
        """Says so, if the sink is long overdue. Only a live run minds a pipe that is not being read."""
        since, limit_s = self._sending_since, _HUNG_S + getattr(self._sink.options, "timeout_s", 0)
        if since is None or time.monotonic() - since <= limit_s or (self._sink.local and not self._is_live):
            return ""
        return f"sink {self.destination.label} has not returned for over {limit_s:g} s"

    def warn_if_hung(self) -> None:
        with self._changed:
            if (hang := self.hang) and not self._was_hung:
                self._was_hung = True
                self.failures += 1
                log.warning("%s; it counts as failing until it does", hang)

    def start(self, left_over: Iterable[QueuedAlert] = ()) -> None:
        self._queue.extend(left_over)
        self._bytes = sum(queued.size for queued in self._queue)
        self._thread.start()

    def put(self, alerts: Iterable[QueuedAlert]) -> None:
        with self._changed:
            for queued in alerts:
                self._make_room()
                self._queue.append(queued)
                self._bytes += queued.size
            self._changed.notify_all()

    def reopen(self) -> None:
        """Only sets a flag, so that a signal handler may call it."""
        self._must_reopen = True

    def hurry(self) -> None:
        """The run is ending: cut short the backoff, though not a wait that the receiver asked for."""
        with self._changed:
            self._wait_s, self._retry_at = _FIRST_WAIT_S, self._asked_until
            self._changed.notify_all()

    def drain(self, began: float, deadline: float = float("inf")) -> None:
        """Waits until the queue is empty, or the sink has failed for as long as its patience."""
        with self._changed:
            while self.waiting and time.monotonic() < deadline and not self._is_hopeless(began):
                self._changed.wait(_TICK_S)
            self.warn_if_hung()
            self.upkeep.ask()
            self._changed.notify_all()
            while self.upkeep.is_asked and time.monotonic() < deadline and not self._is_hung():
                self._changed.wait(_TICK_S)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            is_busy = self._sending_since is not None
            self._changed.notify_all()
        self._thread.join(_TICK_S if is_busy else 1)

    def _make_room(self) -> None:
        if self._is_live and self._is_full() and not (self._is_behind or self._has_failed()):
            self._changed.notify_all()
            enough = self._bytes * (1 - _BRISK_SHARE)
            self._is_behind = not self._changed.wait_for(lambda: self._bytes <= enough, _BRISK_S)
        while self._is_full():
            if self._must_wait():
                self.warn_if_hung()
                self._changed.notify_all()
                self._changed.wait(_TICK_S)
            else:
                self._drop_oldest()

    def _must_wait(self) -> bool:
        """Finished files can wait, and so can a run whose only output is a pipe or a file."""
        return (self._sets_the_pace or not self._is_live) and not self._has_failed()

    def _is_full(self) -> bool:
        is_counted = self._sets_the_pace or self._has_failed()
        return self._bytes >= _MAX_QUEUE_BYTES or (
            is_counted and len(self._queue) >= self._sink.options.queue_size
        )

    def _has_failed(self) -> bool:
        return self._failing_since is not None or self._is_hung() or self.reader_left

    def _is_hung(self) -> bool:
        return not self._sink.local and bool(self.hang)

    def _is_hopeless(self, began: float) -> bool:
        if self.reader_left or self._is_hung():
            return True
        if self._failing_since is None or self._sending_since is not None:
            return False
        if self._failed_at < began and self._retry_at <= time.monotonic():
            return False  # it gets one try after the end of the run
        last_try = max(began, self._failing_since) + self._sink.options.patience_s
        return self._sink.local or max(self._retry_at, time.monotonic()) > last_try

    def _drop_oldest(self) -> None:
        queued = self._queue.popleft()
        self._bytes -= queued.size
        self._settle(queued.number)
        self.counts["dropped"] += 1
        if not self._has_dropped and not self.reader_left:
            log.warning(
                "sink %s: its queue is full, so its oldest alerts are dropped", self.destination.label
            )
        self._has_dropped = True

    def _run(self) -> None:
        while turn := self._await_turn():
            turn()
        try:
            self._sink.close()
        except Exception as error:
            log.warning(
                "sink %s: closing it failed: %s", self.destination.label, self._redact(describe(error))
            )

    def _deliver(self) -> None:
        try:
            if self._must_reopen:
                self._must_reopen = False
                self._sink.reopen()
            if self._in_hand:
                self._sink.send_many([queued.alert for queued in self._in_hand])
        except (Exception, SystemExit) as error:
            self._failed(error)
        else:
            self._done("delivered")

    def _await_turn(self) -> Callable[[], None] | None:
        with self._changed:
            self._sending_since, self._was_hung = None, False
            self._changed.notify_all()
            while not (self._stopping or self.reader_left):
                if self.upkeep.is_due:
                    self._sending_since = time.monotonic()
                    return self.upkeep.run
                if self._must_reopen or (self.waiting and time.monotonic() >= self._retry_at):
                    if not self._in_hand:
                        size = 1 if self._to_send_singly else self._sink.batch_size
                        self._to_send_singly = max(0, self._to_send_singly - 1)
                        self._in_hand = list(islice(self._queue, size))
                        self._bytes -= sum(self._queue.popleft().size for _ in self._in_hand)
                    self._sending_since = time.monotonic()
                    return self._deliver
                self._changed.wait(_TICK_S)
            return None

    def _done(self, result: str) -> None:
        with self._changed:
            if not self._in_hand:
                return
            for queued in self._in_hand:
                self._settle(queued.number)
            self.counts[result] += len(self._in_hand)
            recovered = self._failing_since is not None and result == "delivered"
            self._in_hand, self._failing_since = [], None
            self._is_behind &= self._bytes > _MAX_QUEUE_BYTES / 2
            self._has_dropped &= self._is_behind
            self._wait_s, self._retry_at, self._remind_at = _FIRST_WAIT_S, 0.0, 0.0
        if recovered:
            log.info("sink %s is taking alerts again", self.destination.label)

    def _break_up_batch(self) -> None:
        """So that only the alert at fault is given up."""
        with self._changed:
            self._queue.extendleft(reversed(self._in_hand))
            self._bytes += sum(queued.size for queued in self._in_hand)
            self._in_hand, self._to_send_singly = [], len(self._in_hand)

    def _failed(self, error: BaseException) -> None:
        if isinstance(error, BrokenPipeError) and self._sink.local:
            self.reader_left = True
            return
        is_bug = isinstance(error, _BUGS) and not isinstance(error, OSError)
        is_final = is_bug or (isinstance(error, DeliveryError) and error.final)
        if is_final and len(self._in_hand) > 1:
            self._break_up_batch()
            return
        label, now = self.destination.label, time.monotonic()
        self.failures += 1
        self.problem = self._redact(describe(error))[:_MAX_PROBLEM_CHARS].rstrip(".")
        if not self._in_hand:
            log.warning("sink %s could not be reopened: %s", label, self.problem)
        elif is_final:
            log.warning("sink %s refused %s: %s", label, counted(len(self._in_hand), "alert"), self.problem)
            self._done("refused")
        else:
            if now >= self._remind_at:
                self._remind_at = now + _REMINDER_S
                log.warning("sink %s: %s; keeping its alerts to try again", label, self.problem)
            asked_s = min(getattr(error, "retry_after_s", 0.0), _LONGEST_RETRY_AFTER_S)
            with self._changed:
                self._failing_since = self._failing_since or now
                self._failed_at, self._asked_until = now, now + asked_s
                self._retry_at = max(self._asked_until, now + self._wait_s * random.uniform(0.5, 1))
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
                while len(self._queue) > self._sink.options.queue_size:
                    self._drop_oldest()
