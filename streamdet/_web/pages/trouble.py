"""What in a status needs somebody's attention."""

from __future__ import annotations

from typing import Any

from streamdet._text.amounts import counted, length_of_time

_SILENT_S = 60.0  # a daemon writes every ten seconds


def trouble_in(status: dict[str, Any]) -> list[str]:
    found = list(status["hangs"])
    if (status["silent_s"] or 0) > _SILENT_S:
        found.append(f"The daemon has written nothing for {length_of_time(status['silent_s'])}.")
    if unknown := sum(not one["understood"] for one in status["streams"]):
        found.append(f"{counted(unknown, 'log')} {'is' if unknown == 1 else 'are'} not understood.")
    if clocks := len(status["clocks"]):
        found.append(f"{counted(clocks, 'clock')} {'is' if clocks == 1 else 'are'} off.")
    if status["rejected"] > status["good"]:
        found.append("Most lines have been rejected.")
    for sink, alerts in status["undelivered"].items():
        found.append(f"Sink {sink} has yet to take {counted(alerts, 'alert')}.")
    return found
