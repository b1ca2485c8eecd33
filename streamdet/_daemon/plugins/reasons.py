"""The names that a mute may give as its reason."""

from collections.abc import Iterable

from streamdet._api.errors import UsageError
from streamdet._state import mutes
from streamdet._state.incidents import Incident
from streamdet._text.suggest import suggest

_CORE_BEHAVIOURS = ("odd_record", "digest")


def require_reason(reason: str, recorded: Iterable[Incident], field: str) -> None:
    """One of an installed plugin, or any that has been recorded, such as a table's column."""
    known = set(_CORE_BEHAVIOURS)
    for one in recorded:
        known.update(mutes.reason_names(one.alert))
        known.update(mutes.plain_name(each["feature"]) for each in one.alert["reasons"])
        known.update(each["behaviour"] for each in one.alert["findings"])
    if reason not in known:
        from streamdet._daemon.plugins.registry import Registry

        registry = Registry.installed()
        known |= {*registry.detectors, *registry.behaviours}
        known |= {one.reported_as for one in registry.behaviours.values() if one.reported_as}
    if reason not in known:
        raise UsageError(
            f'{field}: no behaviour or recorded reason is called "{reason}". {suggest(reason, known, 20)}'
        )
