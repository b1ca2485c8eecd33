"""`streamdet status`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamdet._state.database import visit
from streamdet._state.status import read_status
from streamdet._text.amounts import counted, length_of_time
from streamdet._views.terminal import output

_STALE_S = 60.0


def show_status(directory: Path, *, as_json: bool) -> None:
    with visit(directory) as database:
        status = read_status(database, time.time())
    if as_json:
        output.show_json(status)
    else:
        output.table(list(_rows(status)), indent=0)


def _rows(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Process", _process(status)
    yield from _titled("Hangs", status["hangs"])
    for at, source in enumerate(status["sources"]):
        yield "" if at else "Sources", "stdin" if source == "-" else source
    yield "Lines", "{good:,} good, {skipped:,} skipped, {rejected:,} rejected".format_map(status)
    for reason, lines in status["rejected_by_reason"].items():
        yield "", f"{lines:,} {reason} in the latest run"
    yield from _titled("Not understood", [one["name"] for one in status["streams"] if not one["understood"]])
    for at, (code, number) in enumerate(status["losses"].items()):
        yield "" if at else "Losses", f"{code.replace('_', ' ')}: {number:,}"
    evictions = Counter(status["evictions"]).most_common()
    yield from _titled("Evictions", [f"{number:,} from {table}" for table, number in evictions])
    if status["latest_event"]:
        yield "Latest event", status["latest_event"]
    yield from _titled("Clocks", [one["summary"] for one in status["clocks"]])
    if status["idle_s"] is not None:
        yield "Lag", _lag(status)
    for kind, lane in status["kinds"].items():
        yield from _models(kind, lane, has_times=bool(status["latest_event"]))
    if status.get("threshold"):
        yield "Threshold", f"a fused rank of {status['threshold']}"
    elif status.get("budget_per_day"):
        needed = status["evidence_needed"]
        yield "Threshold", f"evidence of {needed:.1f}, set by the budget" if needed else "only what is urgent"
        yield "Budget", f"{status['budget_used']} used, of {status['budget_per_day']:.3g} a day"
    yield (
        "Incidents",
        "{total:,}: {open:,} to review, {bad:,} bad, {ok:,} ok, {muted:,} muted".format_map(
            status["incidents"]
        ),
    )
    if held := status["incidents"]["held"]:
        yield "Held back", f"{held:,} by the budget; `streamdet incidents --held` lists them"
    yield "Mutes", f"{status['mutes']:,} in force"
    for label, alerts in status["undelivered"].items():
        yield "Undelivered", f"{counted(alerts, 'alert')} for sink {label}"


def _titled(title: str, lines: list[str]) -> Iterator[tuple[str, str]]:
    return (("" if at else title, line) for at, line in enumerate(lines))


def _process(status: dict[str, Any]) -> str:
    if not status["command"]:
        return "starting" if status["running"] else "nothing has run yet"
    if not status["running"]:
        return f"not running; {status['command']} last wrote at {status['updated']}"
    silent_s = status["silent_s"]
    stale = f", but has written nothing for {length_of_time(silent_s)}" if silent_s > _STALE_S else ""
    return f"{status['command']} is running (process {status['pid']}, since {status['started']}){stale}"


def _lag(status: dict[str, Any]) -> str:
    parts = [f"last read {length_of_time(max(0, status['idle_s']))} ago"]
    if (lag := status["lag_s"]) is not None:
        parts.insert(0, f"{length_of_time(abs(lag))} {'behind' if lag >= 0 else 'ahead of'} the clock")
    if status["progress"] is not None and status["progress"] < 1:
        parts.append(f"{status['progress']:.0%} through the backlog")
    if status["unread_bytes"]:
        parts.append(f"{status['unread_bytes']:,} bytes unread")
    return "; ".join(parts)


def _models(kind: str, lane: dict[str, Any], *, has_times: bool) -> Iterator[tuple[str, str]]:
    title = f"Models: {kind}"
    if not lane["warm_up"]:
        yield title, "none; it is read for signs" if lane.get("signs") else "none; it is only counted"
    elif lane["records_since_fit"] is None:
        yield title, f"warming up, {lane['records']:,} of {lane['warm_up']:,} records seen"
    else:
        yield title, ", ".join(lane["detectors"]) or "no detector is scoring"
        log_time = f" and {length_of_time(lane['seconds_since_fit'])} of log time" if has_times else ""
        yield "", f"fitted {counted(lane['records_since_fit'], 'record')}{log_time} ago"
