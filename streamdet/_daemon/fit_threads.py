"""Runs refits off the scoring path."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from streamdet._daemon.background import in_background

T = TypeVar("T")


def submit(job: Callable[[], T]) -> Future[T]:
    return in_background("refit", job)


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
