"""The hooks. Each runs once at start-up and hands back classes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from streamdet._api.behaviour import Behaviour
    from streamdet._api.detector import Detector
    from streamdet._api.format import Format
    from streamdet._api.kind import Kind
    from streamdet._api.message import MessageParser
    from streamdet._api.sink import Sink
    from streamdet._api.source import Source

hookimpl = pluggy.HookimplMarker("streamdet")
_hookspec = pluggy.HookspecMarker("streamdet")


@_hookspec
def streamdet_sources() -> Iterable[type[Source]]:
    """Places that bytes come from."""
    return ()


@_hookspec
def streamdet_formats() -> Iterable[type[Format]]:
    """Parsers from lines to columns."""
    return ()


@_hookspec
def streamdet_messages() -> Iterable[type[MessageParser]]:
    """Parsers for what travels inside syslog or the journal."""
    return ()


@_hookspec
def streamdet_kinds() -> Iterable[type[Kind]]:
    """Kinds of record, each with its fields."""
    return ()


@_hookspec
def streamdet_behaviours() -> Iterable[type[Behaviour]]:
    """Things to count in records, and how to tell them."""
    return ()


@_hookspec
def streamdet_detectors() -> Iterable[type[Detector]]:
    """Models that score rows of features."""
    return ()


@_hookspec
def streamdet_sinks() -> Iterable[type[Sink]]:
    """Places that alerts go to."""
    return ()
