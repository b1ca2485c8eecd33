"""Lines that tell again of a connection that has a record of its own."""

from __future__ import annotations

import streamdet
from streamdet_plugins.messages import cisco_asa, palo_alto


class Asides(streamdet.MessageParser):
    """A firewall's second line on one connection. It is only counted."""

    name, kind = "asides", "other"
    pattern = (
        rf"{cisco_asa.TAG}(?:Teardown [A-Z]+ connection |(?:Built|Teardown) (?:dynamic|static|local-host) "
        r"|Deny TCP \(no connection\) |access-list [^ ]+ permitted "
        r"|Inbound TCP connection denied from [^ ]+ to [^ ]+ flags [A-Z ]*(?:ACK|RST))"
        rf"|^{palo_alto.START}TRAFFIC,start,"
        # FortiGate's start of a session, and its reports on one that goes on.
        r'|^(?:date|logver)=(?:[^"]|"[^"]*")* (?:action="?start\b|logid="?0000000020\b)'
        # Sophos's, which have no sizes yet.
        r'|^device(?:_name)?=(?:[^"]|"[^"]*")* con[n_]event="(?:Start|Interim)"'
    )
