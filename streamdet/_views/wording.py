"""Numbers, times and names for people."""

from __future__ import annotations

import json
import math
import shlex
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from streamdet._text.amounts import length_of_time, size

# A stored reason has no unit. These are the built-in features that are not counts.
_UNITS = dict.fromkeys(("duration", "held_open", "heartbeat", "period"), length_of_time) | dict.fromkeys(
    ("bytes_sent", "bytes_received", "upload_to_host", "upload_to_site", "data_in_names", "downloaded"), size
)
_UNITS |= {"ping_tunnel": size, "lopsided": size}
_MOST_UNITS = 180  # nobody can picture 23851 min


def moment(seconds: float | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return "" if seconds is None else datetime.fromtimestamp(seconds // 1, UTC).strftime(pattern)


def amount(value: float | str | None) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    return value or "none"


def measure(feature: str, value: float | str | None) -> str:
    """A reason's value or its usual one, with its unit."""
    if feature in _UNITS and isinstance(value, int | float):
        return _UNITS[feature](value)
    return amount(value)


def step(seconds: int) -> str:
    """The width of a chart's column, as in "records per 3 min"."""
    for unit, one, length in (("days", "day", 86400), ("h", "hour", 3600), ("min", "minute", 60)):
        if seconds % length == 0 and (unit == "days" or seconds // length <= _MOST_UNITS):
            return one if seconds == length else f"{seconds // length} {unit}"
    return length_of_time(seconds)


def short(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def period(start: float | None, end: float | None) -> str:
    """To the minute, with the day of the end only if it is another."""
    first, last = (moment(one, "%Y-%m-%d %H:%M") for one in (start, end))
    if not first or not last or first == last:
        return first or last
    return f"{first} to {last.removeprefix(first[: len('2026-03-02 ')])}"


def without_subject(summary: str, entity: str | None, name: str | None) -> str:
    """For a row whose title already gives the entity and its name."""
    for subject in (f"{entity} ({name}) ", f"{entity} "):
        if entity and summary.startswith(subject) and (rest := summary[len(subject) :])[:1].islower():
            return rest[0].upper() + rest[1:]
    return summary


def words(name: str) -> str:
    return name.replace("_", " ")


def cell(value: object) -> str:
    """A value of a record, as the log had it."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def pairs(record: dict[str, object]) -> str:
    return " ".join(f"{name}={cell(value)}" for name, value in record.items())


def filled(record: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in record.items() if value not in (None, "", [])}


def leading(names: dict[str, int], records: int, most: int) -> list[tuple[str, int]]:
    """The commonest names, and then all other records as one."""
    first = list(names.items())[:most]
    rest = records - sum(count for _, count in first)
    return [*first, ("all others", rest)] if first and rest > 0 else first


def ports(counts: dict[str, int]) -> dict[str, int]:
    """Some logs give no protocol. Their 443 is counted with 443/tcp, unless there is also a 443/udp."""
    merged = Counter[str]()
    for name, count in counts.items():
        fuller = [other for other in counts if other.startswith(f"{name}/")]
        merged[fuller[0] if len(fuller) == 1 else name] += count
    return dict(merged.most_common())


def by_log(records: list[dict[str, object]]) -> list[tuple[list[str], list[dict[str, object]]]]:
    """Tables, each with its columns. A record joins the first that has all its columns, or none but its."""
    tables: list[tuple[list[str], list[dict[str, object]]]] = []
    for record in records:
        for columns, rows in tables:
            if record.keys() <= set(columns) or record.keys() >= set(columns):
                columns += [name for name in record if name not in columns]
                rows.append(record)
                break
        else:
            tables.append((list(record), [record]))
    return tables


def surprise_of(rank: float) -> float:
    return abs(math.log10(max(1 - rank, 1e-15)))


def rarity(rank: float) -> str:
    """How seldom an ordinary record ranks so high."""
    odds = 10 ** surprise_of(rank)
    if odds < 2:
        return "ordinary"
    if odds > 1.5e12:  # past this, the figure is only the limit of the arithmetic
        return "under 1 in a trillion"
    for scale, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if odds >= 0.995 * scale:
            return f"1 in {float(f'{odds / scale:.2g}'):,g} {name}"
    return f"1 in {float(f'{odds:.2g}'):,.0f}"


def feedback_command(incident: str, verdict: str, directory: Path) -> str:
    path = f"./{directory}" if str(directory).startswith("-") else str(directory)
    return shlex.join(["streamdet", "feedback", incident, verdict, "--state", path])


def when_it_applies(*, is_running: bool) -> str:
    """Of a verdict or a mute that has just been stored."""
    if is_running:
        return "The running streamdet picks this up by itself."
    return "This applies from the next `watch` or `scan` with this --state."
