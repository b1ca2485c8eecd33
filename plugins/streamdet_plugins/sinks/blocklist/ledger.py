"""The list's files: the list, and beside it a hidden ledger of why each entry is there, and until when."""

from __future__ import annotations

import fcntl
import json
import logging
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import streamdet
from streamdet_plugins.sinks.blocklist.layouts import entries_in

log = logging.getLogger(__name__)

_VERSION = 1


class Entry(NamedTuple):
    expires_at: float
    """By the wall clock."""
    behaviour: str


class Ledger:
    def __init__(self, path: Path) -> None:
        """Takes the list for this process alone, until `close`."""
        self.path = path.resolve()  # so that a symbolic link stays one
        self._own = self._beside("json")
        self._lock = os.open(self._beside("lock"), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise streamdet.UsageError(f"another sink or process keeps {path}. Give each its own.") from None

    def load(self, expires_at: float) -> dict[str, Entry]:
        """A list that has lost its ledger is taken over, and its entries get this expiry."""
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            saved = json.loads(self._own.read_bytes())
            if saved["version"] > _VERSION:
                raise streamdet.UsageError(
                    f"{self._own} was written by a newer streamdet. Upgrade, or delete it."
                )
            return {name: Entry(float(at), str(why)) for name, (at, why) in saved["entries"].items()}
        found = entries_in(self.path.read_text(errors="replace")) if self.path.exists() else []
        if found is None:
            raise streamdet.UsageError(
                f"{self.path} holds something else, and would be replaced. Name a new file."
            )
        if found:
            log.warning("%s is missing or damaged, so what %s holds expires as if new", self._own, self.path)
        return dict.fromkeys(found, Entry(expires_at, ""))

    def save(self, entries: dict[str, Entry]) -> None:
        self._replace(self._own, json.dumps({"version": _VERSION, "entries": entries}))

    def publish(self, text: str) -> None:
        self._replace(self.path, text)

    def close(self) -> None:
        os.close(self._lock)

    def _beside(self, ending: str) -> Path:
        """Hidden, and with another ending, so that `include *.conf` does not take it."""
        return self.path.with_name(f".{self.path.name}.{ending}")

    def _replace(self, path: Path, text: str) -> None:
        draft = self._beside("new")
        draft.unlink(missing_ok=True)
        try:
            with draft.open("x") as file:
                with suppress(FileNotFoundError):
                    old = path.stat()
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                    with suppress(PermissionError):
                        os.fchown(file.fileno(), -1, old.st_gid)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
