"""Says what a parser's own code raised, once."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from streamdet._api.text_parser import TextParser

_log = logging.getLogger("streamdet")
_collected: ContextVar[list[Exception] | None] = ContextVar("collected", default=None)


@contextmanager
def faults_collected() -> Iterator[list[Exception]]:
    """For the checks, which want the exception and not a warning."""
    errors: list[Exception] = []
    token = _collected.set(errors)
    try:
        yield errors
    finally:
        _collected.reset(token)


class Faults:
    def __init__(self, noun: str, parser: TextParser, outcome: str) -> None:
        self._what, self._outcome = f'{noun} "{parser.name}"', outcome
        self._module = type(parser).__module__
        self._told = False

    def __call__(self, error: Exception) -> None:
        if (errors := _collected.get()) is not None:
            errors.append(error)
        elif not self._told:
            self._told = True
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_globals.get("__name__") == self._module]
            where = f" at its line {lines[-1]}" if lines else ""
            _log.warning("%s raised %.200r%s; %s", self._what, error, where, self._outcome)
