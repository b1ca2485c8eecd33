"""`streamdet status`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamdet._state import incidents, lock, mutes, outbox, traffic
from streamdet._state.database import Database, visit
from streamdet._text.moments import rfc3339
from streamdet._views import terminal
from streamdet._views.wording import plural, span

_STALE_S = 60.0


def show_status(directory: Path, *, as_json: bool) -> None:
    with visit(directory) as database:
        status = read_status(database, time.time())
    if as_json:
        terminal.show_json(status)
    else:
        terminal.table(list(_rows(status)), indent=0)


def read_status(database: Database, now: float) -> dict[str, Any]:
    run, running = database.fact("latest_run", {}), lock.is_held(database.directory)
    event_time, read_at, written_at = (run.get(name) for name in ("event_time", "read_at", "written_at"))
    return {
        "running": running,
        "pid": run.get("pid") if running else None,
        "command": run.get("command"),
        "sources": run.get("sources", []),
        "started": rfc3339(run.get("started_at")),
        "updated": rfc3339(written_at),
        "silent_s": round(now - written_at, 1) if running and written_at else None,
        **traffic.line_totals(database),
        "rejected_by_reason": run.get("rejected_by_reason", {}),
        "losses": database.fact("losses", {}),
        "latest_event": rfc3339(event_time),
        "lag_s": None if event_time is None else round(read_at - event_time, 1),
        "idle_s": round(now - read_at, 1) if running and read_at else None,
        "progress": run.get("progress"),
        "unread_bytes": run.get("unread_bytes"),
        **run.get("engine", {"kinds": {}}),
        "incidents": incidents.totals(database),
        "mutes": len(mutes.active(database, now)),
        "undelivered": outbox.counts(database),
        "in_use": run.get("in_use"),
    }


def _rows(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Process", _process(status)
    for at, source in enumerate(status["sources"]):
        yield "" if at else "Sources", "stdin" if source == "-" else source
    yield "Lines", "{good:,} good, {skipped:,} skipped, {rejected:,} rejected".format_map(status)
    for reason, lines in status["rejected_by_reason"].items():
        yield "", f"{lines:,} {reason} in the latest run"
    for at, (code, number) in enumerate(status["losses"].items()):
        yield "" if at else "Losses", f"{code.replace('_', ' ')}: {number:,}"
    if status["latest_event"]:
        yield "Latest event", status["latest_event"]
    if status["idle_s"] is not None:
        yield "Lag", _lag(status)
    for kind, lane in status["kinds"].items():
        yield from _models(kind, lane, has_times=bool(status["latest_event"]))
    if status.get("threshold"):
        yield "Threshold", f"a fused rank of {status['threshold']}"
    elif status.get("budget_per_day"):
        yield "Threshold", f"evidence of {status['evidence_needed']:.1f}, set by the budget"
        yield "Budget", f"{status['budget_used']} used, of {status['budget_per_day']:.3g} a day"
    yield (
        "Incidents",
        "{total:,}: {open:,} to review, {bad:,} bad, {ok:,} ok, {muted:,} muted".format_map(
            status["incidents"]
        ),
    )
    yield "Mutes", f"{status['mutes']:,} in force"
    for label, alerts in status["undelivered"].items():
        yield "Undelivered", f"{plural(alerts, 'alert')} for sink {label}"


def _process(status: dict[str, Any]) -> str:
    if not status["command"]:
        return "starting" if status["running"] else "nothing has run yet"
    if not status["running"]:
        return f"not running; {status['command']} last wrote at {status['updated']}"
    stale = (
        f", but has written nothing for {span(status['silent_s'])}" if status["silent_s"] > _STALE_S else ""
    )
    return f"{status['command']} is running (process {status['pid']}, since {status['started']}){stale}"


def _lag(status: dict[str, Any]) -> str:
    parts = [f"last read {span(max(0, status['idle_s']))} ago"]
    if (lag := status["lag_s"]) is not None:
        parts.insert(0, f"{span(abs(lag))} {'behind' if lag >= 0 else 'ahead of'} the clock")
    if status["progress"] is not None and status["progress"] < 1:
        parts.append(f"{status['progress']:.0%} through the backlog")
    if status["unread_bytes"]:
        parts.append(f"{status['unread_bytes']:,} bytes unread")
    return "; ".join(parts)


def _models(kind: str, lane: dict[str, Any], *, has_times: bool) -> Iterator[tuple[str, str]]:
    title = f"Models: {kind}"
    if lane["records_since_fit"] is None:
        yield title, f"warming up, {lane['records']:,} of {lane['warm_up']:,} records seen"
    else:
        yield title, ", ".join(lane["detectors"]) or "no detector is scoring"
        log_time = f" and {span(lane['seconds_since_fit'])} of log time" if has_times else ""
        yield "", f"fitted {plural(lane['records_since_fit'], 'record')}{log_time} ago"
