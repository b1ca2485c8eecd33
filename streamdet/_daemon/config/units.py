"""Values with units, as users write them. A `ValueError` says what was expected."""

from __future__ import annotations

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from streamdet._engine.settings import Span

_HOUR_S, _DAY_S = 3600, 86400
_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    _HOUR_S: "h hr hrs hour hours",
    _DAY_S: "d day days",
    7 * _DAY_S: "w week weeks",
}
_SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?)\s*"


def _typed(value: object) -> str:
    """In lower case, but for an M, which could be months or millions."""
    text = str(value).strip()
    return text if text.endswith("M") else text.lower()


def parse_span(value: object) -> Span:
    match = re.fullmatch(_AMOUNT + "([a-z]*)", _typed(value))
    if match and (amount := float(match[1])) > 0:
        if match[2] in _SECONDS:
            return Span(amount * _SECONDS[match[2]], "seconds")
        if match[2] in ("", "records") and amount.is_integer():
            return Span(int(amount), "records")
    raise ValueError("should be a number of records, such as 5000, or a time in s, m, h, d or w, such as 6h")


def parse_budget(value: object) -> float:
    """Alerts per day."""
    match = re.fullmatch(_AMOUNT + r"(?:(?:/|per )\s*([a-z]+))?", _typed(value))
    if match and float(match[1]) > 0 and (seconds := _SECONDS.get(match[2] or "day", 0)) >= _HOUR_S:
        return float(match[1]) * (_DAY_S / seconds)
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
