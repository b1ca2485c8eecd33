"""`streamdet mute`: store a rule or remove one, and say what follows."""

from __future__ import annotations

from pathlib import Path

from streamdet._api.errors import UsageError
from streamdet._state import feedback, incidents, lock, mutes
from streamdet._state.database import FILE_NAME, visit
from streamdet._state.incidents import Incident, Selection
from streamdet._text.amounts import counted
from streamdet._text.suggest import suggest
from streamdet._views.terminal.mutes import lifetime
from streamdet._views.terminal.output import remark
from streamdet._views.wording import when_it_applies

_CORE_BEHAVIOURS = ("odd_record", "digest")


def add_mute(directory: Path, rule: mutes.Rule, note: str, expires_at: float | None) -> None:
    if rule.reason:
        _require_reason(directory, rule.reason)
    if is_new := not (directory / FILE_NAME).exists():
        remark(f"{directory} is a new state directory")
    with visit(directory, writes=True, create=is_new) as database:
        made = feedback.mute(database, rule, note, expires_at)
    remark(f"mute {made.id} holds back {rule}, {lifetime(made)}. {_effect(directory)}")
    with visit(directory) as database:
        known, _ = incidents.select(database, Selection())
    matching = sum(rule.matches(one.alert, one.fields) for one in known)
    if known:
        remark(f"it fits {matching:,} of the {counted(len(known), 'incident')} recorded so far")
    if not matching and (doubt := _doubt(rule, known)):
        remark(f"warning: {doubt}")


def remove_mute(directory: Path, number: int) -> None:
    with visit(directory, writes=True) as database:
        removed = mutes.remove(database, number)
    remark(f"mute {number} no longer holds back {removed.rule}. {_effect(directory)}")


def _require_reason(directory: Path, reason: str) -> None:
    """One of an installed plugin, or any that has been recorded, such as a table's column."""
    from streamdet._daemon.plugins.registry import Registry

    known = set(_CORE_BEHAVIOURS)
    if (directory / FILE_NAME).exists():
        with visit(directory) as database:
            for one in incidents.select(database, Selection())[0]:
                known.update(mutes.reason_names(one.alert))
                known.update(mutes.plain_name(each["feature"]) for each in one.alert["reasons"])
                known.update(each["behaviour"] for each in one.alert["findings"])
    if reason not in known:
        registry = Registry.installed()
        known |= {*registry.detectors, *registry.behaviours}
        known |= {one.reported_as for one in registry.behaviours.values() if one.reported_as}
    if reason not in known:
        raise UsageError(
            f'--reason: no behaviour or recorded reason is called "{reason}". {suggest(reason, known, 20)}'
        )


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
