"""For `--plugin`: each of these hangs in its own way, and shortens the watchdog's limits while it does."""

import re
import threading
import time
from contextlib import contextmanager

import numpy as np

import streamdet
from streamdet._daemon.hangs import stacks, watchdog

watchdog._TICK_S = 0.05


@contextmanager
def impatience():
    usual, stacks.STILL_S, stacks.BUSY_S = (stacks.STILL_S, stacks.BUSY_S), 0.3, 0.6
    try:
        yield
    finally:
        stacks.STILL_S, stacks.BUSY_S = usual


class Sleeper(streamdet.Detector):
    name = "sleeper"

    def fit(self, window):
        pass

    def score(self, rows):
        if threading.current_thread() is threading.main_thread():
            with impatience():
                time.sleep(1e6)
        return rows[:, 0]


class Backtracker(streamdet.Behaviour):
    name, kinds = "backtracker", ("flow",)

    def measure(self, records):
        with impatience():
            re.match(r"(a+)+$", "a" * 99 + "b")
        return np.zeros(len(records))


class Spinner(streamdet.MessageParser):
    name, program, fields = "spinner", "spin", {"user": "user"}

    def read(self, text):
        with impatience():
            while True:
                self._once_more()

    def _once_more(self):
        time.sleep(0.001)


class Waiter(streamdet.MessageParser):
    name, program, fields = "waiter", "wait", {"user": "user"}

    def read(self, text):
        with impatience():
            threading.Event().wait()
