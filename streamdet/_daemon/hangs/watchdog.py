"""Looks at the working threads once a second, and sets aside a plugin's method that does not return.

The call is interrupted with `Hung`, and so is each later one at once. From there on it is a plugin that
throws, which its callers already cope with. A call that cannot be interrupted is `blocking` while it lasts.
"""

from __future__ import annotations

import ctypes
import faulthandler
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from traceback import walk_stack
from types import FrameType
from typing import NoReturn

from streamdet._api.detector import Detector
from streamdet._api.format import Format
from streamdet._api.sink import Sink
from streamdet._api.source import Source
from streamdet._daemon.hangs.stacks import BUSY_S, Call, StackHistory
from streamdet._daemon.process import Failure

log = logging.getLogger("streamdet")

_TICK_S = 1.0
_LONGEST_TICK_S = 5.0  # a process that was suspended has not hung
_TRIES = 3
_STDERR = 2
_FITTING = "refit"
# Sinks have their own watch, in their queues.
_WATCHED = ("MainThread", "parser", "reader", _FITTING)


class Hung(Failure):
    def __init__(self, message: str = "a plugin did not return") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Hang:
    text: str
    is_blocking: bool = False
    """Input is not being read or scored because of it."""


class Watchdog:
    """There is one, as signals and classes belong to the process. It may be entered again while it runs."""

    def __init__(self) -> None:
        self.hangs: tuple[Hang, ...] = ()
        self.deadlock = ""
        """Set while a call that should have been interrupted holds up the input."""
        self.on_tick: Callable[[], None] = lambda: None
        self._depth = 0
        self._undo, self._patches = ExitStack(), ExitStack()
        self._histories: dict[threading.Thread, StackHistory] = {}
        self._tries: dict[FrameType, int] = {}
        self._set_aside: dict[tuple[type, str], Hang] = {}
        self._to_interrupt: Call | None = None

    def __enter__(self) -> Watchdog:
        self._depth += 1
        if self._depth == 1:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._undo.close()
            self.hangs, self.deadlock = (), ""
            self._histories, self._tries, self._set_aside = {}, {}, {}

    def _start(self) -> None:
        ended = threading.Event()
        self._undo.enter_context(self._patches)
        self._has_signal = threading.current_thread() is threading.main_thread()
        if self._has_signal:
            signal.signal(signal.SIGVTALRM, self._on_signal)  # for good: by default, a late one would kill
            # A runaway `re` keeps the GIL, and lets other threads run only while a signal is handled.
            signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_S, _TICK_S)
            self._undo.callback(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
        thread = threading.Thread(target=self._run, args=[ended], name="watchdog", daemon=True)
        thread.start()
        self._undo.callback(faulthandler.cancel_dump_traceback_later)
        self._undo.callback(thread.join, _TICK_S)
        self._undo.callback(ended.set)

    def _run(self, ended: threading.Event) -> None:
        looked_at = time.monotonic()
        while not ended.wait(_TICK_S):
            # If another thread keeps the GIL for good, this is the only way left to say where.
            with suppress(OSError, RuntimeError):
                faulthandler.dump_traceback_later(BUSY_S, file=_STDERR)
            before, looked_at = looked_at, time.monotonic()
            self._look(min(looked_at - before, _LONGEST_TICK_S))
            self.on_tick()

    def _look(self, elapsed_s: float) -> None:
        watched = [thread for thread in threading.enumerate() if thread.name in _WATCHED]
        self._histories = {thread: self._histories.get(thread) or StackHistory() for thread in watched}
        overdue = {
            thread: call
            for thread, history in self._histories.items()
            if (top := sys._current_frames().get(thread.ident or 0))
            and (call := history.overdue(top, elapsed_s))
        }
        self._tries = {call.frame: self._tries.get(call.frame, 0) + 1 for call in overdue.values()}
        stuck, deadlock = [], ""
        for thread, call in overdue.items():
            if may_interrupt := _may_interrupt(call, thread):
                self._put_aside(call)
                self._interrupt(call, thread)
                if self._tries[call.frame] <= _TRIES or thread.name == _FITTING:
                    continue
            how = ", and cannot be interrupted" * may_interrupt
            stuck.append(hang := Hang(f"{call.who} hangs in {call.method}{how}", thread.name != _FITTING))
            deadlock = hang.text if may_interrupt else deadlock
            if hang not in self.hangs:
                log.warning("%s", hang.text)
        self.hangs, self.deadlock = tuple(dict.fromkeys([*stuck, *self._set_aside.values()])), deadlock

    def _put_aside(self, call: Call) -> None:
        plugin, method = key = call.plugin, call.method
        if key in self._set_aside or not callable(getattr(plugin, method, None)):
            return
        text = f"{call.who} hung in {method}, and is set aside"

        def refuse(*_: object, **__: object) -> NoReturn:
            raise Hung(text)

        if method in vars(plugin):
            self._patches.callback(setattr, plugin, method, vars(plugin)[method])
        else:
            self._patches.callback(delattr, plugin, method)
        setattr(plugin, method, staticmethod(refuse))
        # Nothing stands in for a format: its streams go unread.
        self._set_aside[key] = Hang(
            text, issubclass(plugin, Format) and method not in ("recognise", "claims")
        )
        self.hangs += (self._set_aside[key],)  # now, as the interruption may end the run
        log.warning("%s until the next start", text)

    def _interrupt(self, call: Call, thread: threading.Thread) -> None:
        if thread is threading.main_thread() and self._has_signal:
            self._to_interrupt = call
            signal.pthread_kill(thread.ident or 0, signal.SIGVTALRM)
        elif _is_under(call, sys._current_frames().get(thread.ident or 0)):
            # Unlike a signal, this does not end a wait: it arrives when the thread next runs Python.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Hung)
            )

    def _on_signal(self, _: int, frame: FrameType | None) -> None:
        call, self._to_interrupt = self._to_interrupt, None
        if call and _is_under(call, frame):
            raise Hung(f"{call.who} hung in {call.method}, and is set aside")


def _may_interrupt(call: Call, thread: threading.Thread) -> bool:
    """A source, a sink that opens and a fit may have good reason to wait, and are only named."""
    if issubclass(call.plugin, Sink):
        return call.method == "check"
    if thread.name == _FITTING:
        return issubclass(call.plugin, Detector) and call.method == "score"
    return not issubclass(call.plugin, Source)


def _is_under(call: Call, top: FrameType | None) -> bool:
    return top is not None and any(frame is call.frame for frame, _ in walk_stack(top))


watchdog = Watchdog()
