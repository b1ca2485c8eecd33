"""A topic as one stream of lines."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from pydantic import Field

import streamdet
from streamdet import Chunk
from streamdet_plugins.kafka.client import Client, ClientOptions
from streamdet_plugins.kafka.consumer import ConsumerThread
from streamdet_plugins.kafka.offsets import Offsets

_OWN_PROPERTIES = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",  # for an offset that expires while it is being read
}
_CLOSE_S = 1.0
_CLOSE_FINISHED_S = 10.0


class KafkaSource(streamdet.Source):
    """Reads kafka://HOST:PORT/TOPIC, in a consumer group. Needs streamdet[kafka]."""

    name = "kafka"

    class Options(ClientOptions):
        group: str = Field("streamdet", min_length=1, description="The consumer group of `watch`")
        history_messages: int = Field(100_000, ge=0, description="To learn from, if nothing is known")
        buffer_bytes: int = Field(32 << 20, ge=1 << 16, description="For putting partitions in order")
        timeout_s: float = Field(60, gt=0, description="How long a run with an end waits for a broker")

    def __init__(
        self, spec: str, options: Any = None, *, follow: bool = False, from_start: bool = True
    ) -> None:
        super().__init__(spec, options, follow=follow, from_start=from_start)
        own = _OWN_PROPERTIES | {"group.id": self.options.group}
        self._client = Client(spec, "Consumer", self.options.properties, own)
        self._offsets = Offsets(spec, from_start, self.options.history_messages)
        self._joins = self._has_ended = False
        self._position: dict[str, Any] | None = None
        self._began_at: dict[int, int] = {}
        self._progress: float | None = None

    def resume(self, positions: Sequence[Any]) -> None:
        # Only `watch` calls this. `scan` and the like replay the topic, and must not disturb its group.
        self._joins = True
        self._offsets.own = self._partitions_in(positions)

    def open(self) -> None:
        self._consumer = ConsumerThread(
            self._client, self._offsets, self.options, follow=self.follow, joins=self._joins
        )
        self._waiting_since: float | None = None

    def poll(self, timeout_s: float) -> list[Chunk] | None:
        if self._has_ended:
            return None
        consumer = self._consumer
        with consumer.changed:
            if not consumer.merge.is_ready():
                consumer.changed.wait(timeout_s)
            if consumer.error:
                raise consumer.error
            chunk = self._next_chunk()
            consumer.changed.notify_all()
        if chunk:
            self._waiting_since = None
        elif not self.follow:
            self._run_out_of_patience()
        return [chunk] if chunk else []

    def acknowledge(self, positions: Sequence[Any]) -> None:
        with self._consumer.changed:
            self._consumer.finished |= {n: max(both) for n, both in self._partitions_in(positions).items()}
            self._consumer.changed.notify_all()

    def progress(self) -> float | None:
        return self._progress

    def close(self) -> None:
        self._consumer.close(_CLOSE_FINISHED_S if self._has_ended else _CLOSE_S)

    def _next_chunk(self) -> Chunk | None:
        merge = self._consumer.merge
        partitions = list(merge.partitions.values())
        is_backlog = any(one.next < one.end and (one.is_behind or one.waiting) for one in partitions)
        for one in partitions:
            self._began_at.setdefault(one.number, one.next)
        entries = merge.take()
        self._offsets.note(partitions)
        is_drained = bool(partitions) and not any(one.is_behind or one.waiting for one in partitions)
        self._has_ended = is_drained and not self.follow
        if total := sum(max(0, one.end - self._began_at[one.number]) for one in partitions):
            self._progress = max(0.0, 1 - sum(max(0, one.end - one.next) for one in partitions) / total)
        # A position goes out even without data, so that a quiet partition also gets an offset in the group.
        before, self._position = self._position, self._where() if self._joins and self._offsets.own else None
        if not (entries or self._has_ended or self._offsets.losses or self._position != before):
            return None
        chunk = Chunk(
            self.spec,
            b"".join([entry[4] for entry in entries]),
            last=self._has_ended,
            history=bool(entries) and not entries[0][0],
            backlog=is_backlog or not self.follow,
            if_unusable="retry" if self.follow else "fail",
            position=self._position,
            losses=dict(self._offsets.losses),
        )
        self._offsets.losses.clear()
        return chunk

    def _run_out_of_patience(self) -> None:
        self._waiting_since = self._waiting_since or time.monotonic()
        if time.monotonic() - self._waiting_since > self.options.timeout_s:
            why = self._consumer.problem or "no broker answered" + ", or gave it a partition" * self._joins
            raise ConnectionError(f"nothing came from {self.spec} for {self.options.timeout_s:g} s: {why}")

    def _where(self) -> dict[str, Any]:
        partitions = [[number, *both] for number, both in sorted(self._offsets.own.items())]
        return {"topic": self.spec, "group": self.options.group, "partitions": partitions}

    def _partitions_in(self, positions: Sequence[Any]) -> dict[int, tuple[int, int]]:
        return {
            number: (next_, quiet_until)
            for position in positions
            if (position["topic"], position["group"]) == (self.spec, self.options.group)
            for number, next_, quiet_until in position["partitions"]
        }
