"""An alert, with its reasons and its severity."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from streamdet._text.moments import rfc3339

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Side = Literal["inside", "outside"]

# Where medium, high and critical begin, in an alert that was made without a grade.
_SURPRISE_STEPS = (4.0, 6.0, 9.0)
_EVIDENCE_STEPS = (8.0, 20.0, 50.0)


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A feature that drove the score, in the log's own units."""

    feature: str
    value: float | str | None
    usual: float | str | None


@dataclass(frozen=True, kw_only=True)
class Alert:
    """An incident, as it stood when it crossed the threshold. Its text comes from the log: escape it."""

    id: str
    time: float | None
    """Event time in seconds since 1970 UTC, or None for a log without times."""
    entity: str | None
    rank: float
    surprise: float
    summary: str
    reasons: tuple[Reason, ...]
    detectors: dict[str, float]
    count: int
    record: dict[str, Any]
    behaviour: str
    """What kind of thing happened, such as `scan` or `beacon`."""
    evidence: float
    """The entity's surprise summed over time. Incidents are ordered by it."""
    incident: str
    """The `id` of the alert that opened the incident."""
    fields: dict[str, Any] = field(default_factory=dict, compare=False)
    """The record's common fields, as in `Batch.fields`, for encodings with a schema of their own."""
    findings: Sequence[dict[str, Any]] = ()
    """Its strongest signs, at most ten: `time`, `behaviour`, `summary`, `technique` and `record`."""
    hosts: Sequence[str] = ()
    """In an outbreak, those that take part. `entity` is the first of them."""
    side: Side | None = None
    """None if the entity is not an address."""
    check: str = ""
    """What to check first."""
    grade: Severity | None = None
    """Read it as `severity`."""
    names: dict[str, str] = field(default_factory=dict, compare=False)
    """For the addresses that it mentions, where one is known. `summary` has them too."""
    owners: dict[str, dict[str, str | None]] = field(default_factory=dict, compare=False)
    """Likewise, an `owner` and a `country` from `--geoip`."""

    def __post_init__(self) -> None:
        for name in ("findings", "hosts"):
            object.__setattr__(self, name, list(getattr(self, name)))  # as JSON gives them back

    @property
    def severity(self) -> Severity:
        """By consequence and confidence."""
        if self.grade:
            return self.grade
        steps = bisect_right(_SURPRISE_STEPS, self.surprise), bisect_right(_EVIDENCE_STEPS, self.evidence)
        return SEVERITIES[max(steps)]

    def to_dict(self) -> dict[str, Any]:
        """The alert's output fields, ready for JSON."""
        reasons = [dict(vars(reason)) for reason in self.reasons]
        shown = {**vars(self), "time": rfc3339(self.time), "reasons": reasons, "severity": self.severity}
        del shown["fields"], shown["grade"]
        return shown
