"""`streamdet incidents`."""

from __future__ import annotations

from pathlib import Path

from streamdet._state import incidents
from streamdet._state.database import visit
from streamdet._state.incidents import Incident, Selection
from streamdet._text.amounts import counted
from streamdet._views.terminal import output
from streamdet._views.wording import moment, words

_SHORT_ID = 8


def list_incidents(directory: Path, wanted: Selection, as_json: bool | None) -> None:
    with visit(directory) as database:
        found, matching = incidents.select(database, wanted)
        total = incidents.totals(database)["total"]
    is_json = output.wants_json(as_json)
    for incident in found:
        if is_json:
            output.show_json(incident.to_dict())
        else:
            headline(incident, incident.id[:_SHORT_ID])
            output.line()
    if not found:
        output.remark(f"no incident matches, of {total:,}" if total else "no incident has been recorded")
    elif not is_json:
        share = counted(matching, "incident") if len(found) == matching else f"{len(found):,} of {matching:,}"
        output.remark(f"listed {share}; `streamdet explain ID` tells the story of one")


def headline(incident: Incident, shown_id: str) -> None:
    alert = incident.alert
    output.line(
        ("dim", shown_id),
        _span(incident),
        ("red" if alert["severity"] in ("high", "critical") else "", alert["severity"]),
        ("bold", output.cut(alert["entity"] or "")),
        ("red", words(alert["behaviour"])),
        ("dim", f"evidence {alert['evidence']:.1f}"),
        ("green" if incident.verdict == "ok" else "red", f"[{incident.verdict}]" if incident.verdict else ""),
        "[still going on]" if incident.ongoing else "",
        "[muted]" if incident.muted else "",
        "[held back]" if incident.held else "",
    )
    output.paragraph(alert["summary"])
    output.paragraph(incident.note and f"note: {incident.note}", style="dim")


def _span(incident: Incident) -> str:
    start, end = moment(incident.time), moment(incident.last_time)
    return start if end in (start, "") else f"{start} to {end.removeprefix(start[:11])}"
