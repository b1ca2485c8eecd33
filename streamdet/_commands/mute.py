"""`streamdet mute`: store a rule or remove one, and say what follows."""

from __future__ import annotations

from pathlib import Path

from streamdet._daemon.plugins.reasons import require_reason
from streamdet._state import feedback, incidents, lock, mutes
from streamdet._state.database import FILE_NAME, visit
from streamdet._state.incidents import Incident, Selection
from streamdet._text.amounts import counted
from streamdet._views.terminal.mutes import lifetime
from streamdet._views.terminal.output import remark
from streamdet._views.wording import when_it_applies


def add_mute(directory: Path, rule: mutes.Rule, note: str, expires_at: float | None) -> None:
    known = _recorded(directory)
    if rule.reason:
        require_reason(rule.reason, known, "--reason")
    if is_new := not (directory / FILE_NAME).exists():
        remark(f"{directory} is a new state directory")
    with visit(directory, writes=True, create=is_new) as database:
        made = feedback.mute(database, rule, note, expires_at)
    remark(f"mute {made.id} holds back {rule}, {lifetime(made)}. {_effect(directory)}")
    matching = sum(rule.matches(one.alert, one.fields) for one in known)
    if known:
        remark(f"it fits {matching:,} of the {counted(len(known), 'incident')} recorded so far")
    if not matching and (doubt := _doubt(rule, known)):
        remark(f"warning: {doubt}")


def remove_mute(directory: Path, number: int) -> None:
    with visit(directory, writes=True) as database:
        removed = mutes.remove(database, number)
    remark(f"mute {number} no longer holds back {removed.rule}. {_effect(directory)}")


def _recorded(directory: Path) -> list[Incident]:
    if not (directory / FILE_NAME).exists():
        return []
    with visit(directory) as database:
        return incidents.select(database, Selection())[0]


def _doubt(rule: mutes.Rule, known: list[Incident]) -> str:
    """Why a rule that fits nothing may be a slip."""
    reasons = sorted({name for one in known for name in mutes.reason_names(one.alert)})
    if rule.reason and reasons and rule.reason not in reasons:
        return f'no incident has had the reason "{rule.reason}". Those seen are {", ".join(reasons)}.'
    if rule.entity and any(mutes.Rule(to=rule.entity).matches(one.alert, one.fields) for one in known):
        return f"{rule.entity} has been seen as a destination. To mute traffic to it, use --to."
    return ""


def _effect(directory: Path) -> str:
    return when_it_applies(is_running=lock.is_held(directory))
