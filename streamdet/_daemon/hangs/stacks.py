"""Tells from samples of a thread's stack that a plugin is overdue. Calls of plugins thus need no timing."""

from __future__ import annotations

from dataclasses import dataclass
from traceback import walk_stack
from types import FrameType

from streamdet._api.behaviour import Behaviour
from streamdet._api.detector import Detector
from streamdet._api.format import Format
from streamdet._api.kind import Kind
from streamdet._api.message import MessageParser
from streamdet._api.records import Tracker
from streamdet._api.sink import Sink
from streamdet._api.source import Source

STILL_S = 30.0
"""For a call that stays in one function. A batch usually takes milliseconds."""
BUSY_S = 150.0
"""For one that keeps calling others, and so may only be slow. Under the health check's limit."""

_NOUNS: dict[type, str] = {
    Behaviour: "behaviour",
    Detector: "detector",
    Format: "format",
    Kind: "kind",
    MessageParser: "message parser",
    Sink: "sink",
    Source: "source",
    Tracker: "tracker",
}
_LOADERS = ("numba", "llvmlite", "importlib")


@dataclass(frozen=True)
class Call:
    plugin: type
    method: str
    frame: FrameType

    @property
    def who(self) -> str:
        noun = next(noun for base, noun in _NOUNS.items() if issubclass(self.plugin, base))
        return f"{noun} {getattr(self.plugin, 'name', self.plugin.__name__)}"


class StackHistory:
    """Of one thread."""

    def __init__(self) -> None:
        self._ages: dict[FrameType, float] = {}
        self._top: FrameType | None = None
        self._still_s = 0.0

    def overdue(self, top: FrameType, elapsed_s: float) -> Call | None:
        """Takes a sample, `elapsed_s` after the last."""
        stack = [frame for frame, _ in walk_stack(top) if not _module(frame).startswith(__package__)]
        if not stack or any(_module(frame).partition(".")[0] in _LOADERS for frame in stack):
            return None  # compiling and importing take long, once
        self._still_s = self._still_s + elapsed_s if stack[0] is self._top else 0.0
        self._top = stack[0]
        self._ages = {
            frame: self._ages.get(frame, -elapsed_s) + elapsed_s for frame in stack if _is_method(frame)
        }
        if max(self._ages.values(), default=0.0) < STILL_S:
            return None
        calls = [call for frame in self._ages if (call := _call_in(frame))]
        if not calls or (self._still_s < STILL_S and self._ages[calls[-1].frame] < BUSY_S):
            return None
        # A format calls message parsers, and a behaviour trackers: the innermost plugin is at fault.
        return next(call for call in reversed(calls) if call.plugin is calls[0].plugin)


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_method(frame: FrameType) -> bool:
    """Of anything but the core, whose base classes only pass calls on."""
    return frame.f_code.co_varnames[:1] in (("self",), ("cls",)) and not _module(frame).startswith(
        "streamdet."
    )


def _call_in(frame: FrameType) -> Call | None:
    owner = frame.f_locals.get(frame.f_code.co_varnames[0])
    cls = owner if isinstance(owner, type) else type(owner)
    return Call(cls, frame.f_code.co_name, frame) if issubclass(cls, tuple(_NOUNS)) else None
