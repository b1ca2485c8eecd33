"""Running streamdet as users do."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from statistics import fmean

from support import waiting
from support.waiting import wait_for

COMMAND = [sys.executable, "-m", "streamdet"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def mean_ranks(scores, detector, entity):
    """From the output of `score`: a detector's mean rank for one entity, and for all the others."""
    ranked = [(row["entity"], row["detectors"][detector]) for row in scores if detector in row["detectors"]]
    return [fmean(rank for who, rank in ranked if (who == entity) is wanted) for wanted in (True, False)]


class Daemon:
    """A streamdet process whose output is collected as it comes."""

    def __init__(self, *arguments, env=None, stdout=subprocess.PIPE):
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
        )
        self.out, self.err = [], []
        pipes = [(self.process.stdout, self.out), (self.process.stderr, self.err)]
        self._collectors = [threading.Thread(target=_collect, args=pair) for pair in pipes if pair[0]]
        for collector in self._collectors:
            collector.start()

    def write(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def says(self, pattern):
        """Waits for a message on stderr, and returns its match."""
        return self._wait(lambda: re.search(pattern, "".join(self.err)))

    def alerts_on(self, entity):
        """Waits for an alert about `entity`, and returns it."""
        return self._wait(lambda: next((a for a in map(json.loads, self.out) if a["entity"] == entity), None))

    def end(self, signal=None):
        """Sends a signal, if one is given, and waits for the exit."""
        if signal:
            self.process.send_signal(signal)
        status = self.process.wait(waiting.LIMIT_S)
        for collector in self._collectors:
            collector.join()
        return Result(status, "".join(self.out), "".join(self.err))

    def kill(self):
        self.process.kill()
        self.end()
        self.process.stdin.close()

    def _wait(self, condition):
        def holds():
            running = any(collector.is_alive() for collector in self._collectors)
            value = condition()
            assert value or running, f"streamdet ended early:\n{''.join(self.err)}"
            return value

        return wait_for(holds, lambda: "".join(self.out + self.err))


def _collect(pipe, lines):
    with pipe:
        for line in pipe:
            lines.append(line.decode())
