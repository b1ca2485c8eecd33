"""Why a page without incidents may be no all-clear."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from streamdet._text.amounts import counted

_NAMED = 3
_MINOR_SHARE = 0.01  # most sites have some kind of record that is too rare to learn from


@dataclass(frozen=True)
class Coverage:
    was_read: bool
    was_scored: bool
    """Whether the detectors have scored any record."""
    doubts: list[str]

    @property
    def headline(self) -> str:
        """For a directory that has no incidents."""
        if not self.was_read:
            return "Nothing has been read"
        return "No incidents" if self.was_scored else "Nothing has been scored"


def coverage_of(status: dict[str, Any]) -> Coverage:
    lanes = status["kinds"]
    few = _MINOR_SHARE * sum(lane["records"] for lane in lanes.values())
    doubts = [
        f"The {kind} records have not been scored{', only read for signs' if lane.get('signs') else ''}: "
        f"the detectors need {lane['warm_up']:,} to learn from, and have had {lane['records']:,}."
        for kind, lane in lanes.items()
        if lane["warm_up"]
        and lane["records_since_fit"] is None
        and (lane["records"] >= few or not lane.get("signs"))
    ]
    was_scored = any(lane["records_since_fit"] is not None for lane in lanes.values())
    if lanes and not any(lane["warm_up"] for lane in lanes.values()):
        has_signs = any(lane.get("signs") for lane in lanes.values())
        doubts.append(f"These logs are only {'read for signs' if has_signs else 'counted'}, not scored.")
    if unknown := [one["name"] for one in status["streams"] if not one["understood"]]:
        more = f" and {len(unknown) - _NAMED} more" if len(unknown) > _NAMED else ""
        doubts.append(f"Not understood: {', '.join(unknown[:_NAMED])}{more}.")
    if status["rejected"] > status["good"]:
        doubts.append(f"Most of the input was rejected: {counted(status['rejected'], 'line')}.")
    return Coverage(bool(status["good"]), was_scored, doubts)
