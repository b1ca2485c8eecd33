"""What an operator can do to a state directory: judge an incident, or mute alerts. Prints nothing."""

from __future__ import annotations

from streamdet._api.errors import UsageError
from streamdet._state import incidents, mutes, verdicts
from streamdet._state.database import Database
from streamdet._state.incidents import Incident

_MAX_NOTE_CHARS = 2000


def judge(database: Database, typed_id: str, verdict: str | None, note: str | None) -> Incident:
    """Returns the incident as it was before.

    No verdict withdraws the one that was given. No note keeps that of an unchanged verdict.
    """
    incident = incidents.find(database, typed_id)
    if verdict:
        kept = incident.note if verdict == incident.verdict else ""
        verdicts.give(
            database, incident.id, bad=verdict == "bad", note=_short(kept if note is None else note)
        )
    elif incident.verdict:
        verdicts.withdraw(database, incident.id)
    else:
        raise UsageError(f"incident {incident.id} has no verdict to undo.")
    return incident


def annotate(database: Database, typed_id: str, note: str) -> Incident:
    """Sets the note, with or without a verdict. Returns the incident as it was before."""
    incident = incidents.find(database, typed_id)
    database.run("UPDATE verdicts SET note = ? WHERE incident = ?", [_short(note), incident.id])
    database.run(
        "UPDATE incidents SET note = ? WHERE id = ?", ["" if incident.verdict else note, incident.id]
    )
    return incident


def mute(database: Database, rule: mutes.Rule, note: str, expires_at: float | None) -> mutes.Mute:
    return mutes.add(database, rule, _short(note), expires_at)


def _short(note: str) -> str:
    if len(note) > _MAX_NOTE_CHARS:
        raise UsageError(f"the note has {len(note):,} characters, and may have {_MAX_NOTE_CHARS:,}.")
    return note
