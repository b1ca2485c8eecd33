"""How the latest run is doing, and the totals of all runs."""

from __future__ import annotations

from typing import Any

from streamdet._state import hangs, incidents, lock, mutes, outbox, traffic
from streamdet._state.database import Database
from streamdet._text.moments import rfc3339


def evictions_in(engine: dict[str, Any]) -> dict[str, int]:
    """By table, from an engine's status: those of each kind of record, and those that all share."""
    of_kinds = {
        f"{kind}/{table}": count
        for kind, lane in engine.get("kinds", {}).items()
        for table, count in lane.get("evictions", {}).items()
    }
    return of_kinds | {table: count for table, count in engine.get("evictions", {}).items() if count}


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
        "streams": run.get("streams", []),
        "losses": database.fact("losses", {}),
        "latest_event": rfc3339(event_time),
        "lag_s": None if event_time is None else round(read_at - event_time, 1),
        "idle_s": round(now - read_at, 1) if running and read_at else None,
        "progress": run.get("progress"),
        "unread_bytes": run.get("unread_bytes"),
        "clocks": [],
        **run.get("engine", {"kinds": {}}),
        "evictions": evictions_in(run.get("engine", {})),
        "hangs": hangs.read(database.directory),
        "incidents": incidents.totals(database),
        "mutes": len(mutes.active(database, now)),
        "undelivered": outbox.counts(database),
        "in_use": run.get("in_use"),
    }
