"""Numbers, times and names for people."""

from __future__ import annotations

import json
import math
import shlex
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path


def moment(seconds: float | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return "" if seconds is None else datetime.fromtimestamp(seconds // 1, UTC).strftime(pattern)


def amount(value: float | str | None) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    return value or "none"


def words(name: str) -> str:
    return name.replace("_", " ")


def cell(value: object) -> str:
    """A value of a record, as the log had it."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def pairs(record: dict[str, object]) -> str:
    return " ".join(f"{name}={cell(value)}" for name, value in record.items())


def filled(record: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in record.items() if value not in (None, "", [])}


def leading(names: dict[str, int], records: int, size: int) -> list[tuple[str, int]]:
    """The commonest names, and then all other records as one."""
    first = list(names.items())[:size]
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
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if odds >= 0.995 * size:
            return f"1 in {float(f'{odds / size:.2g}'):,g} {name}"
    return f"1 in {float(f'{odds:.2g}'):,.0f}"


def feedback_command(incident: str, verdict: str, directory: Path) -> str:
    path = f"./{directory}" if str(directory).startswith("-") else str(directory)
    return shlex.join(["streamdet", "feedback", incident, verdict, "--state", path])


def when_it_applies(*, is_running: bool) -> str:
    """Of a verdict or a mute that has just been stored."""
    if is_running:
        return "The running streamdet picks this up by itself."
    return "This applies from the next `watch` or `scan` with this --state."
