"""The flags of the commands that work on a state directory, and what users type into them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from streamdet._api.errors import UsageError

if TYPE_CHECKING:
    from streamdet._state.incidents import Selection

Value = TypeVar("Value")

State = Annotated[str | None, typer.Option("--state", metavar="DIR", help="The state directory.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Take the state directory from this file.")
]
IncidentId = Annotated[
    str, typer.Argument(metavar="ID", help="The id of an incident or of any of its alerts, or its start.")
]
JsonLines = Annotated[
    bool | None, typer.Option("--json/--text", help="JSON lines or text. By default, text on a terminal.")
]
Note = Annotated[str | None, typer.Option("--note", metavar="TEXT", help="Why, for whoever looks later.")]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="From this event time: 2026-03-02, 2026-03-02T10:15, yesterday, 6h."),
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Up to this event time, or through this day.")
]
Entity = Annotated[
    str | None, typer.Option(metavar="WHO", help="Only about this address, network or other entity.")
]
Behaviour = Annotated[str | None, typer.Option(metavar="NAME", help="Only this behaviour, such as beacon.")]
Verdict = Annotated[Literal["bad", "ok", "none"] | None, typer.Option(help="Only with this verdict.")]
Muted = Annotated[bool | None, typer.Option("--muted/--no-muted", help="Only, or without, muted ones.")]


def directory(state: str | None, config: Path | None) -> Path:
    from streamdet._daemon.config.toml_file import read_toml
    from streamdet._state.database import state_path

    if state is not None:
        return parsed("--state", state, state_path)
    if config is None:
        raise UsageError("give --state DIR, the directory that `watch` or `scan` was given.")
    if "state" not in (values := read_toml(config)):
        raise UsageError(f"{config} names no state directory; give --state DIR.")
    return parsed(f"{config}: state", values["state"], state_path)


def parsed(place: str, text: str, parse: Callable[[str], Value]) -> Value:
    try:
        return parse(text)
    except ValueError as error:
        raise UsageError(f"{place}: {text!r} {error}.") from None


def name_of(text: str | None) -> str | None:
    """A behaviour as alerts name it, from how it is shown."""
    from streamdet._state.mutes import plain_name

    return None if text is None else plain_name(text)


def selection(
    since: str | None, until: str | None, entity: str | None, behaviour: str | None, **others: Any
) -> "Selection":
    from streamdet._state.addresses import parse_entity
    from streamdet._state.incidents import Selection
    from streamdet._text.moments import parse_moment

    now = time.time()
    start = None if since is None else parsed("--since", since, lambda text: parse_moment(text, now))
    end = None if until is None else parsed("--until", until, lambda t: parse_moment(t, now, end_of_day=True))
    if start is not None and end is not None and start >= end:
        raise UsageError(f"--since {since} is not before --until {until}.")
    who = None if entity is None else parsed("--entity", entity, parse_entity)
    return Selection(start, end, who, name_of(behaviour), **others)
