"""When a sink that takes offences is tended. Its list must change even while nothing is sent."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

from streamdet._daemon.output.destinations import Destination

log = logging.getLogger("streamdet")

_EVERY_S = 1.0
_LONGEST_WAIT_S = 15.0
_REMINDER_S = 300.0


class Upkeep:
    """`run` belongs to the sink's thread."""

    def __init__(self, destination: Destination, describe: Callable[[BaseException], str]) -> None:
        self.is_excused: Callable[[str, str], bool] = lambda *_: False
        self.problem = ""
        self._destination, self._describe = destination, describe
        self._asked = self._answered = 0
        self._due_at = self._remind_at = 0.0
        self._wait_s = _EVERY_S

    def ask(self) -> None:
        """For one more turn, which begins after now."""
        self._asked += self._destination.sink.takes_offences

    @property
    def is_asked(self) -> bool:
        return self._asked > self._answered

    @property
    def is_due(self) -> bool:
        return self._destination.sink.takes_offences and (self.is_asked or time.monotonic() >= self._due_at)

    def run(self) -> None:
        asked, label = self._asked, self._destination.label
        try:
            self._destination.sink.tend(self.is_excused)
        except (Exception, SystemExit) as error:
            self.problem, self._wait_s = self._describe(error), min(2 * self._wait_s, _LONGEST_WAIT_S)
            if time.monotonic() >= self._remind_at:
                self._remind_at = time.monotonic() + _REMINDER_S
                log.warning("sink %s: %s; it will be tried again", label, self.problem)
        else:
            if self.problem:
                log.info("sink %s is working again", label)
            self.problem, self._wait_s, self._remind_at = "", _EVERY_S, 0.0
        self._due_at, self._answered = time.monotonic() + self._wait_s, asked
