"""Serves the page beside a daemon, in another process, so that no client can hold up detection."""

from __future__ import annotations

import json
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from streamdet._web.site import Site

log = logging.getLogger("streamdet")

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60.0


class _Child:
    """It reads its site from stdin, and ends when that closes, as it does however this process ends."""

    def __init__(self, listener: socket.socket, site: Site) -> None:
        self._listener, self._site = listener, site
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._process = self._start()

    def keep_running(self) -> None:
        pause_s = _FIRST_PAUSE_S
        while True:
            status = self._process.wait()
            if self._stopping.wait(pause_s):
                return
            log.warning("the page's server ended with status %d, and is being started again.", status)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
            with self._lock, suppress(OSError):  # the next round tries again
                if not self._stopping.is_set():
                    self._end()
                    self._process = self._start()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            self._end()

    def _start(self) -> subprocess.Popen[bytes]:
        descriptor = self._listener.fileno()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "streamdet._web", str(descriptor)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C is for the daemon
        )
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(f"{json.dumps(asdict(self._site))}\n".encode())
        return process

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()


@contextmanager
def serving(listener: socket.socket, site: Site) -> Iterator[None]:
    child = _Child(listener, site)
    try:
        threading.Thread(target=child.keep_running, name="web", daemon=True).start()
        yield
    finally:
        child.stop()
