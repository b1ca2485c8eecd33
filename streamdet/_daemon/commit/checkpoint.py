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
from streamdet._daemon.fit_threads import submit
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.input.updates import superseded
from streamdet._engine.checkpoint import Checkpoint
from streamdet._engine.engine import Engine, Outcome
from streamdet._state import checkpoints
from streamdet._state.checkpoints import Bookmark
from streamdet._state.database import Database

log = logging.getLogger("streamdet")

_BYTES_PER_SYNC = 4 << 20  # an alert's commit syncs what has been staged before it, too


class CheckpointPart:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._engine = engine
        self._bookmarks: dict[tuple[str, str, int], Bookmark] = {}
        self._has_learned = False
        self._written: Checkpoint | None = None
        self._staged: tuple[list[str], list[str]] | None = None
        """The names of the blobs that are staged, and of those that they supersede."""
        self._unstaged: dict[str, bytes] = {}
        """Those that are not in the database yet."""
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

    def stage(self, database: Database) -> Future[None]:
        tables = self._engine.tables_checkpoint()
        self._staged, self._unstaged = (list(tables.put), tables.delete), tables.put
        return submit(partial(_stage, database, self._unstaged), "commit")

    def write(self, database: Database) -> None:
        checkpoints.save_bookmarks(database, self._bookmarks.values())
        if self._staged:
            checkpoints.save_blobs(database, self._unstaged, ())
            checkpoints.set_in_use(database, self._staged[0], unused=self._staged[1])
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
        self._bookmarks, self._has_learned, self._staged, self._unstaged = {}, False, None, {}


def _stage(database: Database, blobs: dict[str, bytes]) -> None:
    """What cannot be stored is left to the commit, which reports the trouble."""
    unsynced = 0
    with suppress(OSError, UsageError), database.on_this_thread() as own:
        with own.transaction():
            checkpoints.delete_unused(own)
        for name in list(blobs):
            with own.transaction():
                checkpoints.stage_blob(own, name, blobs[name])
            unsynced += len(blobs.pop(name))
            if unsynced >= _BYTES_PER_SYNC or not blobs:
                own.sync()
                unsynced = 0
