"""Values with units, as users write them. A `ValueError` says what was expected."""

from __future__ import annotations

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from streamdet._engine.settings import Span
from streamdet._text.durations import DAY_S, HOUR_S, NUMBER, UNIT_SECONDS, seconds_in

# Where a count of records would also do, a lone capital M could be minutes, months or millions.
_AMBIGUOUS = re.compile(r"[\d\s]M(?![a-zA-Z])")


def parse_span(value: object) -> Span:
    text = str(value).strip()
    if (seconds := seconds_in(text)) and not _AMBIGUOUS.search(text):
        return Span(seconds, "seconds")
    match = re.fullmatch(rf"({NUMBER})\s*(?:records)?", text.lower())
    if match and (amount := float(match[1])) > 0 and amount.is_integer():
        return Span(int(amount), "records")
    raise ValueError("should be a number of records, such as 5000, or a time in s, m, h, d or w, such as 6h")


def parse_budget(value: object) -> float:
    """Alerts per day."""
    match = re.fullmatch(rf"({NUMBER})\s*(?:(?:/|per )\s*([a-z]+))?", str(value).strip().lower())
    seconds = UNIT_SECONDS.get(match[2] or "day", 0) if match else 0
    if match and float(match[1]) > 0 and HOUR_S <= seconds <= 7 * DAY_S:
        return float(match[1]) * (DAY_S / seconds)
    raise ValueError("should be a number of alerts above zero per hour, day or week, such as 10/day")


def parse_listening_address(value: object) -> tuple[str, int]:
    """Without a host, loopback."""
    match = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(value).strip())
    if match and int(match[3]) < 65536:
        return match[1] or match[2] or "127.0.0.1", int(match[3])
    raise ValueError("should be HOST:PORT, such as 127.0.0.1:9464")


def parse_network(value: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError("should be a network, such as 10.0.0.0/8") from None
