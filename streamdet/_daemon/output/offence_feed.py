"""The offences of a run that are worth a sink's while."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator

from streamdet._api.alert import Alert
from streamdet._daemon.output.pardons import PardonReloader

# A guesser offends in every batch, and with --state each one that is passed on costs a transaction.
_AGAIN_AFTER_S = 5.0
_MAX_RECENT = 10_000


class OffenceFeed:
    def __init__(self, pardons: PardonReloader) -> None:
        self.pardons = pardons
        self._recent: OrderedDict[tuple[str | None, str, str], float] = OrderedDict()

    def news(self, offences: Iterable[Alert]) -> Iterator[Alert]:
        pardons, now = self.pardons.latest(), time.monotonic()
        for one in offences:
            key = one.entity, one.behaviour, one.incident and one.severity
            if now >= self._recent.get(key, now) and not pardons.cover(one):
                self._recent[key] = now + _AGAIN_AFTER_S
                self._recent.move_to_end(key)
                if len(self._recent) > _MAX_RECENT:
                    self._recent.popitem(last=False)
                yield one
