"""From scored rows of every kind to alerts."""

import math
from collections.abc import Sequence
from typing import Any

from streamdet._engine.alerts.budget import Budget
from streamdet._engine.alerts.incidents import Incidents
from streamdet._engine.alerts.sightings import Decisions
from streamdet._engine.evidence.episodes import Least
from streamdet._engine.evidence.judge import Judge, Judgement
from streamdet._engine.evidence.leaders import Leaders
from streamdet._engine.models.ensemble import MAX_SURPRISE
from streamdet._engine.settings import Settings


class Alarm:
    def __init__(self, settings: Settings) -> None:
        self.budget = Budget(settings.budget_per_day) if settings.threshold is None else None
        self.incidents = Incidents(self.budget, group=settings.group)
        self.leaders = Leaders(settings.leaders)
        least_tail = max(1 - (settings.threshold or 0), 10**-MAX_SURPRISE)
        self._least = Least(self.budget.floor if self.budget else 0.0, abs(math.log10(least_tail)))
        self._group, self._threshold = settings.group, settings.threshold
        self._judges: dict[str, Judge] = {}

    def judge_of(self, kind: str) -> Judge:
        if kind not in self._judges:
            self._judges[kind] = Judge(self._least, self.leaders, group=self._group)
        return self._judges[kind]

    def state(self) -> dict[str, Any]:
        return {"incidents": self.incidents.state(), "budget": self.budget and self.budget.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.incidents.restore(state["incidents"])
        if self.budget and state["budget"]:
            self.budget.restore(state["budget"])

    def decide(self, judgements: Sequence[Judgement], *, quiet: bool = False) -> Decisions:
        """For one piece of one stream. Its findings are taken in the order of their lines."""
        findings = [finding for judgement in judgements for finding in judgement.findings]
        findings.sort(key=lambda finding: finding.line)
        decisions = Decisions(
            [seen for one in findings if (seen := self.incidents.consider(one, quiet=quiet))]
        )
        for judgement in judgements:
            for episode, records in judgement.counts.items():
                if grown := self.incidents.count(episode, records):
                    decisions.incident_of[episode], decisions.counts[grown[0]] = grown
        return decisions

    def status(self) -> dict[str, float | None]:
        budget, now = self.budget, self.incidents.now
        return {
            "threshold": self._threshold,
            "evidence_needed": round(budget.bar(now), 2) if budget else None,
            "budget_per_day": budget.per_day if budget else None,
            "budget_used": budget.used(now) if budget else None,
        }
