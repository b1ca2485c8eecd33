"""Large and long connections."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.flow.base import BY_BOTH, BY_HOST, FlowBehaviour
from streamdet_plugins.behaviours.volume import Volume

_A_VIDEO_CALL = 2.5e8
"""What one sends in ten minutes at its best quality. People upload less than that every day."""


class _OfOneConnection(Volume, FlowBehaviour):
    field: str
    scope = BY_BOTH

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return records.number(self.field)


class Duration(_OfOneConnection):
    """How long one connection lasted."""

    name, reported_as, field, unit, resolution = "duration", "long_connection", "duration", "seconds", 1.5
    says = "{who} stayed connected to {dst} {on_port} for {value}"


class BytesSent(_OfOneConnection):
    """What one connection sent."""

    name, reported_as, field, unit, resolution = "bytes_sent", "large_transfer", "bytes_out", "bytes", 1.5
    says = "{who} sent {value} to {dst} in one connection {on_port}"


class BytesReceived(_OfOneConnection):
    """What one connection received."""

    name, reported_as, field, unit, resolution = "bytes_received", "large_transfer", "bytes_in", "bytes", 2.0
    says = "{who} downloaded {value} from {dst} in one connection {on_port}"


class UploadToHost(FlowBehaviour):
    """Bytes sent to one host, beyond those received from it."""

    name, reported_as, unit, resolution, scope = "upload_to_host", "upload", "bytes", 0.3, BY_HOST
    says = "{who} uploaded {value} to {dst} {when}"
    step = 1e7  # so that the logarithm leaves small uploads near zero
    # An upload is a few records at most, so it cannot gain from many of them agreeing.
    concern, by_subject = 2.0, True
    stage, technique = "theft", "T1041"

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        """What is never answered is more likely a flood, which has a sign of its own."""
        return bool(record[self.name] < _A_VIDEO_CALL or record.get("failed"))
