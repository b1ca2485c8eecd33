"""Which findings become alerts.

An incident speaks once, and again when it becomes urgent or critical or reaches a new stage, or as an
outbreak spreads. What is urgent always goes out. The rest is held back if the budget is used, but is an
incident all the same.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from streamdet._api.alert import Alert
from streamdet._engine.alerts.budget import Budget
from streamdet._engine.alerts.digest import Digest
from streamdet._engine.alerts.incident import Incident
from streamdet._engine.alerts.index import Index
from streamdet._engine.alerts.updates import OUTBREAK, IncidentUpdate
from streamdet._engine.evidence.figures import Figure
from streamdet._engine.evidence.findings import CASE, Finding
from streamdet._engine.evidence.severity import is_urgent, strength

_MAX_INCIDENTS = 10_000
_STRAGGLERS_S = 3600.0  # the longest that a host which has joined an outbreak goes unnamed


def nothing_is_muted(alert: Alert, fields: dict[str, Any]) -> bool:
    return False


class Incidents:
    def __init__(self, budget: Budget | None, *, group: bool) -> None:
        self._budget, self._group = budget, group
        self.is_muted: Callable[[Alert, dict[str, Any]], bool] = nothing_is_muted
        self.judged_ok: set[str] = set()
        self.now = 0.0
        """By the clock that all kinds of record share."""
        self.digest, self._index = Digest(), Index()
        self._all: deque[Incident] = deque(maxlen=_MAX_INCIDENTS)
        self._spreading: list[Incident] = []
        """Outbreaks with hosts that no alert has named."""

    @property
    def due_at(self) -> float:
        """When there will be something to tell, even if nothing more is found."""
        return min(self.digest.due_at, *(one.retell_at or math.inf for one in self._spreading), math.inf)

    def tell_what_is_due(self, time: float | None) -> list[IncidentUpdate]:
        due = [one for one in self._spreading if one.retell_at and one.retell_at <= self.now]
        updates = [self._retell(incident, time) for incident in due]
        if self.digest.due_at <= self.now and (digest := self.digest.tell(time)):
            updates.append(digest)
        return updates

    def consider(self, finding: Finding, *, quiet: bool) -> IncidentUpdate | None:
        """None if the finding neither opens an incident nor belongs to one."""
        muted = self.is_muted(finding.alert, finding.fields)
        # A run without grouping may have restored the incidents of one with it.
        incident = self._index.of_host(finding, self.now, self._is_muted) if self._group else None
        if incident and not muted and self._is_closed_to(incident, finding):
            incident = None
        if incident is None and self._group and not (muted or quiet):
            incident = self._index.of_others(finding, self.now)
            is_closed = incident and (self._is_muted(incident) or incident.opening.id in self.judged_ok)
            incident = None if is_closed else incident
        # A mute that covers an incident's first record covers all of it.
        muted = muted or bool(incident and self._is_muted(incident))
        is_news = not quiet and (incident is None or incident.would_be_news(finding, self.now))
        spoken = is_news and not muted and self._admits(finding, incident)
        if incident is None:
            if not is_news:
                return None
            incident = Incident(finding.alert, finding.fields, self.now, finding.actor)
            if not (spoken or muted):
                incident.held_at = self.now
                self.digest.hold(finding.alert, self.now)
                if not self._group:  # single records would be too many to keep
                    return None
        if self._group:
            incident.join(finding, self.now)
        if spoken:
            self._note_told(incident, finding)
        if self._group:
            self._keep(incident, finding)
        alert = incident.alert_for(finding, spoken=spoken)
        held = incident.held_at is not None
        return IncidentUpdate(
            alert.incident, alert, spoken, muted, finding.fields, finding.example, finding.line, held
        )

    def grow(self, episode: Hashable, records: int, kind: str, figures: dict[str, Figure]) -> Incident | None:
        """Note an episode's size and figures. Returns its incident, if it has one."""
        if incident := self._index.of_episode(episode):
            incident.counts[episode] = records
            incident.note_figures(kind, figures)
        return incident

    def strongest_first(self) -> list[Alert]:
        """Each incident at its peak, under the id and time of the alert that opened it."""
        alerts = sorted((one.as_it_stands() for one in self._all), key=lambda alert: alert.id)
        return sorted(alerts, key=strength, reverse=True)

    def state(self) -> dict[str, Any]:
        return {"now": self.now, "open": self._index.state(self.now), "digest": self.digest.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.now = state["now"]
        self._spreading = [one for one in self._index.restore(state["open"]) if one.retell_at]
        if "digest" in state:
            self.digest.restore(state["digest"])

    def _is_muted(self, incident: Incident) -> bool:
        return self.is_muted(incident.opening, incident.fields)

    def _is_closed_to(self, incident: Incident, finding: Finding) -> bool:
        """A mute or an `ok` was given for what the host had done by then, and not for all that it may do."""
        if incident.opening.id in self.judged_ok:
            return incident.would_be_news(finding, self.now) or not incident.stages >= set(finding.stages)
        is_other = finding.kind == CASE or finding.alert.behaviour != incident.opening.behaviour
        return is_other and self._is_muted(incident)

    def _admits(self, finding: Finding, incident: Incident | None) -> bool:
        alert = finding.alert
        must_go = is_urgent(alert.severity) or bool(incident and is_urgent(incident.severity))
        if self._budget is None or (must_go and self._group):
            return True
        is_low = alert.severity == "low" and self._group
        return self._budget.admit(alert.evidence, self.now, is_low=is_low, cumulative=finding.cumulative)

    def _note_told(self, incident: Incident, finding: Finding) -> None:
        if incident.held_at is not None:
            self.digest.release(incident.opening, incident.held_at)
        incident.note_told(finding, self.now)

    def _keep(self, incident: Incident, finding: Finding) -> None:
        self._index.add(incident, finding)
        if incident.told and not incident.listed:
            incident.listed = True
            self._all.append(incident)
        if incident.has_unnamed_hosts and incident.retell_at is None:
            incident.retell_at = self.now + _STRAGGLERS_S
            self._spreading = [
                *(one for one in self._spreading if one.retell_at and one is not incident),
                incident,
            ]

    def _retell(self, incident: Incident, time: float | None) -> IncidentUpdate:
        alert = incident.retold(time)
        self._spreading.remove(incident)
        muted = self._is_muted(incident)
        return IncidentUpdate(alert.incident, alert, not muted, muted, incident.fields, {"kind": OUTBREAK})
