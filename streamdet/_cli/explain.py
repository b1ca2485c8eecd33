from typing import Annotated

import typer

from streamdet._cli import state_flags as flags
from streamdet._cli.flags import AsJson

_RECORDS_IN_TEXT = 3


def explain(
    incident: flags.IncidentId,
    state: flags.State = None,
    records: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Sample records to show: 3, or all with --json.")
    ] = None,
    as_json: AsJson = False,
    config: flags.ConfigFile = None,
) -> None:
    """Tell an incident's story: findings, reasons, timeline, peers and records."""
    from streamdet._views.terminal.explain import explain

    most = _RECORDS_IN_TEXT if records is None and not as_json else records
    explain(flags.directory(state, config), incident, as_json=as_json, most_records=most)
