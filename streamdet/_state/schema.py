"""The tables, as the steps that build them. Step N takes a database from version N - 1 to N.

A released step never changes: add another. Times named `*_at` are by the wall clock, and all others are
event times, in seconds since 1970 UTC.
"""

APPLICATION_ID = int.from_bytes(b"sdet")

_VERSION_1 = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE incidents (
        id TEXT PRIMARY KEY,
        entity TEXT,
        behaviour TEXT NOT NULL,
        time REAL,
        last_time REAL,
        evidence REAL NOT NULL,
        count INTEGER NOT NULL,
        muted INTEGER NOT NULL,
        strongest TEXT NOT NULL,
        activity TEXT NOT NULL,
        run INTEGER NOT NULL,
        written_at REAL NOT NULL
    )""",
    "CREATE INDEX incidents_by_entity ON incidents (entity, behaviour)",
    "CREATE INDEX incidents_by_age ON incidents (written_at)",
    """CREATE TABLE aliases (
        id TEXT PRIMARY KEY,
        incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE
    )""",
    "CREATE INDEX aliases_by_incident ON aliases (incident)",
    """CREATE TABLE samples (
        incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE,
        id TEXT NOT NULL,
        time REAL,
        count INTEGER NOT NULL,
        evidence REAL NOT NULL,
        record TEXT NOT NULL,
        example TEXT NOT NULL,
        PRIMARY KEY (incident, id)
    )""",
    # No cascade: the database itself refuses to drop an incident that has a verdict.
    """CREATE TABLE verdicts (
        incident TEXT PRIMARY KEY REFERENCES incidents,
        bad INTEGER NOT NULL,
        note TEXT NOT NULL,
        given_at REAL NOT NULL,
        examples TEXT NOT NULL
    )""",
    """CREATE TABLE mutes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        rule TEXT NOT NULL UNIQUE,
        note TEXT NOT NULL,
        made_at REAL NOT NULL,
        expires_at REAL
    )""",
    """CREATE TABLE minutes (
        time INTEGER PRIMARY KEY,
        peak REAL NOT NULL,
        records INTEGER NOT NULL,
        run INTEGER NOT NULL,
        records_in_run INTEGER NOT NULL,
        written_at REAL NOT NULL
    )""",
    """CREATE TABLE readings (
        input TEXT NOT NULL,
        is_replay INTEGER NOT NULL,
        good INTEGER NOT NULL,
        skipped INTEGER NOT NULL,
        rejected INTEGER NOT NULL,
        written_at REAL NOT NULL,
        PRIMARY KEY (input, is_replay)
    )""",
    """CREATE TABLE bookmarks (
        source TEXT NOT NULL,
        stream TEXT NOT NULL,
        serial INTEGER NOT NULL,
        position TEXT NOT NULL,
        parser TEXT,
        written_at REAL NOT NULL,
        PRIMARY KEY (source, stream, serial)
    )""",
    "CREATE TABLE blobs (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL)",
    """CREATE TABLE outbox (
        number INTEGER PRIMARY KEY,
        sink TEXT NOT NULL,
        label TEXT NOT NULL,
        alert TEXT NOT NULL,
        written_at REAL NOT NULL
    )""",
    "CREATE INDEX outbox_by_sink ON outbox (sink, label)",
)

# The engine also renames its blobs when it opens them, which version 1 cannot read.
_VERSION_2 = (
    "ALTER TABLE incidents ADD COLUMN held INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE incidents ADD COLUMN level INTEGER NOT NULL DEFAULT 0",
    """UPDATE incidents SET level = CASE json_extract(strongest, '$.severity')
        WHEN 'medium' THEN 1 WHEN 'high' THEN 2 WHEN 'critical' THEN 3 ELSE 0 END""",
)

_VERSION_3 = (
    "ALTER TABLE incidents ADD COLUMN note TEXT NOT NULL DEFAULT ''",
    # Ordinary traffic of a strange host is an example to learn from, but no record to show.
    "ALTER TABLE samples ADD COLUMN remoteness INTEGER NOT NULL DEFAULT 0",
    # Holds all that a selection reads, so that the bulky rows are not.
    """CREATE INDEX incidents_by_strength
    ON incidents (level DESC, evidence DESC, id, time, last_time, behaviour, muted, held)""",
    """CREATE TABLE terms (
        incident TEXT PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
        parties TEXT NOT NULL,
        ports TEXT NOT NULL,
        words TEXT NOT NULL
    )""",
    """CREATE TABLE names (
        address TEXT NOT NULL,
        name TEXT NOT NULL,
        source TEXT NOT NULL,
        first REAL NOT NULL,
        last REAL NOT NULL,
        written_at REAL NOT NULL,
        PRIMARY KEY (address, name, source)
    ) WITHOUT ROWID""",
    """CREATE TABLE segments (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        rows INTEGER NOT NULL,
        is_thinned INTEGER NOT NULL,
        written_at REAL NOT NULL,
        checksum INTEGER NOT NULL,
        data BLOB NOT NULL
    )""",
)

MIGRATIONS: list[tuple[str, ...]] = [_VERSION_1, _VERSION_2, _VERSION_3]
