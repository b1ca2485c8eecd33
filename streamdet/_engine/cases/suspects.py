"""Peers that have led an urgent case.

A peer counts for less the more hosts use it, so each victim of an outbreak would excuse the next.
"""

from collections import OrderedDict
from typing import Any

from streamdet._engine.cases.case import DAY_S
from streamdet._engine.features.hits import Hit
from streamdet._engine.recent import remember

_MAX_PEERS = 256
_STAGES = ("delivery", "control")


class SuspectPeers:
    def __init__(self) -> None:
        self._marked: OrderedDict[tuple[str, str], tuple[str, float]] = OrderedDict()

    def mark(self, hit: Hit, now: float) -> None:
        """Only the first host's signs mark a peer, so that an outbreak cannot keep itself going."""
        key = hit.sign, hit.peer
        if hit.peer and hit.stage in _STAGES and not self.covers(hit, now):
            remember(self._marked, key, (hit.actor, now), _MAX_PEERS)

    def covers(self, hit: Hit, now: float) -> bool:
        """Whether another host's case was led by this sign with this peer, within a day."""
        actor, at = self._marked.get((hit.sign, hit.peer), (hit.actor, now))
        return actor != hit.actor and now - at < DAY_S

    def state(self) -> list[Any]:
        return [(*key, *mark) for key, mark in self._marked.items()]

    def restore(self, state: list[Any]) -> None:
        self._marked = OrderedDict(((sign, peer), (actor, at)) for sign, peer, actor, at in state)
