"""Which incident a finding belongs to.

An incident is one host doing one sort of thing. What another kind of log shows of that host at about that
time joins it, and a case takes in all that its host does. So does the same thing done by another inside host,
which makes it an outbreak.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from streamdet._engine.alerts.incident import Incident
from streamdet._engine.checkpoint.store import as_key
from streamdet._engine.evidence.episodes import CALM_S, SPECIALIST_MEMORY_S
from streamdet._engine.evidence.findings import CASE, Finding
from streamdet._engine.evidence.severity import is_urgent
from streamdet._engine.recent import remember

_MAX_KEYS = 20_000
_MAX_EPISODES_PER_INCIDENT = 64
_MAX_SAVED = 500
_RHYTHMS_TOLD_APART = 2  # further beacons of one host are one infection with many servers
_MOMENT_S = 1800.0
_CASE_CALM_S = 86400.0  # an infected desktop is switched off overnight


class Index:
    def __init__(self) -> None:
        self._by_topic: OrderedDict[Hashable, Incident] = OrderedDict()
        self._by_moment: OrderedDict[Hashable, Incident] = OrderedDict()
        self._by_episode: OrderedDict[Hashable, Incident] = OrderedDict()

    def of_episode(self, episode: Hashable) -> Incident | None:
        return self._by_episode.get(episode)

    def of_host(self, finding: Finding, now: float, is_muted: Callable[[Incident], bool]) -> Incident | None:
        own = self._by_episode.get(finding.episode) or self._open(finding.topic, now, CALM_S)
        if own and _may_join(own, finding):
            return own
        related = (one for one in self._related(finding, now) if one and _may_join(one, finding))
        return next((one for one in related if not is_muted(one)), None)

    def of_others(self, finding: Finding, now: float) -> Incident | None:
        """That of another host, which has done the same."""
        one = self._open(("likeness", finding.likeness), now, SPECIALIST_MEMORY_S)
        if one is None or finding.likeness is None or one.stages != set(finding.stages):
            return None
        return one if one.is_poll or now - one.heard_at <= CALM_S else None

    def add(self, incident: Incident, finding: Finding) -> None:
        if finding.episode in incident.counts or len(incident.counts) < _MAX_EPISODES_PER_INCIDENT:
            incident.counts[finding.episode] = finding.alert.count
            remember(self._by_episode, finding.episode, incident, _MAX_KEYS)
        if finding.kind == CASE:
            remember(self._by_topic, (CASE, finding.actor), incident, _MAX_KEYS)
        if incident.is_joiner(finding):
            return
        if moment := _moment(finding):
            remember(self._by_moment, moment, incident, _MAX_KEYS)
        remember(self._by_topic, finding.topic, incident, _MAX_KEYS)
        if finding.likeness and incident.told:
            remember(self._by_topic, ("likeness", finding.likeness), incident, _MAX_KEYS)
        if finding.cumulative and finding.peer:
            remember(self._by_topic, _channel(finding), incident, _MAX_KEYS)
            if incident not in (rhythms := self._rhythms(finding, incident.heard_at)) and None in rhythms:
                remember(self._by_topic, ("rhythm", finding.actor, rhythms.index(None)), incident, _MAX_KEYS)

    def state(self, now: float) -> list[Any]:
        """The incidents that could still go on, each with the keys that lead to it."""
        keys: dict[Incident, list[tuple[str, Hashable]]] = {}
        for name, index in self._indexes().items():
            for key, incident in index.items():
                if now - incident.heard_at <= SPECIALIST_MEMORY_S:
                    keys.setdefault(incident, []).append((name, key))
        latest = sorted(keys, key=lambda one: (one.held_at is None, one.heard_at))[-_MAX_SAVED:]
        return [(incident.state(), keys[incident]) for incident in latest]

    def restore(self, state: list[Any]) -> list[Incident]:
        incidents, indexes = [Incident.from_state(plain) for plain, _ in state], self._indexes()
        for incident, (_, keys) in zip(incidents, state, strict=True):
            for name, key in keys:
                indexes[name][as_key(key)] = incident
        return incidents

    def _indexes(self) -> dict[str, OrderedDict[Hashable, Incident]]:
        return {"topic": self._by_topic, "moment": self._by_moment, "episode": self._by_episode}

    def _open(self, topic: Hashable, now: float, calm_s: float) -> Incident | None:
        incident = self._by_topic.get(topic)
        return incident if incident and now - incident.heard_at <= calm_s else None

    def _rhythms(self, finding: Finding, now: float) -> list[Incident | None]:
        topics = (("rhythm", finding.actor, number) for number in range(_RHYTHMS_TOLD_APART))
        return [self._open(topic, now, SPECIALIST_MEMORY_S) for topic in topics]

    def _related(self, finding: Finding, now: float) -> Iterator[Incident | None]:
        if finding.kind == CASE:  # a beacon shows signs too as it goes on
            yield self._open(_channel(finding), now, SPECIALIST_MEMORY_S)
        else:
            yield self._open((CASE, finding.actor), now, _CASE_CALM_S)
        if finding.cumulative and all(rhythms := self._rhythms(finding, now)):
            yield rhythms[-1]
        for step in (0, -1, 1):
            one = self._by_moment.get(_moment(finding, step))
            yield one if one and finding.kind not in one.by_kind else None


def _may_join(incident: Incident, finding: Finding) -> bool:
    if incident.is_joiner(finding):  # a host that goes further than the others has an incident of its own
        return incident.stages.issuperset(finding.stages)
    if finding.alert.side != "outside" or finding.alert.behaviour == incident.opening.behaviour:
        return True
    # A break-in is not more of the same guessing, nor are more guesses a part of it.
    severities = incident.severity, finding.alert.severity
    if incident.opening.grade is None:  # version 1 graded by rarity
        return not is_urgent(finding.alert.severity)
    return not ("low" in severities and any(map(is_urgent, severities)))


def _channel(finding: Finding) -> Hashable:
    return "channel", finding.actor, finding.peer


def _moment(finding: Finding, step: int = 0) -> Hashable:
    """By the record's own time, as one log may lag behind another."""
    time = finding.alert.time
    return (finding.actor, time // _MOMENT_S + step) if finding.actor and time is not None else None
