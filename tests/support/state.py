"""State directories made by hand, without the engine."""

import tarfile
from pathlib import Path

from fixtures import make_state_v1
from streamdet._api.alert import Alert, Reason
from streamdet._commands.synthetic import START
from streamdet._state.database import own
from streamdet._state.recording import IncidentWriter
from streamdet._text.moments import rfc3339

PLACE = {"dst": "192.0.2.9", "dst_port": 443, "proto": "tcp"}


def alert(id_, **changes):
    usual = {
        "id": id_.ljust(16, "0"),
        "incident": id_.ljust(16, "0"),
        "time": START,
        "entity": "10.0.0.1",
        "rank": 0.9999,
        "surprise": 4.0,
        "summary": "something strange happened",
        "reasons": (Reason(feature="flows", value=90, usual=3),),
        "detectors": {"tail": 0.9999},
        "count": 1,
        "record": {"uid": id_},
        "behaviour": "burst",
        "evidence": 10.0,
    }
    return Alert(**usual | changes)


def finding(behaviour, minute=0, **changes):
    told = {"time": rfc3339(START + 60 * minute), "behaviour": behaviour, "summary": f"it did {behaviour}"}
    return told | {"technique": None, "record": {"uid": f"{behaviour}{minute}"}} | changes


def store(directory, *alerts, fields=PLACE, muted=False):
    """Records the alerts as one run would, each with one record of activity."""
    with own(directory) as database, database.transaction():
        writer = IncidentWriter(database, database.advance("run"))
        for one in alerts:
            writer.update(one.incident, one, fields=fields, example={"of": one.id}, muted=muted)
            stored = writer.stored_id(one.incident)
            activity = writer.activity(stored)
            if activity.take(1) and one.time is not None:
                activity.add([(int(one.time), 1, one.surprise)], [(fields["dst"], 1)], [("443/tcp", 1)])
            writer.save_activity(stored, activity, one.time)
    return directory


def unpack(path):
    """A fixture's state directory and logs, into the present directory."""
    (state := Path.cwd() / "state").mkdir()
    with tarfile.open(path) as archive:
        for member in archive:
            Path(member.name).write_bytes(archive.extractfile(member).read())
    make_state_v1.move(state, make_state_v1.PLACE, Path.cwd())
    return state
