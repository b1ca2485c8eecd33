"""From the findings of every kind of record to alerts, by one clock."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamdet._engine.alerts.budget import Budget
from streamdet._engine.alerts.incidents import Incidents
from streamdet._engine.alerts.updates import IncidentChanges
from streamdet._engine.clock import Clock, Timeline
from streamdet._engine.evidence.episodes import Least
from streamdet._engine.evidence.keeper import EvidenceKeeper, EvidenceUpdate
from streamdet._engine.evidence.leaders import Leaders
from streamdet._engine.models.ensemble import MAX_SURPRISE
from streamdet._engine.settings import Settings


class Alerter:
    def __init__(self, settings: Settings) -> None:
        self.budget = Budget(settings.budget_per_day) if settings.threshold is None else None
        self.incidents = Incidents(self.budget, group=settings.group)
        self.leaders = Leaders(settings.leaders)
        least_tail = max(1 - (settings.threshold or 0), 10**-MAX_SURPRISE)
        self._least = Least(self.budget.floor if self.budget else 0.0, abs(math.log10(least_tail)))
        self._group, self._threshold = settings.group, settings.threshold
        self._clock = Clock()
        self._keepers: dict[str, EvidenceKeeper] = {}

    def evidence_of(self, kind: str) -> EvidenceKeeper:
        if kind not in self._keepers:
            self._keepers[kind] = EvidenceKeeper(self._least, self.leaders, group=self._group)
        return self._keepers[kind]

    def state(self) -> dict[str, Any]:
        budget = self.budget and self.budget.state()
        return {"clock": self._clock.state(), "incidents": self.incidents.state(), "budget": budget}

    def restore(self, state: dict[str, Any]) -> None:
        self._clock.restore(state.get("clock", {"now": state["incidents"]["now"]}))
        self.incidents.restore(state["incidents"])
        if self.budget and state["budget"]:
            self.budget.restore(state["budget"])

    def decide(
        self, evidence: Sequence[EvidenceUpdate], timeline: Timeline, *, quiet: bool = False
    ) -> IncidentChanges:
        """For one piece of input. Its findings are taken in the order of their lines."""
        clock, changes = self._clock.advance(timeline.times), IncidentChanges()
        findings = [finding for gathered in evidence for finding in gathered.findings]
        for finding in sorted(findings, key=lambda finding: finding.line):
            self.incidents.now = float(clock[np.searchsorted(timeline.lines, finding.line)])
            if update := self.incidents.consider(finding, quiet=quiet):
                changes.updates.append(update)
        if len(clock):
            self.incidents.now = float(clock[-1])
        grown = {}
        for gathered in evidence:
            for episode, records in gathered.counts.items():
                if one := self.incidents.grow(episode, records, gathered.kind, gathered.figures[episode]):
                    changes.incident_of[episode], grown[one.opening.id] = one.opening.id, one
        changes.grown = {name: incident.as_it_stands() for name, incident in grown.items()}
        return changes

    def status(self) -> dict[str, float | None]:
        budget, now = self.budget, self.incidents.now
        return {
            "threshold": self._threshold,
            "evidence_needed": round(budget.bar(now), 2) if budget else None,
            "budget_per_day": budget.per_day if budget else None,
            "budget_used": budget.used(now) if budget else None,
        }
