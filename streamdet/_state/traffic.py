"""What was read: lines over the directory's life, and records and peak surprise by the minute.

A replay meets counts that are already here, so a count is the most that any one pass has seen.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from streamdet._state.activity import Step
from streamdet._state.database import Database, to_json

MINUTE_S = 60

_MAX_READINGS = 1000
_EARLIER = "earlier"
_BY_INPUT = """SELECT input, max(good) AS good, max(skipped) AS skipped, max(rejected) AS rejected
FROM readings GROUP BY input"""


def count_lines(database: Database, reading: str, good: int, skipped: int, rejected: int) -> None:
    """The totals so far of a pass, from its start, over the input that `reading` identifies."""
    database.run(
        """INSERT INTO readings VALUES (?, 1, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        good = max(good, excluded.good), skipped = max(skipped, excluded.skipped),
        rejected = max(rejected, excluded.rejected), written_at = excluded.written_at""",
        [reading, good, skipped, rejected, time.time()],
    )


def add_lines(database: Database, reading: str, good: int, skipped: int, rejected: int) -> None:
    """More lines of an input that is followed, and so is read once over all runs."""
    database.run(
        """INSERT INTO readings VALUES (?, 0, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        good = good + excluded.good, skipped = skipped + excluded.skipped,
        rejected = rejected + excluded.rejected, written_at = excluded.written_at""",
        [reading, good, skipped, rejected, time.time()],
    )


def line_totals(database: Database) -> dict[str, int]:
    names = ("good", "skipped", "rejected")
    (sums,) = database.run(f"SELECT sum(good), sum(skipped), sum(rejected) FROM ({_BY_INPUT})")
    return {name: total or 0 for name, total in zip(names, sums, strict=True)}


def fold_old_readings(database: Database) -> None:
    if gone := database.run(f"{_BY_INPUT} ORDER BY max(written_at) DESC LIMIT -1 OFFSET ?", [_MAX_READINGS]):
        inputs, *counts = zip(*gone, strict=True)
        database.run(
            "DELETE FROM readings WHERE input IN (SELECT value FROM json_each(?))", [to_json(inputs)]
        )
        # The sum is dated 0, so it is always among the next to be folded.
        database.run("INSERT INTO readings VALUES (?, 0, ?, ?, ?, 0)", [_EARLIER, *map(sum, counts)])


def add_minutes(database: Database, run: int, minutes: Iterable[Step]) -> None:
    """A minute may come several times."""
    now = time.time()
    database.run_many(
        """INSERT INTO minutes VALUES (?, round(?, 2), ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET peak = max(peak, excluded.peak), run = excluded.run,
            records = max(records, excluded.records + iif(run = excluded.run, records_in_run, 0)),
            records_in_run = excluded.records + iif(run = excluded.run, records_in_run, 0),
            written_at = excluded.written_at""",
        ((start, peak, records, run, records, now) for start, records, peak in minutes),
    )


def minutes(database: Database, since: float | None = None, until: float | None = None) -> list[Step]:
    rows = database.run(
        """SELECT time, records, peak FROM minutes
        WHERE (:since IS NULL OR time + :minute > :since) AND (:until IS NULL OR time < :until)
        ORDER BY time""",
        {"since": since, "until": until, "minute": MINUTE_S},
    )
    return [(start, records, peak) for start, records, peak in rows]
