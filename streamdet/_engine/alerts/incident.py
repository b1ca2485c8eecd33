"""One incident: what it holds, how it is told, and how it is saved."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from streamdet._api.alert import Alert, Reason
from streamdet._engine.cases.telling import MAX_FINDINGS
from streamdet._engine.checkpoint.store import as_key
from streamdet._engine.evidence.figures import Figure
from streamdet._engine.evidence.findings import CASE
from streamdet._text.amounts import rounded


@dataclass(eq=False)
class Incident:
    opening: Alert
    fields: dict[str, Any]
    """The common fields of the opening alert's record."""
    heard_at: float
    spoken_evidence: float = 0.0
    """Zero while it has only been muted."""
    counts: dict[Hashable, int] = field(default_factory=dict)
    """Records, by episode."""
    by_kind: dict[str, Alert] = field(default_factory=dict)
    """The strongest finding in each kind of log."""
    figures: dict[tuple[str, str], Figure] = field(default_factory=dict)
    """The highest so far, by kind and feature."""
    stages: set[str] = field(default_factory=set)
    """Those of an intrusion that its alerts have told."""
    listed: bool = False
    """Heard of since this process started."""

    def note_figures(self, kind: str, figures: dict[str, Figure]) -> None:
        for feature, figure in figures.items():
            self.figures[kind, feature] = max(figure, self.figures.get((kind, feature), figure))

    def with_other_kinds(self, alert: Alert, kind: str) -> Alert:
        others = [self.by_kind[name] for name in self._kinds_to_cite(kind)]
        return _told_together([alert, *others])

    def as_it_stands(self) -> Alert:
        """Its strongest findings with their latest figures, under the id and time of its opening."""
        strongest = max(self.by_kind, key=lambda kind: self.by_kind[kind].evidence)
        alert = _told_together([self._latest(kind) for kind in (strongest, *self._kinds_to_cite(strongest))])
        first = self.opening
        return replace(
            alert, id=first.id, incident=first.id, time=first.time, count=sum(self.counts.values())
        )

    def state(self) -> dict[str, Any]:
        return {
            "opening": _plain(self.opening),
            "fields": self.fields,
            "heard_at": self.heard_at,
            "spoken_evidence": self.spoken_evidence,
            "counts": list(self.counts.items()),
            "by_kind": {kind: _plain(alert) for kind, alert in self.by_kind.items()},
            "figures": list(self.figures.items()),
            "stages": sorted(self.stages),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Incident:
        return cls(
            _alert(state["opening"]),
            state["fields"],
            state["heard_at"],
            state["spoken_evidence"],
            dict(map(as_key, state["counts"])),
            {kind: _alert(plain) for kind, plain in state["by_kind"].items()},
            {as_key(key): Figure(*plain) for key, plain in state.get("figures", ())},
            set(state.get("stages", ())),
        )

    def _kinds_to_cite(self, leading: str) -> list[str]:
        """A case is a sentence or two already, so only one other joins it, and only to say something else."""
        others = [kind for kind in self.by_kind if kind != leading]
        if CASE not in (leading, *others):
            return others
        others = [kind for kind in others if self.by_kind[kind].behaviour != self.by_kind[leading].behaviour]
        return sorted(others, key=lambda kind: (kind != CASE, -self.by_kind[kind].evidence))[:1]

    def _latest(self, kind: str) -> Alert:
        alert = self.by_kind[kind]
        lead, *others = alert.reasons
        figure = self.figures.get((kind, lead.feature))
        if not figure or not isinstance(lead.value, int | float) or rounded(figure.value) <= lead.value:
            return alert
        findings = [
            one | {"summary": figure.summary} if one["summary"] == alert.summary else one
            for one in alert.findings
        ]
        reasons = replace(lead, value=rounded(figure.value)), *others
        return replace(alert, summary=figure.summary, reasons=reasons, findings=findings)


def _told_together(alerts: list[Alert]) -> Alert:
    reasons = tuple(reason for one in alerts for reason in one.reasons)
    findings = {(each["time"], each["summary"]): each for one in alerts for each in one.findings}
    return replace(
        alerts[0],
        summary="; also, ".join(one.summary for one in alerts),
        reasons=reasons,
        findings=sorted(list(findings.values())[:MAX_FINDINGS], key=lambda each: each["time"] or ""),
    )


def _plain(alert: Alert) -> dict[str, Any]:
    """Under the names of its fields, which are public. Not `asdict`, whose deep copies are slow."""
    return vars(alert) | {"reasons": [vars(reason) for reason in alert.reasons]}


def _alert(plain: dict[str, Any]) -> Alert:
    return replace(Alert(**plain), reasons=tuple(Reason(**reason) for reason in plain["reasons"]))
