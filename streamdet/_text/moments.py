"""Moments, as output writes them and as users type them. A `ValueError` says what was expected."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from streamdet._text.durations import DAY_S, DURATION, parse_duration

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


def rfc3339(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(int(seconds // 1), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_moment(value: str, now: float, *, end_of_day: bool = False, ahead: bool = False) -> float:
    """UTC unless a zone is given. A duration counts back from `now`, or with `ahead` forward."""
    text = value.strip().lower()
    if text == "now":
        return now
    if text in _DAYS:
        return now - now % DAY_S + (_DAYS[text] + end_of_day) * DAY_S
    if re.fullmatch(r"@?\d{9,10}(\.\d+)?", text):
        return float(text.lstrip("@"))
    if re.fullmatch(f"-?{DURATION}(?:ago)?", text) and not re.match(r"\d{8}t", text):
        length = parse_duration(text.lstrip("-").removesuffix("ago"))
        return now + length if ahead and not re.search("^-|ago$", text) else now - length
    return _calendar_moment(text.upper(), now, end_of_day)


def _calendar_moment(text: str, now: float, end_of_day: bool) -> float:
    text = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", re.sub(r"\s*(UTC|GMT)$", "", text))
    if re.match(r"\d\d?:\d\d", text):
        text = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d} {'0' * (text[1] == ':')}{text}"
    try:
        moment = datetime.fromisoformat(re.sub(r"\s+(?=[+-]\d\d)", "", text))
    except ValueError as error:
        if "isoformat" not in str(error):
            raise ValueError(f"is not a real date: {error}") from None
        raise ValueError(
            "should be a time such as 2026-03-02, 2026-03-02T10:15, 10:15+01:00, yesterday or 6h"
        ) from None
    if not 1970 <= moment.year < 9999:
        raise ValueError("should be in a year from 1970 to 9998")
    is_day = len(text) <= len("2026-03-02")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + (end_of_day and is_day) * DAY_S
