"""`streamdet feedback` and `streamdet mute`: store what the operator decided, and say what follows."""

from __future__ import annotations

from pathlib import Path

from streamdet._api.errors import UsageError
from streamdet._state import incidents, lock, mutes, verdicts
from streamdet._state.database import visit
from streamdet._state.incidents import Incident, Selection
from streamdet._views import terminal
from streamdet._views.listing import lifetime
from streamdet._views.wording import plural, words

_MAX_NOTE_CHARS = 2000


def judge(directory: Path, typed_id: str, verdict: str | None, note: str | None) -> None:
    """No verdict withdraws the one that was given. No note keeps that of an unchanged verdict."""
    with visit(directory, writes=True) as database:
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
    about = " ".join(filter(None, [incident.alert["entity"], words(incident.alert["behaviour"])]))
    was = f", in place of {incident.verdict}" if incident.verdict not in (None, verdict) else ""
    change = f"is marked {verdict}{was}" if verdict else f"is no longer marked {incident.verdict}"
    terminal.remark(f"{incident.id} ({about}) {change}. {_effect(directory)}")


def mute(directory: Path, rule: mutes.Rule, note: str, expires_at: float | None) -> None:
    with visit(directory, writes=True) as database:
        made = mutes.add(database, rule, _short(note), expires_at)
    terminal.remark(f"mute {made.id} holds back {rule}, {lifetime(made)}. {_effect(directory)}")
    with visit(directory) as database:
        known, _ = incidents.select(database, Selection())
    matching = sum(rule.matches(one.alert, one.fields) for one in known)
    if known:
        terminal.remark(f"it fits {matching:,} of the {plural(len(known), 'incident')} recorded so far")
    if not matching and (doubt := _doubt(rule, known)):
        terminal.remark(f"warning: {doubt}")


def unmute(directory: Path, number: int) -> None:
    with visit(directory, writes=True) as database:
        removed = mutes.remove(database, number)
    terminal.remark(f"mute {number} no longer holds back {removed.rule}. {_effect(directory)}")


def _doubt(rule: mutes.Rule, known: list[Incident]) -> str:
    """Why a rule that fits nothing may be a slip."""
    reasons = sorted({name for one in known for name in mutes.reason_names(one.alert)})
    if rule.reason and reasons and rule.reason not in reasons:
        return f'no incident has had the reason "{rule.reason}". Those seen are {", ".join(reasons)}.'
    if rule.entity and any(mutes.Rule(to=rule.entity).matches(one.alert, one.fields) for one in known):
        return f"{rule.entity} has been seen as a destination. To mute traffic to it, use --to."
    return ""


def _effect(directory: Path) -> str:
    if lock.is_held(directory):
        return "The running streamdet picks this up by itself."
    return "This applies from the next `watch` or `scan` with this --state."


def _short(note: str) -> str:
    if len(note) > _MAX_NOTE_CHARS:
        raise UsageError(f"--note has {len(note):,} characters, and may have {_MAX_NOTE_CHARS:,}.")
    return note
