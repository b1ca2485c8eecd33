"""The plugin API. With `streamdet.methods`, `.testing` and `.spark`, this is all that is public."""

from typing import TYPE_CHECKING

from streamdet._lazy import lazy_names

if TYPE_CHECKING:
    from streamdet._api.alert import Alert, Reason
    from streamdet._api.behaviour import Behaviour, Stage
    from streamdet._api.detector import (
        Detector,
        Feature,
        OnlineDetector,
        SitOut,
        SupervisedDetector,
    )
    from streamdet._api.errors import UsageError
    from streamdet._api.format import Batch, Format, Parsed, Rejection, Roles
    from streamdet._api.hooks import hookimpl
    from streamdet._api.kind import Kind
    from streamdet._api.message import MessageParser
    from streamdet._api.offence import Offence
    from streamdet._api.options import Options
    from streamdet._api.records import Records, Tracker
    from streamdet._api.sign import Sign
    from streamdet._api.sink import DeliveryError, Sink
    from streamdet._api.source import BacklogFile, Chunk, Source
    from streamdet._text.escaping import printable
    from streamdet.counting._counters import Count, Novelty, Rhythm, Seen, Tally
    from streamdet.parsing._line_format import LineFormat

__all__ = [
    "Alert",
    "BacklogFile",
    "Batch",
    "Behaviour",
    "Chunk",
    "Count",
    "DeliveryError",
    "Detector",
    "Feature",
    "Format",
    "Kind",
    "LineFormat",
    "MessageParser",
    "Novelty",
    "Offence",
    "OnlineDetector",
    "Options",
    "Parsed",
    "Reason",
    "Records",
    "Rejection",
    "Rhythm",
    "Roles",
    "Seen",
    "Sign",
    "Sink",
    "SitOut",
    "Source",
    "Stage",
    "SupervisedDetector",
    "Tally",
    "Tracker",
    "UsageError",
    "hookimpl",
    "printable",
]

_HOMES = {
    "Alert": "._api.alert",
    "BacklogFile": "._api.source",
    "Batch": "._api.format",
    "Behaviour": "._api.behaviour",
    "Chunk": "._api.source",
    "Count": ".counting._counters",
    "DeliveryError": "._api.sink",
    "Detector": "._api.detector",
    "Feature": "._api.detector",
    "Format": "._api.format",
    "Kind": "._api.kind",
    "LineFormat": ".parsing._line_format",
    "MessageParser": "._api.message",
    "Novelty": ".counting._counters",
    "Offence": "._api.offence",
    "OnlineDetector": "._api.detector",
    "Options": "._api.options",
    "Parsed": "._api.format",
    "Reason": "._api.alert",
    "Records": "._api.records",
    "Rejection": "._api.format",
    "Rhythm": ".counting._counters",
    "Roles": "._api.format",
    "Seen": ".counting._counters",
    "Stage": "._api.behaviour",
    "Sign": "._api.sign",
    "Sink": "._api.sink",
    "SitOut": "._api.detector",
    "Source": "._api.source",
    "SupervisedDetector": "._api.detector",
    "Tally": ".counting._counters",
    "Tracker": "._api.records",
    "UsageError": "._api.errors",
    "hookimpl": "._api.hooks",
    "printable": "._text.escaping",
}

__getattr__, __dir__ = lazy_names(__name__, _HOMES)
