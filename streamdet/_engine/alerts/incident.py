"""One incident: what it holds, how it is told, and how it is saved."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from streamdet._api.alert import Alert, Reason, Severity
from streamdet._engine.cases.telling import MAX_FINDINGS
from streamdet._engine.checkpoint.store import as_key
from streamdet._engine.evidence.figures import Figure
from streamdet._engine.evidence.findings import CASE, Finding
from streamdet._engine.evidence.severity import GOT_IN, is_urgent, level, outbreak_check, strength
from streamdet._text.amounts import rounded

_PLAIN_FIELDS = (
    "actor",
    "severity",
    "told",
    "is_rhythm",
    "held_at",
    "hosts",
    "named_hosts",
    "retell_at",
    "peers",
    "named_peers",
    "told_at",
)
_MAX_HOSTS, _MAX_PEERS = 4096, 256
_BREATH_S = 600.0  # what happens within this is one move
# An outbreak speaks for each host up to this many, and then each time that they grow so many times.
_SPREAD = 3


@dataclass(eq=False)
class Incident:
    opening: Alert
    fields: dict[str, Any]
    """The common fields of the opening alert's record."""
    heard_at: float
    actor: str
    severity: Severity = "low"
    told: Severity | None = None
    """The highest severity of its alerts. None while it has only been muted or held back."""
    is_rhythm: bool = False
    held_at: float | None = None
    hosts: dict[str, str] = field(default_factory=dict)
    """By actor, the address of each host that has joined the first."""
    named_hosts: int = 0
    """How many of those its alerts have named."""
    retell_at: float | None = None
    peers: list[str] = field(default_factory=list)
    """Those that its host has got into, or beacons to."""
    named_peers: int = 0
    told_at: float = 0.0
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

    @property
    def is_poll(self) -> bool:
        """A harmless one is no news from another host, or from the same host's next address."""
        return self.is_rhythm and not is_urgent(self.severity)

    @property
    def has_unnamed_hosts(self) -> bool:
        return len(self.hosts) > self.named_hosts and not self.is_poll

    def is_joiner(self, finding: Finding) -> bool:
        return finding.actor != self.actor and (finding.likeness is not None or finding.actor in self.hosts)

    def would_be_news(self, finding: Finding, now: float) -> bool:
        severity = finding.alert.severity
        if self.told is None or (is_urgent(severity) and level(severity) > level(self.told)):
            return True
        if self.is_joiner(finding):
            hosts, named = len(self.hosts) + 2, self.named_hosts + 1
            has_spread = hosts <= _SPREAD or hosts >= _SPREAD * named
            return has_spread and finding.actor not in self.hosts and not self.is_poll
        if self._has_new_peer(finding) and now - self.told_at >= _BREATH_S:
            peers = len(self.peers) + 1
            if (peers <= _SPREAD and finding.victim) or peers >= _SPREAD * max(self.named_peers, _SPREAD):
                return True
        if CASE in (finding.kind, *self.by_kind):
            # The detectors find, moments later, what the signs have just told.
            is_echo = finding.kind != CASE and now - self.told_at < _BREATH_S
            new = set(finding.stages) - self.stages
            return not is_echo and bool(new & GOT_IN if self.told == "critical" else new)
        return finding.kind not in self.by_kind

    def join(self, finding: Finding, now: float) -> None:
        self.heard_at = max(self.heard_at, now)
        self.severity = max(self.severity, finding.alert.severity, key=level)
        self.is_rhythm |= finding.cumulative
        if self._has_new_peer(finding):
            self.peers.append(finding.victim or finding.peer)
        if not self.is_joiner(finding):
            self.by_kind[finding.kind] = max(
                self.by_kind.get(finding.kind, finding.alert), finding.alert, key=strength
            )
        elif len(self.hosts) < _MAX_HOSTS:
            self.hosts[finding.actor] = finding.alert.entity or ""

    def note_told(self, finding: Finding, now: float) -> None:
        self.stages |= set(finding.stages)
        self.told_at, self.named_peers = now, len(self.peers)
        self.severity = self.told = max(self.severity, finding.alert.severity, key=level)
        self.held_at, self.named_hosts, self.retell_at = None, len(self.hosts), None

    def alert_for(self, finding: Finding, *, spoken: bool) -> Alert:
        if self.is_joiner(finding):
            return self._as_outbreak(finding.alert)
        if not spoken and finding.kind != CASE and self._leading_kind() == CASE:
            own = {name: getattr(finding.alert, name) for name in ("id", "time", "count", "record")}
            return replace(self.as_it_stands(), **own)
        others = [self.by_kind[name] for name in self._kinds_to_cite(finding.kind)]
        return self._as_own(_told_together([finding.alert, *others]))

    def retold(self, time: float | None) -> Alert:
        """With the hosts that have joined since its last alert."""
        self.named_hosts, self.retell_at = len(self.hosts), None
        alert_id = hashlib.blake2b(f"{self.opening.id}{len(self.hosts)}".encode(), digest_size=8).hexdigest()
        return replace(self.as_it_stands(), id=alert_id, time=time)

    def note_figures(self, kind: str, figures: dict[str, Figure]) -> None:
        for feature, figure in figures.items():
            self.figures[kind, feature] = max(figure, self.figures.get((kind, feature), figure))

    def as_it_stands(self) -> Alert:
        """Its strongest findings with their latest figures, under the id and time of its opening."""
        strongest = self._leading_kind()
        alert = _told_together([self._latest(kind) for kind in (strongest, *self._kinds_to_cite(strongest))])
        alert = self._as_outbreak(alert) if self.hosts else self._as_own(alert)
        return replace(alert, id=self.opening.id, time=self.opening.time, count=sum(self.counts.values()))

    def state(self) -> dict[str, Any]:
        return {
            "opening": _plain(self.opening),
            "fields": self.fields,
            "heard_at": self.heard_at,
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "counts": list(self.counts.items()),
            "by_kind": {kind: _plain(alert) for kind, alert in self.by_kind.items()},
            "figures": list(self.figures.items()),
            "stages": sorted(self.stages),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Incident:
        opening = _alert(state["opening"])
        by_kind = {kind: _alert(plain) for kind, plain in state["by_kind"].items()}
        if "actor" not in state:  # version 1
            severity = max((alert.severity for alert in (opening, *by_kind.values())), key=level)
            told = severity if state["spoken_evidence"] else None
            state = state | {"actor": opening.entity or "", "severity": severity, "told": told}
        return cls(
            opening,
            state["fields"],
            state["heard_at"],
            **{name: state[name] for name in _PLAIN_FIELDS if name in state},
            counts=dict(map(as_key, state["counts"])),
            by_kind=by_kind,
            figures={as_key(key): Figure(*plain) for key, plain in state.get("figures", ())},
            stages=set(state.get("stages", ())),
        )

    def _has_new_peer(self, finding: Finding) -> bool:
        peer = finding.victim or (finding.peer if finding.cumulative and CASE not in self.by_kind else "")
        return bool(peer) and peer not in self.peers and len(self.peers) < _MAX_PEERS

    def _leading_kind(self) -> str:
        """A case tells more than a detector's finding that is as severe, unless both tell the same."""
        behaviours = [one.behaviour for one in self.by_kind.values()]
        ranks = {
            kind: (level(one.severity), kind == CASE and behaviours.count(one.behaviour) == 1, one.evidence)
            for kind, one in self.by_kind.items()
        }
        return max(ranks, key=ranks.__getitem__, default="")

    def _as_own(self, alert: Alert) -> Alert:
        hosts = [self.opening.entity or "", *self.hosts.values()] if self.hosts else []
        grade = max(self.severity, alert.severity, key=level)
        return replace(alert, incident=self.opening.id, grade=grade, hosts=hosts)

    def _as_outbreak(self, alert: Alert) -> Alert:
        summary = f"{len(self.hosts) + 1:,} hosts are doing the same. {alert.summary}"
        return replace(
            self._as_own(alert),
            entity=self.opening.entity,
            summary=summary,
            check=outbreak_check(alert.check),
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
