"""Standard error: diagnostics, and a line of progress on a terminal."""

from __future__ import annotations

import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from streamdet._text.escaping import printable

_BURST = 10
_PERIOD_S = 10.0
_MAX_TEMPLATES = 1000
_MAX_MESSAGE_CHARS = 1000
_ERASE_LINE = "\r\x1b[K"


class Console(logging.Handler):
    """Shows each kind of message at most ten times in ten seconds, so that plugins can simply log."""

    def __init__(self, stream: TextIO | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._stream = stream or sys.stderr
        self._clock = clock
        self._period_began = clock()
        self._shown: Counter[str] = Counter()
        self._held_back = 0
        self._status = self._resting = ""
        self._is_resting = True
        self._shows_status = self._stream.isatty() and os.environ.get("TERM") != "dumb"

    @classmethod
    def attach(cls) -> Console:
        console = cls()
        logging.getLogger().addHandler(console)
        logging.captureWarnings(True)
        for name in ("streamdet", "streamdet_plugins"):
            logging.getLogger(name).setLevel(logging.INFO)
        return console

    def be_quiet(self, *, keep_status: bool = False) -> None:
        """Show only warnings from now on."""
        self.setLevel(logging.WARNING)
        self._shows_status &= keep_status

    def emit(self, record: logging.LogRecord) -> None:
        if self._clock() - self._period_began >= _PERIOD_S:
            self.flush()
            self._shown.clear()
            self._period_began = self._clock()
        template = str(record.msg) if len(self._shown) < _MAX_TEMPLATES else ""
        self._shown[template] += 1
        if self._shown[template] > _BURST:
            self._held_back += 1
        else:
            self._say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    def flush(self) -> None:
        if self._held_back:
            self._say(f"{self._held_back:,} more messages like those above were not shown")
            self._held_back = 0

    def status(self, text: str) -> None:
        """Replace the line of progress. An empty text leaves only what it rests on."""
        self._is_resting = not text
        if self._shows_status and (text := text or self._resting) != self._status:
            with suppress(OSError):  # the terminal may have been closed
                width = os.get_terminal_size(self._stream.fileno()).columns or 80
                self._status = printable(text)[: width - 1]
                self._write("")

    def rest_on(self, text: str) -> None:
        """The line to show while there is no other."""
        self._resting = text
        if self._is_resting:
            self.status("")
            self._write("")  # again even if it is the same, as an alert may have erased it

    @contextmanager
    def showing(self, text: str) -> Iterator[None]:
        self.status(text)
        try:
            yield
        finally:
            self.status("")

    def _say(self, message: str) -> None:
        self._write(f"streamdet: {printable(message.strip()[:_MAX_MESSAGE_CHARS])}\n")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # losing the diagnostics is no reason to stop detecting
            self._stream.write(f"{_ERASE_LINE}{text}{self._status}" if self._shows_status else text)
            self._stream.flush()
