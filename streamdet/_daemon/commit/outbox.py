"""Mirrors the sinks' queues in the state database, so that they survive a restart.

An alert's row is written in the same transaction as the records that raised it, and removed only after
its sink has taken it. A crash in between repeats the alert, with the same id.
"""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamdet._daemon.output.destinations import Destination
from streamdet._daemon.output.sink_queue import QueuedAlert
from streamdet._state import outbox
from streamdet._state.database import Database
from streamdet._text.amounts import counted

if TYPE_CHECKING:
    from streamdet._daemon.input.piece import Piece
    from streamdet._engine.engine import Outcome

log = logging.getLogger("streamdet")

_TIDY_EVERY_S = 0.5


class Outbox:
    """A `Part` of the committer. All but `settle` belongs to the main thread."""

    def __init__(self, database: Database, destinations: Sequence[Destination]) -> None:
        self._database = database
        self._unwritten: dict[int, tuple[str, str, str]] = {}
        self._settled: deque[int] = deque()
        self._to_remove: list[int] = []
        self._tidy_at = 0.0
        with database.transaction():
            self.last_number = outbox.last_number(database)
            strays = outbox.unclaimed(database, [destination.key for destination in destinations])
        for label, count in strays.items():
            log.warning(
                "%s for an earlier %s sink will be kept for %d days; a sink with #name=%s would get them",
                *(counted(count, "undelivered alert"), label, outbox.UNCLAIMED_DAYS, label),
            )

    def left_over(self, destination: Destination) -> list[QueuedAlert]:
        rows = outbox.waiting(self._database, destination.key)
        try:
            alerts = [QueuedAlert(number, outbox.unpack(packed), len(packed)) for number, packed in rows]
        except (ValueError, TypeError, KeyError) as error:
            raise self._database.damaged("an undelivered alert cannot be read") from error
        if alerts:
            log.info("sink %s: resuming with %s", destination.label, counted(len(rows), "undelivered alert"))
        return alerts

    def add(self, destination: Destination, number: int, packed: str) -> None:
        self._unwritten[number] = destination.key, destination.label, packed

    def settle(self, number: int) -> None:
        self._settled.append(number)

    def save(self, *, now: bool = False) -> bool:
        """Write, in a transaction of its own, what no commit has. False if the disk will not have it."""
        if not now and time.monotonic() < self._tidy_at:
            return True
        self._collect_settled()
        if self._unwritten or self._to_remove:
            self._tidy_at = time.monotonic() + _TIDY_EVERY_S
            try:
                with self._database.transaction():
                    self.write(self._database)
            except OSError:
                return False  # the committer reports it; the alerts go out all the same
            self.committed()
        return True

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        """Alerts come through `add`, since not every command sends those of every outcome."""

    def write(self, database: Database) -> None:
        self._collect_settled()
        for number, row in self._unwritten.items():
            outbox.add(database, number, *row)
        outbox.remove(database, self._to_remove)

    def committed(self) -> None:
        self._unwritten, self._to_remove = {}, []

    write_alerts, alerts_committed = write, committed

    def _collect_settled(self) -> None:
        while self._settled:
            if self._unwritten.pop(number := self._settled.popleft(), None) is None:
                self._to_remove.append(number)
