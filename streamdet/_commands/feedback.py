"""`streamdet feedback`: store a verdict, and say what follows."""

from __future__ import annotations

from pathlib import Path

from streamdet._state import feedback, lock
from streamdet._state.database import visit
from streamdet._views.terminal.output import remark
from streamdet._views.wording import when_it_applies, words


def judge(directory: Path, typed_id: str, verdict: str | None, note: str | None) -> None:
    with visit(directory, writes=True) as database:
        incident = feedback.judge(database, typed_id, verdict, note)
    about = " ".join(filter(None, [incident.alert["entity"], words(incident.alert["behaviour"])]))
    was = f", in place of {incident.verdict}" if incident.verdict not in (None, verdict) else ""
    change = f"is marked {verdict}{was}" if verdict else f"is no longer marked {incident.verdict}"
    remark(f"{incident.id} ({about}) {change}. {when_it_applies(is_running=lock.is_held(directory))}")
