"""Tells cheaply whether any open file may have news. Asking each of 100 every time costs 0.5% of a core."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from streamdet_plugins.sources.files.tail import Tail

_SWEEP_EVERY_S = 1.0
_ACTIVE_FOR_S = 300.0
_ALWAYS_ASKED = 4


class Poller:
    """Asks the active files and the newest few each time, and the others once a second."""

    def __init__(self) -> None:
        self._active_until: dict[int, float] = {}
        self._asked: Sequence[int] = ()
        self._known: set[int] = set()
        self._sweep_at = 0.0

    def ready(self, tails: Mapping[int, Tail], now: float) -> list[int]:
        """The serials with news, oldest first. If there is one, none is left out."""
        is_same = now < self._sweep_at and tails.keys() == self._known
        if is_same and not any(tails[serial].has_news() for serial in self._asked):
            return []
        ready = sorted(serial for serial, tail in tails.items() if tail.has_news())
        self._active_until = {s: end for s, end in self._active_until.items() if end > now and s in tails}
        self._active_until |= dict.fromkeys(ready, now + _ACTIVE_FOR_S)
        newest = sorted(tails, key=lambda serial: tails[serial].mark.changed_ns)[-_ALWAYS_ASKED:]
        self._asked, self._known = list({*newest, *self._active_until}), set(tails)
        self._sweep_at = now + _SWEEP_EVERY_S
        return ready
