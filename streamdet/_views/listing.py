"""`streamdet incidents` and `streamdet mute --list`."""

from __future__ import annotations

import time
from pathlib import Path

from streamdet._state import incidents, mutes
from streamdet._state.database import visit
from streamdet._state.incidents import Incident, Selection
from streamdet._views import terminal
from streamdet._views.wording import moment, plural, span, words

_SHORT_ID = 8


def list_incidents(directory: Path, wanted: Selection, as_json: bool | None) -> None:
    with visit(directory) as database:
        found, matching = incidents.select(database, wanted)
        total = incidents.totals(database)["total"]
    is_json = terminal.wants_json(as_json)
    for incident in found:
        if is_json:
            terminal.show_json(incident.to_dict())
        else:
            headline(incident, incident.id[:_SHORT_ID])
            terminal.line()
    if not found:
        terminal.remark(f"no incident matches, of {total:,}" if total else "no incident has been recorded")
    elif not is_json:
        share = plural(matching, "incident") if len(found) == matching else f"{len(found):,} of {matching:,}"
        terminal.remark(f"listed {share}; `streamdet explain ID` tells the story of one")


def headline(incident: Incident, shown_id: str) -> None:
    alert = incident.alert
    terminal.line(
        ("dim", shown_id),
        moment(incident.time),
        ("bold", alert["entity"] or ""),
        ("red", words(alert["behaviour"])),
        ("dim", f"evidence {alert['evidence']:.1f}"),
        ("green" if incident.verdict == "ok" else "red", f"[{incident.verdict}]" if incident.verdict else ""),
        "[muted]" if incident.muted else "",
    )
    terminal.paragraph(alert["summary"])
    terminal.paragraph(incident.note and f"note: {incident.note}", style="dim")


def list_mutes(directory: Path, as_json: bool | None) -> None:
    with visit(directory) as database:
        active = mutes.active(database, time.time())
    if not active:
        terminal.remark("nothing is muted")
    elif terminal.wants_json(as_json):
        for mute in active:
            terminal.show_json(mute.to_dict())
    else:
        terminal.table([(str(m.id), str(m.rule), lifetime(m), m.note) for m in active], indent=0)


def lifetime(mute: mutes.Mute) -> str:
    if mute.expires_at is None:
        return "until undone"
    return f"until {moment(mute.expires_at)} UTC (in {span(max(0, mute.expires_at - time.time()))})"
