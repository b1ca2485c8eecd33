"""The one thread that talks to the brokers for a source.

It goes on polling whatever the scoring does, so that the group does not take a busy member for a dead one.
Any call may hang while a broker is away; nobody else waits for it without a limit.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import streamdet
from streamdet_plugins.kafka.client import Client
from streamdet_plugins.kafka.offsets import BrokerOffsets, Offsets
from streamdet_plugins.kafka.partitions import Partition, PartitionMerge

log = logging.getLogger(__name__)

T = TypeVar("T")

_DEFAULTS = {"queued.max.messages.kbytes": 16384, "fetch.queue.backoff.ms": 20, "fetch.wait.max.ms": 100}
_CONSUME_MESSAGES = 5000
_TICK_S = 0.05
_REQUEST_S = 5.0
_RETRY_S = 0.5
_COMMIT_EVERY_S = 1.0
_HAND_OVER_S = 3.0
_REMINDER_S = 60.0
_OUTAGE_S = 2.0
_REBALANCING = ("REBALANCE_IN_PROGRESS", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID")


class _Closing(Exception):
    pass


class ConsumerThread:
    """Hold `changed` to touch `merge`, `offsets` or `finished`."""

    def __init__(self, client: Client, offsets: Offsets, options: Any, *, follow: bool, joins: bool) -> None:
        """Unless it `joins` the group, it reads every partition and commits nothing."""
        self.changed = threading.Condition()
        self.merge = PartitionMerge(is_live=follow)
        self.finished: dict[int, int] = {}
        """By partition, the offsets that may be committed."""
        self.error: Exception | None = None
        self.problem = ""
        """The first trouble since the brokers last answered."""
        self._client, self._offsets, self._options = client, offsets, options
        self._follows, self._joins = follow, joins
        self._kafka, self._name = client.library, offsets.name
        self._committed: dict[int, int] = {}
        self._commit_at = self._remind_at = 0.0
        self._warned_at: float | None = None
        self._is_committing = self._has_left_behind = False
        self._closing = threading.Event()
        self._consumer = client.connect(_DEFAULTS | {"on_commit": self._on_commit})
        self._thread = threading.Thread(target=self._run, name="kafka", daemon=True)
        self._thread.start()

    def close(self, limit_s: float) -> None:
        self._closing.set()
        with self.changed:
            self.changed.notify_all()
        self._thread.join(limit_s)
        if self._has_left_behind or self._uncommitted():
            log.warning("%s: the last offsets could not be committed, so the group is behind", self._name)

    def _run(self) -> None:
        try:
            numbers = self._keep_trying(self._partition_numbers)
            if self._joins:
                callbacks = {"on_assign": self._on_assign, "on_revoke": self._on_revoke}
                self._consumer.subscribe([self._client.topic], on_lost=self._on_lost, **callbacks)
            else:
                self._consumer.assign(self._admit(numbers))
            while not self._closing.is_set():
                self._fetch()
                self._hold_back()
                if not self._is_committing and time.monotonic() >= self._commit_at:
                    self._commit(wait=False)
        except _Closing:
            pass
        except Exception as error:
            is_ours = isinstance(error, streamdet.UsageError)
            self.error = error if is_ours else ConnectionError(self._client.describe(error))
        self._closing.wait()  # what has been read may yet be finished
        self._commit(wait=True)
        self._has_left_behind = bool(self._uncommitted())
        with suppress(_Closing, self._kafka.KafkaException):
            self._consumer.close()

    def _partition_numbers(self) -> list[int]:
        topic = self._consumer.list_topics(self._client.topic, _REQUEST_S).topics[self._client.topic]
        if topic.error is None:
            return sorted(topic.partitions)
        if not self._follows and topic.error.code() != self._kafka.KafkaError.LEADER_NOT_AVAILABLE:
            raise streamdet.UsageError(f"cannot read {self._name}: {self._client.describe(topic.error)}.")
        if topic.error.code() == self._kafka.KafkaError.UNKNOWN_TOPIC_OR_PART:
            self._offsets.from_start = True  # like a file that appears later
        raise self._kafka.KafkaException(topic.error)

    def _keep_trying(self, request: Callable[[], T], *, in_callback: bool = False) -> T:
        while not self._closing.is_set():
            try:
                answer = request()
            except self._kafka.KafkaException as error:
                if not in_callback:
                    self._consumer.poll(0)  # brings the cause, where the request only timed out
                self._client.problem = self._client.problem or self._client.describe(error)
                self._report()
                self._closing.wait(_RETRY_S)
            else:
                self._note_answer()
                return answer
        raise _Closing

    def _fetch(self) -> None:
        messages = self._consumer.consume(_CONSUME_MESSAGES, _TICK_S)
        self._report()
        with self.changed:
            for message in messages:
                partition, error = self.merge.partitions.get(message.partition()), message.error()
                if error is not None and error.code() != self._kafka.KafkaError._PARTITION_EOF:
                    if error.fatal() or error.code() == self._kafka.KafkaError._FATAL:
                        raise self._kafka.KafkaException(error)
                    self._client.problem = self._client.describe(error)
                elif partition:
                    self._receive(partition, message)
            if any(message.error() is None for message in messages):
                self._note_answer()
            self.changed.notify_all()

    def _receive(self, partition: Partition, message: Any) -> None:
        offset = message.offset()
        if message.error() is not None or (offset >= partition.end and not self._follows):
            partition.is_behind = False
        else:
            partition.add(offset, message.timestamp()[1], message.value())

    def _hold_back(self) -> None:
        """Waiting is cheap, whereas a pause throws away what librdkafka has fetched ahead."""
        limit = self._options.buffer_bytes
        with self.changed:
            self.changed.wait_for(
                lambda: self.merge.size < limit / 2 or not self.merge.is_ready() or self._closing.is_set(), 1
            )
            is_full, partitions = self.merge.size > limit, list(self.merge.partitions.values())
            for one in partitions:
                is_ahead = one.size > limit / len(partitions) / (4 if one.is_paused else 1)
                is_over = not self._follows and not one.is_behind
                if (pauses := is_over or (is_ahead and (is_full or one.is_paused))) != one.is_paused:
                    one.is_paused = pauses
                    (self._consumer.pause if pauses else self._consumer.resume)([self._at(one.number)])

    def _admit(self, numbers: list[int]) -> list[Any]:
        """Returns where each partition is to be read from."""
        answers = self._keep_trying(lambda: self._ask_brokers(numbers), in_callback=self._joins)
        with self.changed:
            placed = self._offsets.place(answers)
            self.merge.partitions |= {one.number: one for one in placed}
            self._committed |= {one.number: one.committed for one in answers}
            self.changed.notify_all()
        return [self._at(one.number, one.next) for one in placed]

    def _ask_brokers(self, numbers: list[int]) -> list[BrokerOffsets]:
        wanted = [self._at(number) for number in numbers]
        answers = []
        for one in self._consumer.committed(wanted, _REQUEST_S) if self._joins and wanted else wanted:
            if one.error:
                raise self._kafka.KafkaException(one.error)
            low, high = self._consumer.get_watermark_offsets(self._at(one.partition), _REQUEST_S)
            answers.append(BrokerOffsets(one.partition, low, high, one.offset))
        return answers

    def _on_assign(self, consumer: Any, partitions: list[Any]) -> None:
        properties = self._options.properties
        is_incremental = (
            "cooperative" in properties.get("partition.assignment.strategy", "")
            or properties.get("group.protocol") == "consumer"
        )
        starts = self._admit([one.partition for one in partitions])
        (consumer.incremental_assign if is_incremental else consumer.assign)(starts)
        held = ", ".join(map(str, sorted(self.merge.partitions))) or "none"
        log.info("%s: partitions from the group %s: %s", self._name, self._options.group, held)

    def _on_revoke(self, consumer: Any, partitions: list[Any]) -> None:
        """Lets what is being scored finish first, or the next owner would repeat it."""
        leaving = self._release(partitions)
        with self.changed:
            self.changed.wait_for(
                lambda: (
                    self._closing.is_set()
                    or all(self.finished.get(one.number, -1) >= one.next for one in leaving)
                ),
                _HAND_OVER_S,
            )
        if not self._closing.is_set():
            self._commit(wait=True, also=leaving)

    def _on_lost(self, consumer: Any, partitions: list[Any]) -> None:
        self._release(partitions)

    def _release(self, partitions: list[Any]) -> list[Partition]:
        with self.changed:
            held = self.merge.partitions
            leaving = [held.pop(one.partition) for one in partitions if one.partition in held]
        # A pause would outlast the assignment.
        self._consumer.resume([self._at(one.number) for one in leaving if one.is_paused])
        return leaving

    def _uncommitted(self, also: list[Partition] | None = None) -> list[Any]:
        with self.changed:
            return [
                self._at(one.number, offset)
                for one in [*self.merge.partitions.values(), *(also or [])]
                if (offset := self.finished.get(one.number, -1)) >= max(one.floor, 0)
                and offset != self._committed[one.number]
            ]

    def _commit(self, *, wait: bool, also: list[Partition] | None = None) -> None:
        if offsets := self._uncommitted(also):
            self._is_committing, self._commit_at = not wait, time.monotonic() + _COMMIT_EVERY_S
            try:
                if (answer := self._consumer.commit(offsets=offsets, asynchronous=not wait)) is not None:
                    self._on_commit(None, answer)
            except self._kafka.KafkaException as error:
                self._on_commit(error.args[0], [])

    def _on_commit(self, error: Any, partitions: list[Any]) -> None:
        self._is_committing = False
        if error is None:
            self._committed |= {one.partition: one.offset for one in partitions if one.error is None}
        elif error.name() not in _REBALANCING:
            self._client.problem = f"offsets were not committed: {self._client.describe(error)}"

    def _report(self) -> None:
        problem, self._client.problem = self._client.problem, ""
        self.problem = self.problem or problem
        if problem and time.monotonic() >= self._remind_at:
            log.warning("%s: %s; trying again", self._name, problem)
            self._warned_at = self._warned_at or time.monotonic()
            self._remind_at = time.monotonic() + _REMINDER_S

    def _note_answer(self) -> None:
        # Messages that never stopped came from other brokers, and do not show that this one is back.
        if self._warned_at and time.monotonic() - self._warned_at > _OUTAGE_S:
            log.info("%s is being read again", self._name)
            self._remind_at = 0.0
        self._warned_at, self.problem = None, ""

    def _at(self, number: int, *offset: int) -> Any:
        return self._kafka.TopicPartition(self._client.topic, number, *offset)
