"""The part of a commit that `watch` resumes from: where each stream stands, and what the engine knows.

Readers and parsers run ahead of the engine. So a position is taken only from a piece that has been scored.
Where a merge has scored part of a chunk, it is the position before that chunk, with the last line scored.
"""

from __future__ import annotations

import logging
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from streamdet._api.errors import UsageError
from streamdet._daemon.background import in_background
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.input.updates import superseded
from streamdet._engine.checkpoint import Checkpoint
from streamdet._engine.engine import Engine, Outcome
from streamdet._state import checkpoints
from streamdet._state.checkpoints import Bookmark
from streamdet._state.database import Database

log = logging.getLogger("streamdet")

_BYTES_PER_FLUSH = 4 << 20  # an alert's commit syncs what was written before it, too


class CheckpointPart:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._engine = engine
        self._bookmarks: dict[tuple[str, str, int], Bookmark] = {}
        self._has_learned = False
        self._written: Checkpoint | None = None
        self._early: _EarlyBlobs | None = None
        if (saved := checkpoints.blobs(database)) is None:
            log.warning("what was learned is damaged, so warm-up begins again; positions are kept.")
            with database.transaction():
                checkpoints.clear_blobs(database)
        engine.restore(saved or {})

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        self._has_learned |= outcome is not None
        for update in piece.updates:
            if bookmark := update.bookmark:
                key = bookmark.source, bookmark.stream, bookmark.serial
                self._bookmarks[key] = superseded(self._bookmarks.get(key), bookmark) or bookmark

    def write_early(self, database: Database) -> Future[None]:
        self._early = _EarlyBlobs(self._engine.tables_checkpoint())
        return in_background("commit", partial(self._early.save, database))

    def write(self, database: Database) -> None:
        checkpoints.save_bookmarks(database, self._bookmarks.values())
        if self._early:
            self._early.take_into_use(database)
        else:
            checkpoints.delete_unused(database)
        if self._has_learned:
            self._written = self._engine.checkpoint()
            checkpoints.save_blobs(database, self._written.put, self._written.delete)

    def write_alerts(self, database: Database) -> None:
        self._written = self._engine.alerts_checkpoint()
        checkpoints.save_blobs(database, self._written.put, self._written.delete)

    def alerts_committed(self) -> None:
        if self._written:
            self._written.committed()
        self._written = None

    def committed(self) -> None:
        self.alerts_committed()
        self._bookmarks, self._has_learned, self._early = {}, False, None


class _EarlyBlobs:
    """The bulk of a checkpoint. A restart passes over them unless their commit has followed."""

    def __init__(self, tables: Checkpoint) -> None:
        self._names, self._superseded, self._unsaved = list(tables.put), tables.delete, tables.put

    def save(self, database: Database) -> None:
        """On another thread. What it cannot store is left to the commit, which reports the trouble."""
        unflushed = 0
        with suppress(OSError, UsageError), database.second_connection() as second:
            with second.transaction():
                checkpoints.delete_unused(second)
            for name in self._names:
                with second.transaction():
                    checkpoints.save_unused(second, name, self._unsaved[name])
                unflushed += len(self._unsaved.pop(name))
                if unflushed >= _BYTES_PER_FLUSH or not self._unsaved:
                    second.flush_wal()
                    unflushed = 0

    def take_into_use(self, database: Database) -> None:
        """Within the commit, once `save` has ended."""
        checkpoints.save_blobs(database, self._unsaved, ())
        checkpoints.set_in_use(database, self._names, unused=self._superseded)
