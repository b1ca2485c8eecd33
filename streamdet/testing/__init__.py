"""Checks for plugin authors. Each raises `AssertionError`, saying what is wrong and what to do."""

from streamdet.testing._behaviours import check_behaviour, check_kind
from streamdet.testing._detectors import check_detector
from streamdet.testing._formats import check_format
from streamdet.testing._messages import check_message
from streamdet.testing._sinks import check_sink
from streamdet.testing._sources import check_source

__all__ = [
    "check_behaviour",
    "check_detector",
    "check_format",
    "check_kind",
    "check_message",
    "check_sink",
    "check_source",
]
