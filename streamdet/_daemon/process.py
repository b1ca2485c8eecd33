"""The life of the process: start-up, signals and exit. Imports nothing heavy."""

from __future__ import annotations

import gc
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

_GRACE_S = 3.0
_WANTED_DESCRIPTORS = 8192
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(BaseException):
    """Ctrl-C or SIGTERM. Not an `Exception`, so that a guard round a plugin cannot swallow it."""

    def __init__(self, signal_number: int) -> None:
        self.exit_status = 0 if signal_number == signal.SIGTERM else 128 + signal_number


class Failure(Exception):
    """Something broke while running. Shown as one sentence, with exit status 1."""


class StopRequest:
    requested = False


def prepare() -> None:
    """Call before numpy is imported."""
    # The matrices are small, so BLAS threads would only spin and take a core from the reader.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    # A table is mostly empty, and with huge pages its first key would take 2 MB.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    tune_malloc()
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")  # Polars' allocator, as for glibc's
    # Imports make a million long-lived objects; at the usual pace the collector walks them many times.
    gc.set_threshold(200_000, 10, 10)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _WANTED_DESCRIPTORS:  # the usual 1024 is too few for two listeners
        with suppress(ValueError, OSError):
            wanted = _WANTED_DESCRIPTORS if hard < 0 else min(hard, _WANTED_DESCRIPTORS)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop_now)
    if sys.stdout is None or sys.stderr is None:
        nowhere = open(os.devnull, "w")  # noqa: SIM115, PTH123
        sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def tune_malloc(kept_bytes: int = 32 << 20) -> None:
    """Each piece needs the same few megabytes, which glibc would hand back to the system each time."""
    if mallopt := _of_glibc("mallopt"):
        mallopt(_M_MMAP_THRESHOLD, kept_bytes // 2)
        mallopt(_M_TRIM_THRESHOLD, kept_bytes)
        mallopt(_M_ARENA_MAX, 1)  # or each thread would keep as much


def give_back_memory() -> None:
    """What a burst has left free in the middle of the heap, which glibc would keep for good."""
    if malloc_trim := _of_glibc("malloc_trim"):
        malloc_trim(0)


def _of_glibc(name: str) -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), name, None)


def shorten_pauses() -> None:
    """Call once all is loaded. At the pace that suits start-up, one collection takes a tenth of a second."""
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)


@contextmanager
def stopping_gently() -> Iterator[StopRequest]:
    """Turns the first signal into a request. A second one, or three seconds, ends the block at once."""
    stop = StopRequest()

    def on_signal(number: int, frame: FrameType | None) -> None:
        if stop.requested:
            raise Stopped(number)
        stop.requested = True
        signal.setitimer(signal.ITIMER_REAL, _GRACE_S, 1)  # repeats, as a C callback can swallow one

    before = {number: signal.signal(number, on_signal) for number in (*_STOP_SIGNALS, signal.SIGALRM)}
    try:
        with suppress(Stopped):
            yield stop
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def on_hangup(action: Callable[[], None]) -> Iterator[None]:
    before = signal.signal(signal.SIGHUP, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


def leave(status: int) -> NoReturn:
    """Exit without the interpreter's teardown, which is slow and can trip over a running fit."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: os._exit(status))
    signal.setitimer(signal.ITIMER_REAL, 1)  # stdout may be a full pipe that nobody reads
    logging.shutdown()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def _stop_now(number: int, frame: FrameType | None) -> None:
    raise Stopped(number)
