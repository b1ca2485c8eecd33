"""Trackers, each made and restored when it is first asked for."""

from collections.abc import Callable, Iterator
from typing import Any

from streamdet._api.records import Tracker, WithCounters, counters_of
from streamdet.counting._table import Saved

Load = Callable[[str, Saved], None]


class Trackers:
    def __init__(self) -> None:
        self.load: Load = lambda *_: None
        self._made: dict[type, Tracker[Any]] = {}

    def of(self, cls: type[Tracker[Any]]) -> Tracker[Any]:
        if cls not in self._made:
            tracker = cls()
            for name, part in list(counters(f"trackers/{cls.name}", tracker)):
                self.load(name, part)
            self._made[cls] = tracker
        return self._made[cls]

    def saved(self) -> Iterator[tuple[str, Saved]]:
        for tracker in self._made.values():
            yield from counters(f"trackers/{tracker.name}", tracker)


def counters(place: str, owner: WithCounters) -> Iterator[tuple[str, Saved]]:
    return ((f"{place}/{name}", counter) for name, counter in counters_of(owner))
