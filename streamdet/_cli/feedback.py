from typing import Annotated, Literal

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import state_flags as flags


def feedback(
    incident: flags.IncidentId,
    verdict: Annotated[
        Literal["bad", "ok"] | None,
        typer.Argument(metavar="bad|ok", case_sensitive=False, help="A real problem, or harmless."),
    ] = None,
    state: flags.State = None,
    note: flags.Note = None,
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the verdict.")] = False,
    config: flags.ConfigFile = None,
) -> None:
    """Say that an incident is bad or ok. The detectors learn from it."""
    from streamdet._commands.feedback import judge

    if undo and (verdict or note):
        raise UsageError("--undo takes no verdict and no note: `streamdet feedback ID --undo`.")
    if not (undo or verdict):
        raise UsageError("say bad or ok after the id, or --undo.")
    judge(flags.directory(state, config), incident, verdict, note)
