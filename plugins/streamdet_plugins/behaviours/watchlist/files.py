"""A watchlist's file, read again when it changes. All kinds of record share one copy."""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from pathlib import Path

from streamdet_plugins.behaviours.watchlist.entries import Entries
from streamdet_plugins.behaviours.watchlist.reading import read

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5
_SMALL_BYTES = 128 << 10  # read between two batches, so that the next line of a log meets the change

_in_use: weakref.WeakValueDictionary[Path, Watchlist] = weakref.WeakValueDictionary()


class Watchlist:
    def __init__(self, path: Path) -> None:
        self.path, self._reading = path, threading.Lock()
        self._stamp: tuple[int, ...] | None = ()
        self._entries = read(Path(os.devnull))
        self.refresh()
        threading.Thread(target=_follow, args=(weakref.ref(self),), name="watchlist", daemon=True).start()

    @classmethod
    def at(cls, path: Path) -> Watchlist:
        return _in_use.get(path) or _in_use.setdefault(path, cls(path))

    def entries(self) -> Entries:
        """While a large file is being read, the earlier ones."""
        self.refresh(_SMALL_BYTES)
        return self._entries

    def refresh(self, most_bytes: float = float("inf")) -> None:
        stamp = self._look()
        if (
            stamp == self._stamp
            or (stamp and stamp[0] > most_bytes)
            or not self._reading.acquire(blocking=False)
        ):
            return
        try:
            self._entries = self._read()
        except OSError as error:
            log.warning("watchlist %s: %s; its earlier entries stay in force", self.path, error.strerror)
        finally:
            self._stamp = stamp  # from before the reading, so that a change during it is seen
            self._reading.release()

    def _look(self) -> tuple[int, ...] | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns

    def _read(self) -> Entries:
        entries = read(self.path)
        told = f"{len(entries):,} entr{'y' if len(entries) == 1 else 'ies'}"
        log.log(logging.INFO if len(entries) else logging.WARNING, "watchlist %s: %s", self.path, told)
        return entries


def _follow(reference: weakref.ref[Watchlist]) -> None:
    """Ends with the last sign that uses the list."""
    while watchlist := reference():
        watchlist.refresh()
        del watchlist
        time.sleep(_LOOK_EVERY_S)
