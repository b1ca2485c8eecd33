"""Zeek lines for tests of a running `watch`, and what its state directory says of them."""

import time
from dataclasses import replace

from streamdet._commands import synthetic
from streamdet._commands.synthetic import START
from streamdet._state.database import FILE_NAME, visit
from streamdet._state.status import read_status
from support.waiting import wait_for

QUICK = ("--detector", "tail", "--detector", "scan")
HEADER = synthetic.zeek_header().encode()
ROWS = synthetic.zeek_rows(synthetic.ordinary(hours=2, hosts=15)).encode().splitlines(keepends=True)
USUAL = b"".join(ROWS)
SCAN_ROWS = 200


def scan_from(source, after_s=0):
    """A port scan that comes after `USUAL`. Each source has its own target, or they would be an outbreak."""
    flows = synthetic.port_scan(START + 7200 + after_s, src=source, ports=SCAN_ROWS)
    target = f"10.0.7.{source.rpartition('.')[2]}"
    return synthetic.zeek_rows([replace(flow, dst=target) for flow in flows]).encode()


def status(state):
    wait_for((state / FILE_NAME).exists)
    with visit(state) as database:
        return read_status(database, time.time())


def status_when(state, condition):
    return wait_for(lambda: condition(now := status(state)) and now, lambda: repr(status(state)))


def saved(state, records):
    """Waits until so many records are committed, and returns the status."""
    return status_when(state, lambda now: now["good"] >= records)


def counts(state):
    """The records counted, the records learned, and the lines rejected."""
    now = status(state)
    return now["good"], sum(kind["records"] for kind in now["kinds"].values()), now["rejected"]
