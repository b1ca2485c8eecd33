"""What `watch` resumes from: a position and a parser for each stream, and the engine's blobs."""

from __future__ import annotations

import json
import time
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from streamdet._state.database import Database, to_json

MAX_STREAMS = 100_000

_UNUSED = "unused_blobs"


@dataclass(frozen=True)
class Bookmark:
    source: str
    """The name of the source's class."""
    stream: str
    serial: int
    position: Any
    """None removes the bookmark."""
    parser: str | None = None
    """As JSON. None leaves what is stored."""


def bookmarks(database: Database) -> list[Bookmark]:
    """Oldest stream first."""
    rows = database.run("SELECT source, stream, serial, position, parser FROM bookmarks ORDER BY serial")
    return [Bookmark(row[0], json.loads(row[1]), row[2], json.loads(row[3]), row[4]) for row in rows]


def save_bookmarks(database: Database, changes: Iterable[Bookmark]) -> None:
    for one in changes:
        key = [one.source, to_json(one.stream), one.serial]  # JSON can hold a file name that is not UTF-8
        if one.position is None:
            database.run("DELETE FROM bookmarks WHERE source = ? AND stream = ? AND serial = ?", key)
        else:
            database.run(
                """INSERT INTO bookmarks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                position = excluded.position, parser = coalesce(excluded.parser, parser),
                written_at = excluded.written_at""",
                [*key, to_json(one.position), one.parser, time.time()],
            )


def prune_bookmarks(database: Database) -> None:
    """Sources remove their own. This bounds those of sources that are no longer read."""
    if database.value("SELECT count(*) FROM bookmarks") > MAX_STREAMS:
        database.run(
            """DELETE FROM bookmarks WHERE rowid IN
            (SELECT rowid FROM bookmarks ORDER BY written_at DESC LIMIT -1 OFFSET ?)""",
            [MAX_STREAMS],
        )


def blobs(database: Database) -> dict[str, bytes] | None:
    """None if any fails its checksum."""
    rows = database.run(
        "SELECT name, checksum, value FROM blobs WHERE name NOT IN (SELECT value FROM json_each(?))",
        [to_json(database.fact(_UNUSED, []))],
    )
    if any(zlib.crc32(value) != checksum for _, checksum, value in rows):
        return None
    return {name: value for name, _, value in rows}


def save_blobs(database: Database, put: Mapping[str, bytes], delete: Iterable[str]) -> None:
    for name in delete:
        database.run("DELETE FROM blobs WHERE name = ?", [name])
    for name, value in put.items():
        database.run("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", [name, zlib.crc32(value), value])


def save_unused(database: Database, name: str, value: bytes) -> None:
    """Under a new name. It is not among `blobs` until `set_in_use` says so."""
    save_blobs(database, {name: value}, ())
    set_in_use(database, (), unused=[name])


def set_in_use(database: Database, used: Iterable[str], *, unused: Iterable[str]) -> None:
    """This is quick, whereas to delete a large blob is to read it."""
    names = set(database.fact(_UNUSED, [])).difference(used).union(unused)
    database.set_fact(_UNUSED, sorted(names))


def delete_unused(database: Database) -> None:
    if names := database.fact(_UNUSED):
        save_blobs(database, {}, names)
        database.set_fact(_UNUSED, [])


def clear_blobs(database: Database) -> None:
    database.run("DELETE FROM blobs")
