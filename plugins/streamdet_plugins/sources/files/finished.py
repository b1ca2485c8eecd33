"""Reads finished files and pipes once, and keeps no positions."""

from __future__ import annotations

import logging
import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from streamdet import BacklogFile, Chunk, UsageError
from streamdet_plugins.sources.files.archives import BLOCK_BYTES
from streamdet_plugins.sources.files.one_pass import OnePassReader

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinishedFile:
    """A file to read once. It is opened when its turn comes, so there may be any number."""

    path: Path
    named: bool
    """The user named this very file, so it is an error if it is of no use."""
    history: bool = False


def open_log(path: Path, *, named: bool) -> int | None:
    """A descriptor. Failing that, an error for a named file, and a warning for one of many."""
    try:
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO would otherwise wait for its writer
    except OSError as error:
        if named:
            raise UsageError(f"cannot read {path}: {error.strerror}.") from error
        log.warning("cannot read %s: %s; leaving it out.", path, error.strerror)
        return None


class FinishedFiles:
    def __init__(self) -> None:
        self._unfinished: dict[int, tuple[FinishedFile, int]] = {}
        """By number, each with its size."""
        self._readers: dict[int, OnePassReader] = {}
        self._total_bytes = 0
        self._done_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._unfinished)

    def add(self, file: FinishedFile, size: int) -> None:
        self._unfinished[len(self._unfinished)] = file, size
        self._total_bytes += size

    def files(self) -> list[BacklogFile]:
        return [BacklogFile(str(file.path)) for file, _ in self._unfinished.values()]

    def read_next(self, timeout_s: float) -> list[Chunk] | None:
        return self.read(next(iter(self._unfinished)), BLOCK_BYTES, timeout_s) if self else None

    def read(self, number: int, size: int, timeout_s: float = 0) -> list[Chunk] | None:
        if number not in self._unfinished:
            return None
        chunks = []
        if reader := self._readers.get(number) or self._open(number):
            self._readers[number] = reader
            chunks = reader.read(timeout_s, size)
        if reader is None or reader.finished:
            self._readers.pop(number, None)
            self._done_bytes += self._unfinished.pop(number)[1]
        return chunks

    def peek(self, number: int, size: int) -> Generator[Chunk]:
        if reader := self._open(number):
            with closing(reader):
                while not reader.finished:
                    yield from reader.read(0, size)

    def progress(self) -> float | None:
        # Called from another thread.
        done = self._done_bytes + sum(reader.bytes_read for reader in self._readers.copy().values())
        return done / self._total_bytes if self._total_bytes else None

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    def _open(self, number: int) -> OnePassReader | None:
        file, _ = self._unfinished[number]
        if (fd := open_log(file.path, named=file.named)) is None:
            return None
        return OnePassReader(
            fd, Chunk(str(file.path), b"", history=file.history, if_unusable="fail" if file.named else "drop")
        )
