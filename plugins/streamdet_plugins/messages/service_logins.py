"""What Exim, OpenVPN and Cowrie say about logins."""

from __future__ import annotations

from typing import ClassVar

from streamdet_plugins.messages.common import ADDRESS
from streamdet_plugins.messages.logins import LoginParser

_EXIM_START = r"^(?:[0-9-]{10} [0-9:.]+ )?(?:[+-][0-9]{4} )?(?:\[[0-9]+\] )?"
# The client chooses the greeting in parentheses, which may look like an address.
_EXIM_CLIENT = rf"(?:[^ (\[]+ )?(?:\([^ ]*\) )?\[(?P<src>{ADDRESS})\](?::[0-9]+)?"
VPN_CLIENT = r"(?:us=[0-9]+ )?(?:[^ /]+/)?(?:(?:udp|tcp)[46]?(?:-server)?:)?"
_VPN = rf"^{VPN_CLIENT}(?:\[AF_INET6?\])?(?P<src>[0-9.]+|\[{ADDRESS}\]|{ADDRESS})(?::[0-9]+)? "


class EximLogins(LoginParser):
    """SMTP logins to Exim."""

    name, program = "exim_logins", "exim*"
    pattern: ClassVar = {
        # Either the greeting or the user name has forged one of the two addresses.
        r" authenticator failed for .*: 535 .*: 535 ": {"login": "aside"},
        rf"{_EXIM_START}[^ ]+ authenticator failed for (?:H=)?{_EXIM_CLIENT}(?: [A-Za-z]+=[^ ]+)*: 535 [^(]*"
        r"(?:\(set_id=(?P<user>.*)\))?": {"login": "bad_password", "credential": "saved"},
        rf"{_EXIM_START}[^ ]+ <= [^ ]+ H={_EXIM_CLIENT}(?: [A-Za-z]+=[^ ]+)*? A=[^ :]+:(?P<user>[^ ]+)": {
            "login": "success",
            "credential": "saved",
        },
    }


class VpnLogins(LoginParser):
    """Logins to an OpenVPN server."""

    name, program = "openvpn_logins", ("openvpn*", "ovpn-*")
    pattern: ClassVar = {
        # A client's name, with spaces in it, stands before its address.
        r"^[^ ]+ .*/(?:[a-z46-]+:)?(?:\[AF_INET6?\])?\[?[0-9a-fA-F.]*:[0-9a-fA-F.:\]]+ ": {"login": "aside"},
        rf"{_VPN}TLS Auth Error: Auth Username/Password verification failed": {"login": "bad_password"},
        rf"{_VPN}VERIFY ERROR: ": {"login": "refused_user"},
        # "Peer Connection Initiated" follows a failure too.
        rf"{_VPN}TLS: Username/Password authentication succeeded for username '(?P<user>.*)'": {
            "login": "success"
        },
        rf"{_VPN}[A-Za-z\[]": {"login": "aside"},
    }


class CowrieLogins(LoginParser):
    """Logins to the honeypot Cowrie. Whatever it lets in was a guess too."""

    name, program = "cowrie_logins", "cowrie*"
    pattern: ClassVar = {
        rf"^\[[^\]]*,(?P<src>{ADDRESS})\] login attempt \[(?:b')?(?P<user>[^/']*)": {"login": "bad_password"},
        rf"^\[[^\]]*,(?P<src>{ADDRESS})\] ": {"login": "aside"},
    }
