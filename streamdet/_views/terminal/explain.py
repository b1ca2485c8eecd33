"""`streamdet explain`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from streamdet._state import incidents
from streamdet._state.activity import Activity
from streamdet._state.database import visit
from streamdet._state.hosts import names
from streamdet._state.incidents import Incident
from streamdet._text.amounts import counted, length_of_time
from streamdet._text.moments import rfc3339
from streamdet._views.series import series_of
from streamdet._views.terminal import output
from streamdet._views.terminal.incidents import headline
from streamdet._views.wording import (
    amount,
    feedback_command,
    filled,
    leading,
    moment,
    pairs,
    ports,
    rarity,
    words,
)

_BLOCKS = " ▁▂▃▄▅▆▇█"
_COLUMNS = 60
_NAMES = 6


def explain(directory: Path, typed_id: str, *, as_json: bool, most_records: int | None) -> None:
    with visit(directory) as database:
        incident = incidents.find(database, typed_id)
        records = incidents.records(database, incident, most_records)
        known = names.best(database, incident.activity.peers, incident.last_time)
    if as_json:
        output.show_json(_as_dict(incident, records))
        return
    headline(incident, incident.id)
    output.paragraph(incident.alert["check"])
    if hosts := incident.alert["hosts"]:
        output.heading("Hosts")
        output.paragraph(", ".join(hosts))
    _show_findings(incident.alert["findings"], with_records=most_records != 0)
    _show_reasons(incident.alert)
    _show_timeline(incident)
    _show_commonest(incident.activity, known)
    output.heading("Detectors")
    ranks = [*sorted(incident.alert["detectors"].items(), key=lambda one: -one[1])]
    ranks.append(("fused", incident.alert["rank"]))
    output.table([(name, f"rank {rank}", rarity(rank)) for name, rank in ranks])
    output.line()
    if records:
        output.line(("bold", f"Records ({len(records)} of {incident.count:,})"))
    for record in records:
        output.paragraph(pairs(record))
        output.line()
    output.line(("bold", "Change the verdict" if incident.verdict else "Give a verdict"))
    for verdict in ("bad", "ok", "--undo"):
        if verdict != (incident.verdict or "--undo"):
            output.line(feedback_command(incident.id, verdict, directory), indent=2)


def _as_dict(incident: Incident, records: list[dict[str, Any]]) -> dict[str, Any]:
    activity = incident.activity
    timeline = [{"time": rfc3339(time), "records": n, "surprise": peak} for time, n, peak in activity.steps]
    return incident.to_dict() | {
        "timeline": timeline,
        "timeline_step_s": activity.step_s,
        "peers": activity.peers,
        "ports": activity.ports,
        "users": activity.users,
        "paths": activity.paths,
        "records": records,
    }


def _show_commonest(activity: Activity, known: dict[str, str]) -> None:
    sorts = {
        "Peers": activity.peers,
        "Ports": ports(activity.ports),
        "Users": activity.users,
        "Paths": activity.paths,
    }
    for title, counts in sorts.items():
        if counts:
            output.heading(title)
            # Not every record has a user or a path.
            records = activity.records if title in ("Peers", "Ports") else sum(counts.values())
            output.table(
                [
                    (f"{name} ({known[name]})" if name in known else name, counted(n, "record"))
                    for name, n in leading(counts, records, _NAMES)
                ]
            )


def _show_findings(findings: list[dict[str, Any]], *, with_records: bool) -> None:
    if findings:
        output.heading("Findings")
    for one in findings:
        technique = f"ATT&CK {one['technique']}" if one.get("technique") else ""
        output.line(one["time"] or "", ("bold", words(one["behaviour"])), ("dim", technique), indent=2)
        output.paragraph(one["summary"], indent=4)
        # A lone finding's record is among the incident's own, below.
        if with_records and len(findings) > 1:
            output.paragraph(pairs(filled(one["record"])), indent=4, style="dim")


def _show_reasons(alert: dict[str, Any]) -> None:
    output.heading(f"Reasons, at its strongest ({alert['time']})" if alert["time"] else "Reasons")
    output.table(
        [
            (
                one["feature"],
                amount(one["value"]),
                "" if one["usual"] is None else f"usual {amount(one['usual'])}",
            )
            for one in alert["reasons"]
        ]
    )


def _show_timeline(incident: Incident) -> None:
    series = series_of(incident.activity.steps, incident.activity.step_s, min(_COLUMNS, output.width() - 26))
    if series is None:
        return
    output.heading(f"Timeline ({length_of_time(series.step_s)} a column)")
    output.table(
        [
            ("records", _sparkline(series.records), f"peak {max(series.records):,}"),
            ("surprise", _sparkline(series.peaks), f"peak {max(series.peaks):.1f}"),
        ]
    )
    output.paragraph(f"{moment(series.start)} to {moment(series.end)} UTC", style="dim")


def _sparkline(values: list[int] | list[float]) -> str:
    top = max(values) or 1
    return "".join(_BLOCKS[math.ceil(value / top * (len(_BLOCKS) - 1))] for value in values)
