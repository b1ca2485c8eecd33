"""The first run after installing compiles the kernels. It says so, and has the idle cores help."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress

from streamdet._daemon.console import Console

_MAX_HELPERS = 3


class FirstRun:
    def __init__(self, console: Console) -> None:
        self._console, self._compiled = console, 0

    def compiling(self, can_cache: bool) -> None:
        """Called before each kernel that the cache lacks."""
        self._compiled += 1
        if self._compiled == 1:
            when = "once for each sort of log" if can_cache else "at every start, as they cannot be cached"
            logging.getLogger("streamdet").info("compiling kernels, which takes some seconds, %s", when)
            with suppress(OSError):
                self._start_helpers(min((os.cpu_count() or 1) - 1, _MAX_HELPERS) * can_cache)
        self._console.status(f"compiling kernel {self._compiled}")

    def _start_helpers(self, count: int) -> None:
        for number in range(count):
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(number), str(count)],
                stdin=subprocess.PIPE,  # it leaves when this closes
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,
            )
            threading.Thread(target=helper.wait, daemon=True).start()
