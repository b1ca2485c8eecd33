"""The connections that Cisco's ASA and Firepower build or deny."""

from __future__ import annotations

from typing import ClassVar

from streamdet_plugins.messages.common import ADDRESS, Parser

# The tag is mostly taken for the program's name, and then is not in the message.
# A collector may have left the device's own header before it.
_HEADER = r"(?::?[A-Z][a-z]{2} +[0-9]+ [0-9: ]+|[0-9-]{10}T[^ ]+ ?)(?:[^ ]+ )?"
TAG = rf"^(?:{_HEADER})?(?:: )?(?:%(?:ASA|FTD|PIX)-[a-z-]*[0-9]-[0-9]+: )?"
_SRC, _DST = (rf"(?P<{end}>{ADDRESS})(?:/(?P<{end}_port>[0-9]+))?" for end in ("src", "dst"))
_SIDE, _PROTO = r"[^ :]+:", r"(?P<proto>[A-Za-z0-9]+)"
# The translated address, and who has logged in there.
_NOTES = r"(?: ?\([^)]*\))*"
_BUILT = rf"Built {{}} {_PROTO} connection [0-9]+ for {_SIDE}{{}}{_NOTES} to {_SIDE}{{}}"
_LISTED = (
    rf"{TAG}access-list [^ ]+ denied {_PROTO} (?:for user '[^']*' )?[^ /]+/(?P<src>{ADDRESS})"
    rf"\((?P<src_port>[0-9]+)\){_NOTES} -> [^ /]+/(?P<dst>{ADDRESS})\((?P<dst_port>[0-9]+)\)"
)
_PING = (
    rf"Built {{}} (?P<proto>ICMP) connection for faddr (?P<{{}}>{ADDRESS})/[0-9]+{_NOTES} gaddr [^ ]+ "
    rf"laddr (?P<{{}}>{ADDRESS})/[0-9]+{_NOTES}"
)
_ECHO = r" type (?:8|128) "
_DENIED = {"failed": True}


class CiscoAsa(Parser):
    """Connections that an ASA builds or denies."""

    name, kind = "cisco_asa", "firewall"
    pattern: ClassVar = {
        # The outer end comes first, whichever began.
        TAG + _BUILT.format("outbound", _DST, _SRC): {"failed": False},
        TAG + _BUILT.format("inbound", _SRC, _DST): {"failed": False},
        # Without ICMP inspection, a reply builds a connection of its own.
        TAG + _PING.format("outbound", "dst", "src") + f"(?:{_ECHO}|$)": {"failed": False},
        TAG + _PING.format("inbound", "src", "dst") + _ECHO: {"failed": False},
        rf"{TAG}Deny (?:inbound |protocol )?{_PROTO} src {_SIDE}{_SRC}{_NOTES} dst {_SIDE}{_DST}": _DENIED,
        rf"{TAG}Inbound {_PROTO} connection denied from {_SRC} to {_DST}": _DENIED,
        rf"{TAG}Deny inbound {_PROTO} from {_SRC} to {_DST}": _DENIED,
        rf"{TAG}{_PROTO} access denied by ACL from {_SRC} to {_SIDE}{_DST}": _DENIED,
        _LISTED: _DENIED,
    }
