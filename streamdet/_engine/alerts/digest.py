"""One alert a day for all that the budget has held back."""

import hashlib
import math
from collections import Counter
from typing import Any

from streamdet._api.alert import Alert, Reason
from streamdet._engine.alerts.updates import DIGEST, IncidentUpdate
from streamdet._engine.cases.case import DAY_S
from streamdet._engine.cases.telling import MAX_FINDINGS
from streamdet._engine.evidence.severity import level
from streamdet._text.amounts import counted
from streamdet._text.clipping import clipped
from streamdet._text.moments import rfc3339

_MAX_REASONS = 5


class Digest:
    def __init__(self) -> None:
        self.due_at = math.inf
        self.total = 0
        """Held back since this process started, and not told since."""
        self._behaviours: Counter[str] = Counter()
        self._strongest: dict[str, tuple[int, float, dict[str, Any]]] = {}

    @property
    def waiting(self) -> int:
        return self._behaviours.total()

    def hold(self, alert: Alert, now: float) -> None:
        self.due_at, self.total = min(self.due_at, now + DAY_S), self.total + 1
        self._behaviours[alert.behaviour] += 1
        finding: dict[str, Any] = {
            "time": rfc3339(alert.time),
            "behaviour": alert.behaviour,
            "summary": alert.summary,
        }
        finding |= {"technique": None, "record": clipped(alert.record)}
        self._strongest[alert.id] = level(alert.severity), alert.evidence, finding
        by_strength = sorted(self._strongest.items(), key=lambda one: (-one[1][0], -one[1][1]))
        self._strongest = dict(by_strength[:MAX_FINDINGS])

    def release(self, opening: Alert, held_at: float) -> None:
        """It has been told after all."""
        self.total = max(self.total - 1, 0)
        if held_at + DAY_S >= self.due_at:
            self._behaviours -= Counter([opening.behaviour])
            self._strongest.pop(opening.id, None)

    def tell(self, time: float | None) -> IncidentUpdate | None:
        behaviours, strongest, count = self._behaviours, list(self._strongest.values()), self.waiting
        alert_id = hashlib.blake2b(f"{DIGEST}{self.due_at}{time}".encode(), digest_size=8).hexdigest()
        self.due_at, self._behaviours, self._strongest = math.inf, Counter(), {}
        if not count:
            return None
        commonest = behaviours.most_common(_MAX_REASONS)
        sorts = ", ".join(f"{name.replace('_', ' ')} {number:,}" for name, number in commonest)
        findings = [finding for *_, finding in strongest]
        summary = f"The budget held back {counted(count, 'lesser incident')} in a day ({sorts})"
        alert = Alert(
            id=alert_id,
            incident=alert_id,
            time=time,
            entity=None,
            rank=0.0,
            surprise=0.0,
            evidence=0.0,
            summary=summary + "".join(f". The strongest: {one['summary']}" for one in findings[:1]),
            reasons=tuple(Reason(feature=name, value=number, usual=0) for name, number in commonest),
            detectors={},
            count=count,
            record=findings[0]["record"] if findings else {},
            behaviour=DIGEST,
            findings=findings,
            check="Check them with `streamdet incidents --held`, which needs --state.",
            grade="low",
        )
        return IncidentUpdate(alert_id, alert, True, False, {}, {"kind": DIGEST})

    def state(self) -> dict[str, Any]:
        due_at = self.due_at if self.due_at < math.inf else None
        return {"due_at": due_at, "behaviours": self._behaviours, "strongest": self._strongest}

    def restore(self, state: dict[str, Any]) -> None:
        self.due_at, self._behaviours = state["due_at"] or math.inf, Counter(state["behaviours"])
        self._strongest = {name: tuple(one) for name, one in state["strongest"].items()}
