"""Which findings become alerts.

An incident is one entity doing one sort of thing. It speaks once, and again only if it gets much worse;
another sort of thing from the same entity is news, and opens an incident of its own. But what
another kind of log shows of that entity at about that time joins it, and its alerts then cite each log.
A case, made of signs, takes in all that its host does, and speaks again at each new stage.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from streamdet._api.alert import Alert
from streamdet._engine.alerts.budget import Budget
from streamdet._engine.alerts.incident import Incident
from streamdet._engine.alerts.updates import IncidentUpdate
from streamdet._engine.checkpoint.store import as_key
from streamdet._engine.evidence.episodes import CALM_S, SPECIALIST_MEMORY_S
from streamdet._engine.evidence.figures import Figure
from streamdet._engine.evidence.findings import CASE, Finding

_MAX_INCIDENTS = 10_000
_MAX_EPISODES_PER_INCIDENT = 64
_MAX_SAVED = 500
_MOMENT_S = 1800.0
_CASE_CALM_S = 86400.0  # an infected desktop is switched off overnight
_MUCH_WORSE = 7.0
_LEAST_EVIDENCE_TO_WORSEN = 8.0


class Incidents:
    def __init__(self, budget: Budget | None, *, group: bool) -> None:
        self._budget, self._group = budget, group
        self.is_muted: Callable[[Alert, dict[str, Any]], bool] = lambda *_: False
        self.now = 0.0
        """By the clock that all kinds of record share."""
        self._all: deque[Incident] = deque(maxlen=_MAX_INCIDENTS)
        self._by_topic: OrderedDict[Hashable, Incident] = OrderedDict()
        self._by_moment: OrderedDict[Hashable, Incident] = OrderedDict()
        self._by_episode: OrderedDict[Hashable, Incident] = OrderedDict()

    def consider(self, finding: Finding, *, quiet: bool) -> IncidentUpdate | None:
        """None if the finding neither opens an incident nor belongs to one."""
        alert = finding.alert
        incident = (
            self._open_incident(finding)
            or self._case_of(finding)
            or self._rhythm_behind(finding)
            or self._seen_in_another_kind(finding)
        )
        # A mute that covers an incident's first record covers all of it.
        muted = self.is_muted(alert, finding.fields) or bool(
            incident and self.is_muted(incident.opening, incident.fields)
        )
        is_news = not quiet and (incident is None or _is_news(incident, finding))
        spoken = is_news and not muted
        if self._budget and not muted:
            topic = finding.topic if self._group else finding.episode
            spoken = self._budget.admit(topic, alert.evidence, self.now, finding.cumulative, wanted=spoken)
        if incident is None:
            if not (spoken or (muted and is_news)):
                return None
            incident = Incident(alert, finding.fields, self.now)
        if self._group:
            self._join(incident, finding)
        if spoken:
            incident.stages |= set(finding.stages)
            incident.spoken_evidence = max(
                alert.evidence, incident.spoken_evidence, _LEAST_EVIDENCE_TO_WORSEN
            )
        alert = replace(incident.with_other_kinds(alert, finding.kind), incident=incident.opening.id)
        return IncidentUpdate(
            alert.incident, alert, spoken, muted, finding.fields, finding.example, finding.line
        )

    def grow(self, episode: Hashable, records: int, kind: str, figures: dict[str, Figure]) -> Incident | None:
        """Note an episode's size and figures. Returns its incident, if it has one."""
        if incident := self._by_episode.get(episode):
            incident.counts[episode] = records
            incident.note_figures(kind, figures)
        return incident

    def strongest_first(self) -> list[Alert]:
        """Each incident at its peak, under the id and time of the alert that opened it."""
        alerts = [one.as_it_stands() for one in self._all if one.spoken_evidence]
        return sorted(alerts, key=lambda alert: (-alert.evidence, alert.id))

    def state(self) -> dict[str, Any]:
        """The incidents that could still go on, each with the keys that lead to it."""
        keys: dict[Incident, list[tuple[str, Hashable]]] = {}
        for name, index in self._indexes().items():
            for key, incident in index.items():
                if self.now - incident.heard_at <= SPECIALIST_MEMORY_S:
                    keys.setdefault(incident, []).append((name, key))
        latest = sorted(keys, key=lambda incident: incident.heard_at)[-_MAX_SAVED:]
        return {"now": self.now, "open": [(incident.state(), keys[incident]) for incident in latest]}

    def restore(self, state: dict[str, Any]) -> None:
        self.now, indexes = state["now"], self._indexes()
        for plain, keys in state["open"]:
            incident = Incident.from_state(plain)
            for name, key in keys:
                indexes[name][as_key(key)] = incident

    def _indexes(self) -> dict[str, OrderedDict[Hashable, Incident]]:
        return {"topic": self._by_topic, "moment": self._by_moment, "episode": self._by_episode}

    def _open_incident(self, finding: Finding) -> Incident | None:
        if finding.episode in self._by_episode:
            return self._by_episode[finding.episode]
        incident = self._by_topic.get(finding.topic)
        return incident if incident and self.now - incident.heard_at <= CALM_S else None

    def _case_of(self, finding: Finding) -> Incident | None:
        """Whatever the detectors find on a host that has an open case is part of it."""
        one = self._by_topic.get((CASE, finding.alert.entity)) if finding.kind != CASE else None
        return one if self._is_open(one, _CASE_CALM_S) else None

    def _rhythm_behind(self, finding: Finding) -> Incident | None:
        """A beacon shows signs too as it goes on, and a case that is led by them is the same incident."""
        one = self._by_topic.get(_channel(finding)) if finding.kind == CASE else None
        return one if self._is_open(one, SPECIALIST_MEMORY_S) else None

    def _is_open(self, one: Incident | None, calm_s: float) -> bool:
        return bool(one and self.now - one.heard_at <= calm_s and not self.is_muted(one.opening, one.fields))

    def _seen_in_another_kind(self, finding: Finding) -> Incident | None:
        for step in (0, -1, 1):
            one = self._by_moment.get(_moment(finding.alert, step))
            if one and finding.kind not in one.by_kind and not self.is_muted(one.opening, one.fields):
                return one
        return None

    def _join(self, incident: Incident, finding: Finding) -> None:
        incident.heard_at = self.now
        if not incident.listed:
            incident.listed = True
            self._all.append(incident)
        if finding.alert.evidence > incident.by_kind.setdefault(finding.kind, finding.alert).evidence:
            incident.by_kind[finding.kind] = finding.alert
        if moment := _moment(finding.alert):
            _remember(self._by_moment, moment, incident)
        _remember(self._by_topic, finding.topic, incident)
        if finding.kind == CASE:
            _remember(self._by_topic, (CASE, finding.alert.entity), incident)
        elif finding.cumulative and finding.peer:
            _remember(self._by_topic, _channel(finding), incident)
        if finding.episode in incident.counts or len(incident.counts) < _MAX_EPISODES_PER_INCIDENT:
            incident.counts[finding.episode] = finding.alert.count
            _remember(self._by_episode, finding.episode, incident)


def _is_news(incident: Incident, finding: Finding) -> bool:
    if finding.alert.evidence >= _MUCH_WORSE * incident.spoken_evidence:
        return True
    if CASE in (finding.kind, *incident.by_kind):
        return not incident.spoken_evidence or not incident.stages.issuperset(finding.stages)
    return finding.kind not in incident.by_kind


def _channel(finding: Finding) -> Hashable:
    return "channel", finding.alert.entity, finding.peer


def _moment(alert: Alert, step: int = 0) -> Hashable:
    """By the record's own time, as one log may lag behind another."""
    return (alert.entity, alert.time // _MOMENT_S + step) if alert.entity and alert.time is not None else None


def _remember(index: OrderedDict[Hashable, Incident], key: Hashable, incident: Incident) -> None:
    index[key] = incident
    index.move_to_end(key)
    if len(index) > _MAX_INCIDENTS:
        index.popitem(last=False)
