"""Lengths of time as users type them: `90m`, `1.5 hours`, `1h30m`."""

import re

HOUR_S, DAY_S = 3600, 86400

_SPELLINGS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    HOUR_S: "h hr hrs hour hours",
    DAY_S: "d day days",
    7 * DAY_S: "w week weeks",
    30 * DAY_S: "mo month months",
    365 * DAY_S: "y year years",
}
UNIT_SECONDS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}
NUMBER = r"\d{1,12}(?:\.\d+)?"
_PART = rf"({NUMBER})\s*([a-z]+)\s*"
DURATION = f"(?:{_PART})+"
"""The shape of a duration in lower case, whether or not its units exist."""
_LONGEST_S = 100 * 365 * DAY_S


def seconds_in(text: str) -> float | None:
    """None if `text` is not a duration."""
    text = text.strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(DURATION, text) else []
    if not parts or any(unit not in UNIT_SECONDS for _, unit in parts):
        return None
    return sum(float(amount) * UNIT_SECONDS[unit] for amount, unit in parts)


def parse_duration(value: object) -> float:
    """Seconds. A `ValueError` says what was expected."""
    seconds = seconds_in(str(value))
    if seconds is None:
        raise ValueError("should be a length of time with its unit, such as 90m, 12h, 7d or 2w")
    if not 0 < seconds <= _LONGEST_S:
        raise ValueError("should be more than nothing, and at most 100 years")
    return seconds
