"""Made-up signs, and web logs that show them."""

import streamdet
from streamdet._commands.synthetic import HOUR, START
from streamdet._engine.settings import Choice
from support import logs

DAY = 24 * HOUR
HOST, PEER = "10.0.0.7", "203.0.113.9"


def sign(name, prior, stage="control", **more):
    """Shown by a request for /NAME."""
    members = {"name": name, "kinds": "http", "prior": prior, "stage": stage, "technique": "T1071", **more}
    members["says"] = f"{{who}} did {name} with {{peer}}"
    members["measure"] = lambda self, records: records.text("path") == f"/{name}"
    return Choice(type(name, (streamdet.Sign,), members))


def log(*requests):
    """Each is (seconds, sign), with a host and a peer if they are not the usual ones."""
    rows = [(START + at, *(*ends, *(HOST, PEER)[len(ends) :]), f"/{name}") for at, name, *ends in requests]
    return logs.zeek_tsv("http", ["ts", "id.orig_h", "id.resp_h", "uri"], rows)
