"""What a sensor itself has to say about the traffic."""

from typing import ClassVar

import streamdet


class IdsAlert(streamdet.Kind):
    """A match of one of Suricata's rules. Its source is that of the packet, which may be a reply."""

    name, logs = "ids_alert", ("alert",)
    fields: ClassVar = {
        "signature": ("alert.signature",),
        "category": ("alert.category",),
        "severity": ("alert.severity",),
        "rated": ("alert.metadata.signature_severity",),
        "direction": ("direction",),
        "replies": ("flow.pkts_toclient",),
    }


class Notice(streamdet.Kind):
    """A line of Zeek's notice.log. One that sums up many connections has only a `src`."""

    name, logs = "notice", ("notice",)
    fields: ClassVar = {"note": ("note",), "message": ("msg",), "src": ("src",), "dst": ("dst",)}
