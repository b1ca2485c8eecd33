"""The columns that the user names with --entity, --time, --label and --ignore."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from streamdet._api.errors import UsageError
from streamdet._api.format import Roles
from streamdet._text.suggest import suggest
from streamdet.parsing import _aliases as aliases
from streamdet.parsing import _events as events
from streamdet.parsing import _flows as flows

_MAX_LISTED = 24
_MAX_NAME_CHARS = 40


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The column that the user means: by its name, however spelled, or by its common field."""
    names = list(names)
    if wanted in names:
        return wanted
    same = [name for name in names if aliases.simplify(name) == aliases.simplify(wanted)]
    if wanted == "forwarded_for":
        same += filter(aliases.is_forwarded_for, names)
    return next(iter(same), None) or next(iter(aliases.candidates(names).get(wanted, ())), None)


def hidden_columns(roles: Roles, names: Sequence[str]) -> set[str]:
    """The simplified names of the columns that must not become fields."""
    named = (name for name in (*roles.ignore, roles.label) if name is not None)
    return {aliases.simplify(find_column(name, names) or name) for name in named}


def unknown_roles(roles: Roles, names: Sequence[str]) -> list[tuple[str, str]]:
    """The flags that name no column, each with its value."""
    asked = (
        one
        for fields in roles.requests.fields.values()
        for name, columns in fields.items()
        for one in (name, *columns)
    )
    fields = {*flows.FIELDS, *events.FIELDS, *asked}
    label = None if roles.label_is_optional else roles.label
    named = [("--entity", roles.entity), ("--time", roles.time), ("--label", label)]
    named += [("--ignore", name) for name in roles.ignore if name not in fields]
    return [(flag, name) for flag, name in named if name is not None and find_column(name, names) is None]


def check_roles(roles: Roles, names: Sequence[str]) -> None:
    """Raises `UsageError` if the user named a column that is not among these."""
    for flag, wanted in unknown_roles(roles, names):
        hint = suggest(wanted, (name[:_MAX_NAME_CHARS] for name in names), _MAX_LISTED)
        raise UsageError(f'there is no column "{wanted}" for {flag}. {hint}')
