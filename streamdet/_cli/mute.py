import time
from typing import Annotated

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import state_flags as flags


def mute(
    address: Annotated[
        str | None, typer.Argument(metavar="ADDRESS", help="Alerts about this address or network.")
    ] = None,
    state: flags.State = None,
    entity: Annotated[
        str | None, typer.Option(metavar="WHO", help="Alerts about any entity, such as a user.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Traffic to this address or network.")
    ] = None,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="Traffic to this port: 873 or 53/udp.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="NAME", help="A behaviour, such as beacon, or a leading reason.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Expire after so long: 90m, 12h, 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Expire then, or after this day.")] = None,
    note: flags.Note = None,
    listing: Annotated[bool, typer.Option("--list", help="List the mutes in force.")] = False,
    undo: Annotated[int | None, typer.Option(metavar="N", help="Remove the mute with this number.")] = None,
    as_json: flags.JsonLines = None,
    config: flags.ConfigFile = None,
) -> None:
    """Hold back alerts by address, network, port or reason.

    All the parts that are given must match. Muted incidents are still recorded.
    """
    from streamdet._commands.mute import add_mute, remove_mute
    from streamdet._state.addresses import parse_entity, parse_network, parse_port
    from streamdet._state.mutes import Rule
    from streamdet._views.terminal.mutes import list_mutes

    directory, parts = flags.directory(state, config), (address, entity, to, port, reason)
    describes = any(part is not None for part in (*parts, duration, until, note))
    if describes + listing + (undo is not None) > 1:
        raise UsageError("give only one of --list, --undo N and something to mute.")
    if undo is not None:
        return remove_mute(directory, undo)
    if not describes:
        return list_mutes(directory, as_json)
    # An empty part is usually a shell variable that was not set. Ignoring it would mute far more.
    if not any(parts) or any(part is not None and not part.strip() for part in parts):
        raise UsageError("say what to mute: an address or network, --entity, --to, --port or --reason.")
    if address and entity:
        raise UsageError("give either an address or --entity.")
    who = flags.parsed("ADDRESS", address, parse_network) if address else None
    number, proto = flags.parsed("--port", port, parse_port) if port else (None, None)
    rule = Rule(
        flags.parsed("--entity", entity, parse_entity) if entity else who,
        flags.parsed("--to", to, parse_network) if to else None,
        number,
        proto,
        flags.name_of(reason),
    )
    return add_mute(directory, rule, note or "", _expiry(duration, until))


def _expiry(duration: str | None, until: str | None) -> float | None:
    from streamdet._text.durations import parse_duration
    from streamdet._text.moments import parse_moment

    now = time.time()
    if until is None:
        return None if duration is None else now + flags.parsed("--for", duration, parse_duration)
    if duration is not None:
        raise UsageError("give either --for or --until.")
    moment = flags.parsed("--until", until, lambda text: parse_moment(text, now, end_of_day=True, ahead=True))
    if moment <= now:
        raise UsageError(f"--until {until} is in the past. A time without a zone is in UTC.")
    return moment
