"""Who talked to whom, by the hour.

A row of SQL for each contact would cost more than detection does. So they are kept in segments of Parquet:
each commit adds one, and small ones are merged.
"""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from streamdet._state.database import Database, to_json
from streamdet._text.durations import DAY_S, HOUR_S

RECORDS: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("log", "src", "dst", "name", "proto"), pl.String),
    **dict.fromkeys(("time", "duration", "bytes_out", "bytes_in"), pl.Float64),
    **{"dst_port": pl.Int32, "count": pl.Int32, "failed": pl.Int32},
}
AMOUNTS = ("count", "failed", "bytes_out", "bytes_in")
LOGIN_FAILURES = ("bad_password", "refused_user", "pam_failure")
LOGIN_ASIDE = "aside"
"""One attempt to log in leaves lines of several sorts. Each sort is kept as a `log` of its own."""
MAX_CONTACTS = 4_000_000
MAX_OF_A_FLOOD = 500
"""When the memory is full, a host keeps so many contacts each way in an hour of a segment."""

_KEYS = ("run", "hour", "log", "src", "dst", "name", "dst_port", "proto")
_SUMS = (pl.col(AMOUNTS).sum(), pl.col("first").min(), pl.col("last").max())
_SMALL_ROWS = 32_000
_SMALL_SEGMENTS = 16
_ROWS_AT_ONCE = 250_000
_MAX_CHARACTERS = 253  # of a name in DNS
_MAX_SIGHTS = 250_000
_LAST_SECOND = 253_402_300_799  # of the year 9999
_SIGHTS = 0
"""The number of the segment that holds when hosts were first seen, once those hours are forgotten."""


class Segment(NamedTuple):
    rows: int
    data: bytes


