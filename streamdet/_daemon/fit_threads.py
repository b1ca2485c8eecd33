"""Runs refits off the scoring path."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def submit(job: Callable[[], T], name: str = "refit") -> Future[T]:
    """One daemon thread per job. In a pool, a hung fit would hold up the other fits, and the exit."""
    future: Future[T] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


class FitThreads:
    """Submits fits, and times them."""

    def __init__(self) -> None:
        self.finished = 0, 0.0
        """How many, and their seconds in all."""
        self._lock = threading.Lock()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        began = time.monotonic()

        def count(_: object) -> None:
            with self._lock:
                self.finished = self.finished[0] + 1, self.finished[1] + time.monotonic() - began

        future = submit(job)
        future.add_done_callback(count)
        return future
