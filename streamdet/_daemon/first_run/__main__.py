"""Fills the cache with its share of kernels.txt, from the end, while the run compiles from the start.

The list is what a scan of flows needs, in order, and a test keeps it true. A wrong line costs only time.
"""

import gc
import json
import os
import sys
import threading
from contextlib import suppress
from importlib.resources import files
from pkgutil import resolve_name

from streamdet._daemon import process


def _leave_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main(number: int, count: int) -> None:
    process.prepare()
    from streamdet._daemon.first_run.signatures import example

    gc.disable()
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    for line in (files(__package__) / "kernels.txt").read_text().splitlines()[::-1][number::count]:
        name, _, signature = line.partition(" ")
        with suppress(Exception):
            dispatcher = resolve_name(name).dispatcher
            dispatcher.compile(tuple(map(dispatcher.typeof_pyval, example(json.loads(signature)))))
    os._exit(0)


main(*map(int, sys.argv[1:]))