def segment_of(records: pl.DataFrame, run: int) -> Segment:
    """From rows of `RECORDS`."""
    time = pl.col("time")
    end = (time + pl.col("duration").fill_nan(None).fill_null(0).clip(0, 30 * DAY_S)).clip(0, _LAST_SECOND)
    contacts = (
        records.lazy()
        .filter(pl.col("src").is_not_null(), time.is_between(0, _LAST_SECOND))
        .with_columns(
            pl.col("count", "failed").cast(pl.Int64),
            pl.col("bytes_out", "bytes_in").clip(0, 1e15).cast(pl.Int64, strict=False),
            hour=(time // HOUR_S).cast(pl.Int32),
            first=time.cast(pl.Int64),
            last=end.cast(pl.Int64),
        )
        .group_by(_KEYS[1:])
        .agg(*_SUMS)
        .with_columns(
            pl.col("src", "dst", "name", "proto").str.tail(_MAX_CHARACTERS), run=pl.lit(run, pl.Int32)
        )
    )
    return _packed(contacts.select(*_KEYS, *AMOUNTS, "first", "last").collect())


def add(database: Database, segments: Iterable[Segment], now: float) -> None:
    for segment in segments:
        _insert(database, segment, now)
    # Only those of one day are merged, so that each is forgotten on time.
    for numbers, written_at in database.run(
        """SELECT json_group_array(number), min(written_at) FROM segments
        WHERE rows < :small AND number != :sights
        GROUP BY written_at / :day >> 0 HAVING count(*) >= iif(written_at / :day >> 0 = :today, :many, 2)""",
        {
            "small": _SMALL_ROWS,
            "sights": _SIGHTS,
            "day": DAY_S,
            "today": now // DAY_S,
            "many": _SMALL_SEGMENTS,
        },
    ):
        contacts = _read(database, numbers)
        _delete(database, numbers)
        if contacts is not None:
            _insert(database, _packed(contacts.group_by(_KEYS).agg(*_SUMS).collect()), written_at)


def prune(database: Database, *, now: float, keep_for_s: float) -> None:
    """When it is full, scans and floods give way first, and then the oldest hours."""
    database.run("DELETE FROM segments WHERE number = ? AND written_at < ?", [_SIGHTS, now - keep_for_s])
    segments = database.run(
        "SELECT number, rows, is_thinned, written_at FROM segments WHERE number != ? ORDER BY 4, 1",
        [_SIGHTS],
    )
    sizes = {one["number"]: one["rows"] for one in segments if one["written_at"] >= now - keep_for_s}
    for one in segments:
        if one["number"] in sizes and not one["is_thinned"] and sum(sizes.values()) > MAX_CONTACTS:
            sizes[one["number"]] = _thin(database, one["number"], one["written_at"])
    while sum(sizes.values()) > MAX_CONTACTS:
        del sizes[next(iter(sizes))]
    if gone := [one["number"] for one in segments if one["number"] not in sizes]:
        if sizes:
            _keep_sights(database, to_json(gone), now, keep_for_s)
        _delete(database, to_json(gone))


def matching(database: Database, condition: pl.Expr) -> pl.DataFrame:
    """Reads some segments at a time, so that its memory does not grow with all that is stored."""
    lots = database.run(
        """SELECT json_group_array(number) FROM
        (SELECT number, sum(rows) OVER (ORDER BY number) / ? AS lot FROM segments WHERE number != ?)
        GROUP BY lot ORDER BY lot""",
        [_ROWS_AT_ONCE, _SIGHTS],
    )
    read = (_read(database, numbers) for (numbers,) in lots)
    found = [contacts.filter(condition).collect() for contacts in read if contacts is not None]
    return pl.concat(found or [pl.read_parquet(io.BytesIO(segment_of(pl.DataFrame(schema=RECORDS), 0).data))])


def counted_once(contacts: pl.DataFrame) -> pl.DataFrame:
    """Without what a replay has added again. Where a pair's connections are logged, only they are counted."""
    is_flow = pl.col("log").is_in(("flow", "firewall"))
    rows = contacts.lazy()
    if contacts["run"].n_unique() > 1:
        rows = (
            rows.group_by(_KEYS).agg(*_SUMS).group_by(_KEYS[1:]).agg(pl.col(*AMOUNTS, "last").max(), _SUMS[1])
        )
    is_counted = is_flow | ~is_flow.any().over("src", "dst")
    if contacts["log"].is_in((*LOGIN_FAILURES, LOGIN_ASIDE)).any():
        is_counted &= ~_is_told_again()
    return rows.with_columns(is_counted=is_counted).collect()


def _is_told_again() -> pl.Expr:
    """Of a pair's failures in an hour, the commonest sort counts. Asides count only where they are all."""
    log, pair = pl.col("log"), ("src", "dst", "hour")
    is_failure, is_aside = log.is_in(LOGIN_FAILURES), log == LOGIN_ASIDE
    totals = [(pl.col("count") * (log == one)).sum().over(pair) for one in LOGIN_FAILURES]
    commonest = pl.coalesce(
        pl.when(total == pl.max_horizontal(totals)).then(pl.lit(one))
        for one, total in zip(LOGIN_FAILURES, totals, strict=True)
    )
    return (is_failure & (log != commonest)) | (is_aside & ~is_aside.all().over(pair))


def earliest_sight(database: Database, entities: Iterable[str]) -> int | None:
    """In the hours that have been forgotten."""
    if (sights := _read(database, to_json([_SIGHTS]))) is None:
        return None
    first: int | None = (
        sights.filter(pl.col("entity").is_in(list(entities))).select(pl.min("first")).collect().item()
    )
    return first


def _thin(database: Database, number: int, written_at: float) -> int:
    contacts = _read(database, to_json([number]))
    _delete(database, to_json([number]))
    if contacts is None:
        return 0
    place = pl.int_range(pl.len())
    is_kept = (place.over("src", "hour") < MAX_OF_A_FLOOD) & (place.over("dst", "hour") < MAX_OF_A_FLOOD)
    largest_first = contacts.sort(pl.col("bytes_out") + pl.col("bytes_in"), "count", descending=True)
    segment = _packed(largest_first.filter(is_kept).collect())
    _insert(database, segment, written_at, number, is_thinned=True)
    return segment.rows


def _keep_sights(database: Database, numbers: str, now: float, keep_for_s: float) -> None:
    if (contacts := _read(database, numbers)) is None:
        return
    ends = [contacts.select("first", "last", entity=end) for end in ("src", "dst", "name")]
    if (earlier := _read(database, to_json([_SIGHTS]))) is not None:
        ends.append(earlier.select("first", "last", "entity"))
    sights = pl.concat(ends).drop_nulls().group_by("entity").agg(*_SUMS[1:])
    # The median, as one record may be dated far ahead.
    forgotten_until = contacts.select(pl.median("last")).collect().item()
    sights = sights.filter(pl.col("last") >= forgotten_until - keep_for_s).top_k(_MAX_SIGHTS, by="last")
    _delete(database, to_json([_SIGHTS]))
    _insert(database, _packed(sights.collect()), now, _SIGHTS)


def _packed(rows: pl.DataFrame) -> Segment:
    rows.write_parquet(out := io.BytesIO(), compression="zstd", compression_level=1, statistics=False)
    return Segment(len(rows), out.getvalue())


def _insert(
    database: Database,
    segment: Segment,
    written_at: float,
    number: int | None = None,
    *,
    is_thinned: bool = False,
) -> None:
    if segment.rows:
        database.run(
            "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)",
            [number, segment.rows, is_thinned, written_at, zlib.crc32(segment.data), segment.data],
        )


def _delete(database: Database, numbers: str) -> None:
    database.run("DELETE FROM segments WHERE number IN (SELECT value FROM json_each(?))", [numbers])


def _read(database: Database, numbers: str) -> pl.LazyFrame | None:
    """`numbers` is a JSON list. A damaged segment costs only itself."""
    rows = database.run(
        "SELECT checksum, data FROM segments WHERE number IN (SELECT value FROM json_each(?))", [numbers]
    )
    whole = [data for checksum, data in rows if zlib.crc32(data) == checksum]
    return pl.scan_parquet(whole) if whole else None
