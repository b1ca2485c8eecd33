"""Opening the database, and its transactions. One that is damaged or too new is never written to."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._state import lock
from streamdet._state.schema import APPLICATION_ID, MIGRATIONS

FILE_NAME = "state.db"

_BUSY_S = 10.0
_MAX_CHECKED_BYTES = 256 << 20  # reading every page of a larger file would hold up a restart
_MAX_IDLE_WAL_BYTES = 16 << 20
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

Values = Sequence[Any] | Mapping[str, Any]


class Database:
    """Raises `UsageError` for damage, and `OSError` for trouble that may pass, such as a full disk."""

    def __init__(self, directory: Path, name: str = FILE_NAME) -> None:
        self.directory = directory
        self._path = directory / name
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        with self._explaining():
            self._connection = sqlite3.connect(address, timeout=_BUSY_S, uri=True, isolation_level=None)
        self._connection.row_factory = sqlite3.Row
        self._inode = self._path.stat().st_ino

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, values: Values = ()) -> list[sqlite3.Row]:
        with self._explaining():
            return self._connection.execute(statement, values).fetchall()

    def run_many(self, statement: str, rows: Iterable[Values]) -> None:
        with self._explaining():
            self._connection.executemany(statement, rows)

    def value(self, query: str, values: Values = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(query, values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """All or nothing. Without `writes` it is a steady view that holds up no writer."""
        try:
            self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()

    def require_in_place(self) -> None:
        """SQLite would go on writing to a file that has been deleted."""
        if self._path.stat().st_ino != self._inode:
            raise OSError(None, "it has been replaced", str(self._path))

    @contextmanager
    def second_connection(self) -> Iterator[Database]:
        """For bulk, on another thread. It holds the write lock briefly, as its commits are not synced."""
        with closing(Database(self.directory)) as other:
            self.require_in_place()
            other.verify(every_page=False)
            other.run("PRAGMA synchronous = NORMAL")
            yield other

    def flush_wal(self) -> None:
        """Syncs it and moves it into the file, which a later commit would otherwise have to do."""
        self.run("PRAGMA wal_checkpoint(PASSIVE)")

    def fact(self, name: str, default: Any = None) -> Any:
        text = self.value("SELECT value FROM facts WHERE name = ?", [name])
        return default if text is None else json.loads(text)

    def set_fact(self, name: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, to_json(value)])

    def advance(self, counter: str) -> int:
        number: int = self.fact(counter, 0) + 1
        self.set_fact(counter, number)
        return number

    def verify(self, *, every_page: bool) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self.damaged("it is not a database of streamdet's")
        if (version := self._version()) > len(MIGRATIONS):
            raise UsageError(
                f"{self.directory} was written by a newer streamdet (state version {version}; this one reads "
                f"up to {len(MIGRATIONS)}). Upgrade, or use another directory."
            )
        checks = every_page and self._path.stat().st_size <= _MAX_CHECKED_BYTES
        if checks and self.value("PRAGMA quick_check(1)") != "ok":
            raise self.damaged("it fails SQLite's integrity check")
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA synchronous = FULL")  # whatever the build's default, a commit outlives a power cut
        self.run("PRAGMA secure_delete = FAST")  # some builds would write each dropped blob again, as zeros
        self.run(f"PRAGMA journal_size_limit = {_MAX_IDLE_WAL_BYTES}")

    @property
    def is_current(self) -> bool:
        return self._version() == len(MIGRATIONS)

    def migrate(self) -> None:
        """Call with the directory locked, as an older daemon must not find its tables changed."""
        from streamdet._state import terms

        if not self.is_current:
            with self.transaction():
                for step in MIGRATIONS[self._version() :]:
                    for statement in step:
                        self.run(statement)
                terms.add_all(self)
                self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def damaged(self, why: object) -> UsageError:
        return UsageError(
            f"{self._path} is damaged ({why}). Restore it from a backup, or use another directory."
        )

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object!r} is not valid UTF-8.") from error
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
                raise self.damaged(error) from error
            raise OSError(None, str(error), str(self._path)) from error


@contextmanager
def visit(directory: Path, *, writes: bool = False, create: bool = False) -> Iterator[Database]:
    """A database, beside any daemon, for the length of one transaction."""
    with _as_usage_error(directory):
        if create and not _holds_database(directory):
            with own(directory):
                pass
        if not _holds_database(directory):
            problem = f"it has no {FILE_NAME}" if directory.exists() else "it does not exist"
            raise UsageError(
                f"{directory} is not a state directory: {problem}. `watch` and `scan` make one with --state."
            )
        database = Database(directory)
    with closing(database):
        with _as_usage_error(directory):
            database.verify(every_page=writes)
            if not database.is_current:
                with lock.hold(directory):
                    database.migrate()
        try:
            with database.transaction(writes=writes):
                yield database
        except json.JSONDecodeError as error:
            raise database.damaged("a stored value is not JSON") from error


@contextmanager
def own(directory: Path) -> Iterator[Database]:
    """The database of the one process that detects, made if need be."""
    with ExitStack() as stack:
        with _as_usage_error(directory):
            if _holds_database(directory):
                with closing(Database(directory)) as trial:  # before the lock leaves a file there
                    trial.verify(every_page=True)
            directory.mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(lock.hold(directory))
            if not _holds_database(directory):
                _create(directory)
            database = stack.enter_context(closing(Database(directory)))
            database.verify(every_page=False)
            database.migrate()
        yield database


def state_path(value: object) -> Path:
    """An empty one is usually a shell variable that was not set, and must not mean "here"."""
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("should be the path of a directory")
    return Path(os.path.expanduser(value))  # noqa: PTH111  (Path.expanduser raises for an unknown user)


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=str)


def _holds_database(directory: Path) -> bool:
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"--state takes a directory, and {directory} is a file.")
    return (directory / FILE_NAME).exists()


def _create(directory: Path) -> None:
    """Under another name at first, so that a database without tables always means damage."""
    draft = directory / f"{FILE_NAME}.new"
    for leftover in (*directory.glob(f"{draft.name}*"), *directory.glob(f"{FILE_NAME}-wal")):
        leftover.unlink()
    os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600))  # SQLite gives its other files this mode
    with closing(Database(directory, draft.name)) as database:
        database.run("PRAGMA page_size = 16384")  # most of what is written is large blobs
        database.run(f"PRAGMA application_id = {APPLICATION_ID}")
        database.migrate()
        database.run("PRAGMA journal_mode = WAL")
    draft.rename(directory / FILE_NAME)


@contextmanager
def _as_usage_error(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot use {directory} as the state directory: {error.strerror}.") from error
