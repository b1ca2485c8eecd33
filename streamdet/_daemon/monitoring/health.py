"""How a running `watch` is doing, as one value that other threads may read."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

from streamdet._daemon.hangs.watchdog import Hang
from streamdet._text.amounts import counted, length_of_time

STALLED_S = 180.0  # longer than the engine waits for a fit


@dataclass(frozen=True)
class SinkHealth:
    waiting: int
    is_failing: bool
    failures: int
    results: dict[str, int]


@dataclass(frozen=True)
class Health:
    """Times named `*_at` are by the wall clock."""

    taken: float = field(default_factory=time.monotonic)
    is_ready: bool = False
    good: int = 0
    skipped: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    losses: dict[str, int] = field(default_factory=dict)
    per_second: float = 0.0
    last_record_at: float | None = None
    lag_s: float | None = None
    backlog_read: float = 1.0
    unread_bytes: int | None = None
    engine: dict[str, Any] = field(default_factory=dict)
    alerts: dict[str, int] = field(default_factory=dict)
    sinks: dict[str, SinkHealth] = field(default_factory=dict)
    hangs: tuple[Hang, ...] = ()

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.taken

    def condition(self) -> str:
        if any(hang.is_blocking for hang in self.hangs) or (self.is_ready and self.age_s > STALLED_S):
            return "stalled"
        return "ok" if self.is_ready else "starting"

    def line(self) -> str:
        """For the terminal and `systemctl status`. Trouble comes first, as the end may be cut off."""
        kinds = self.engine.get("kinds", {}).values()
        if not kinds:
            state = "waiting for records"
        elif any(kind["detectors"] for kind in kinds) or not (
            ranked := [one for one in kinds if one["warm_up"]]
        ):
            state = "watching"
        elif (share := max(kind["records"] / kind["warm_up"] for kind in ranked)) < 1:
            state = f"warming up {share:.0%}"
        else:
            state = "not scoring"
        failing = [
            f"{name} failing ({one.waiting:,} waiting)" for name, one in self.sinks.items() if one.is_failing
        ]
        quiet_s = time.time() - self.last_record_at if self.last_record_at else 0
        rejected = sum(self.rejected.values())
        parts = [
            state,
            *(hang.text for hang in self.hangs),
            *failing,
            counted(self.good, "record"),
            f"none for {length_of_time(quiet_s)}" if quiet_s >= 10 else f"{self.per_second:,.0f}/s",
            counted(sum(self.alerts.values()), "alert"),
            f"{rejected:,} rejected" if rejected else "",
        ]
        return " | ".join(filter(None, parts))
