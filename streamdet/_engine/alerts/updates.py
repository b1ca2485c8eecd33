"""What the engine says about incidents as they go on, for whoever keeps a record of them."""

from dataclasses import dataclass, field
from typing import Any

from streamdet._api.alert import Alert

DIGEST, OUTBREAK = "digest", "outbreak"
"""These stand for the kind of an update that no one record has brought."""


@dataclass(frozen=True)
class IncidentUpdate:
    """An incident opened, grew or went on."""

    incident: str
    alert: Alert
    spoken: bool
    muted: bool
    fields: dict[str, Any]
    """The record's common fields."""
    example: dict[str, Any]
    """JSON to hand back with a verdict."""
    line: int = 0
    held: bool = False
    """The budget has kept all of the incident's alerts back."""


@dataclass
class IncidentChanges:
    updates: list[IncidentUpdate] = field(default_factory=list)
    grown: dict[str, Alert] = field(default_factory=dict)
    """Each incident that grew, as it now stands."""
    incident_of: dict[Any, str] = field(default_factory=dict)
    """By episode."""

    @property
    def counts(self) -> dict[str, int]:
        """The records so far of each incident that grew."""
        return {incident: alert.count for incident, alert in self.grown.items()}

    @property
    def alerts(self) -> list[Alert]:
        return [update.alert for update in self.updates if update.spoken]
