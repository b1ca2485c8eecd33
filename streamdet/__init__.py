"""The plugin API. With `streamdet.methods`, `.testing` and `.spark`, this is all that is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet._api.behaviour import Behaviour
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
    from streamdet._api.options import Options
    from streamdet._api.sink import Alert, DeliveryError, Reason, Sink, printable
    from streamdet._api.source import Chunk, Source

__all__ = [
    "Alert",
    "Batch",
    "Behaviour",
    "Chunk",
    "DeliveryError",
    "Detector",
    "Feature",
    "Format",
    "Kind",
    "MessageParser",
    "OnlineDetector",
    "Options",
    "Parsed",
    "Reason",
    "Rejection",
    "Roles",
    "Sink",
    "SitOut",
    "Source",
    "SupervisedDetector",
    "UsageError",
    "hookimpl",
    "printable",
]

_API_MODULES = (
    "errors",
    "hooks",
    "options",
    "source",
    "sink",
    "detector",
    "format",
    "message",
    "kind",
    "behaviour",
)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `streamdet --help` does not wait for pydantic and numpy.
    if name in __all__:
        for module_name in _API_MODULES:
            module = import_module(f"streamdet._api.{module_name}")
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module 'streamdet' has no attribute {name!r}")
