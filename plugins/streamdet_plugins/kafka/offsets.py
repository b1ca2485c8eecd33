"""Where to start in a partition, given what the group and the state directory remember."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass, field

from streamdet_plugins.kafka.partitions import Partition

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BrokerOffsets:
    """What the brokers say of a partition. `committed` is negative if the group has no offset."""

    number: int
    low: int
    high: int
    committed: int


@dataclass
class Offsets:
    name: str
    from_start: bool
    history_messages: int
    own: dict[int, tuple[int, int]] = field(default_factory=dict)
    """`next` and `quiet_until` of each partition that this run, or its state directory, has read."""
    losses: Counter[str] = field(default_factory=Counter)

    def place(self, answers: list[BrokerOffsets]) -> list[Partition]:
        knows_nothing = not self.own
        # Only the very first start passes over anything. A partition that appears later is all news.
        skips = knows_nothing and not self.from_start and all(one.committed < 0 for one in answers)
        history = self.history_messages // len(answers) if knows_nothing and answers else 0
        placed = [self._place(one, one.high if skips else one.low, history) for one in answers]
        self.note(placed)
        return placed

    def note(self, partitions: list[Partition]) -> None:
        self.own |= {one.number: (one.next, one.quiet_until) for one in partitions}

    def _place(self, broker: BrokerOffsets, otherwise: int, history: int) -> Partition:
        start, quiet_until = self.own.get(broker.number, (-1, -1))
        floor = broker.committed
        # The state is ahead of the group after a crash, and behind it if another member has been here.
        if floor > max(start, quiet_until):
            start = quiet_until = floor
        if (resume_at := max(start, quiet_until)) < 0:
            start = quiet_until = otherwise
        elif resume_at > broker.high:
            log.warning(
                "%s: partition %d ends before offset %d, so it is read from its start. Is the topic new?",
                *(self.name, broker.number, resume_at),
            )
            start = quiet_until = floor = broker.low
        elif (expired := broker.low - resume_at) > 0:
            log.warning(
                "%s: partition %d deleted %d messages before they were read",
                *(self.name, broker.number, expired),
            )
            self.losses["expired_messages"] += expired
        start = max(broker.low, start - history)
        return Partition(broker.number, start, quiet_until, broker.high, floor, is_behind=start < broker.high)
