"""Programs that write to a file of their own what they would send to syslog, with a time or no header."""

from __future__ import annotations

import re

from streamdet.parsing import pl
from streamdet_plugins.messages import filterlog, key_values, palo_alto, proxies
from streamdet_plugins.messages.resolvers import BIND_CLIENT
from streamdet_plugins.messages.service_logins import VPN_CLIENT

# How each program's lines begin, after any time. None may fit a host's name and a program's tag.
_STARTS = {
    "firewall": rf"CEF: ?[01]\||date=[0-9-]{{10}},? ?time=|{key_values.BARE}",
    "haproxy": proxies.HAPROXY,
    "nginx": proxies.PROXY_MANAGER,
    "elb": f"(?:{proxies.BALANCER_TIME})?{proxies.BALANCER}",
    "squid": proxies.SQUID,
    "unbound": r"unbound\[[0-9]+:[0-9a-f]+\] ",
    "named": rf"{BIND_CLIENT}[0-9a-fA-F.:]+#[0-9]",
    "kea-dhcp4": r"(?:DEBUG|INFO|WARN|ERROR) +\[kea-dhcp4\.",
    "dovecot": r"(?:imap|pop3|submission|managesieve)-login: ",
    "vsftpd": r"\[pid [0-9]+\] ",
    "exim": r"(?:[+-][0-9]{4} )?(?:\[[0-9]+\] )?(?:[^ ]+ authenticator failed for |(?:Start|End) queue run: "
    r"|1[0-9A-Za-z]{5}-[0-9A-Za-z]{6,11}-[0-9A-Za-z]{2,4} (?:[<=*>-]{2} |Completed|H=|DKIM:))",
    "openvpn": rf"{VPN_CLIENT}(?:(?:[0-9.]{{7,15}}|\[[0-9a-f:.]+\]):[0-9]+ "
    r"(?:\[|peer info|[A-Z][A-Za-z_-]*[ :])|[0-9a-f:]+ (?:TLS|VERIFY)[ :])",
    "cowrie": r"\[(?:cowrie\.|[^\]]*(?:HoneyPot|CowrieTelnet)|(?:ssh|telnet),[0-9a-f]+,)",
    "filterlog": filterlog.MARK,
    "routeros": r"firewall,(?:info|debug|warning) ",
    "asa": r"%(?:ASA|FTD|PIX)-[a-z-]*[0-9]-[0-9]{6}: ",
    "pan-os": f"{palo_alto.START}[A-Z]+,",
}
_ANY = f"^(?:{'|'.join(_STARTS.values())})"


def is_known(text: str) -> bool:
    """For one line, less its time."""
    return bool(re.match(_ANY.replace("(?i-u:", "(?i:"), text))


def programs(texts: pl.Series) -> pl.Series | None:
    """Which program wrote each line, less its time. None if no line says."""
    left = texts.str.contains(_ANY)
    if not left.any():
        return None
    found = texts.clear(len(texts))
    for program, start in _STARTS.items():
        if (own := left & texts.str.contains(f"^(?:{start})")).any():
            found, left = found.scatter(own.arg_true(), program), left & ~own
            if not left.any():
                break
    return found
