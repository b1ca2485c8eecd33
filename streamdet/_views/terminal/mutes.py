"""`streamdet mute --list`."""

from __future__ import annotations

import time
from pathlib import Path

from streamdet._state import mutes
from streamdet._state.database import visit
from streamdet._text.amounts import length_of_time
from streamdet._views.terminal import output
from streamdet._views.wording import moment


def list_mutes(directory: Path, as_json: bool | None) -> None:
    with visit(directory) as database:
        active = mutes.active(database, time.time())
    if not active:
        output.remark("nothing is muted")
    elif output.wants_json(as_json):
        for mute in active:
            output.show_json(mute.to_dict())
    else:
        output.table([(str(m.id), str(m.rule), lifetime(m), m.note) for m in active], indent=0)


def lifetime(mute: mutes.Mute) -> str:
    if mute.expires_at is None:
        return "until undone"
    return f"until {moment(mute.expires_at)} UTC (in {length_of_time(max(0, mute.expires_at - time.time()))})"
