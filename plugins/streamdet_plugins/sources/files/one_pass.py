"""Reads a descriptor once, to its end: a finished file, an archive or a pipe."""

from __future__ import annotations

import logging
import os
import select
import stat
from collections.abc import Iterator
from dataclasses import replace

from streamdet import Chunk, UsageError
from streamdet_plugins.sources.files.archives import BLOCK_BYTES, DamagedArchive, unpack

log = logging.getLogger(__name__)


class OnePassReader:
    """Owns `fd`. Its chunks are copies of `template`."""

    def __init__(self, fd: int, template: Chunk) -> None:
        status = os.fstat(fd)
        is_file = stat.S_ISREG(status.st_mode)
        self._fd = fd
        self._size = status.st_size if is_file else None
        self._template = replace(template, backlog=is_file, history=template.history and is_file)
        self._blocks = unpack(self._raw_blocks(), lambda: self._block_bytes)
        self._timeout_s, self._block_bytes = 0.0, BLOCK_BYTES
        self._has_data = False
        self.bytes_read = 0
        self.finished = False

    def read(self, timeout_s: float, size: int = BLOCK_BYTES) -> list[Chunk]:
        self._timeout_s, self._block_bytes = timeout_s, size
        try:
            data = next(self._blocks, None)
        except DamagedArchive as damage:
            return self._end(f"is an archive that {damage}")
        except OSError as error:
            return self._end(f"cannot be read: {error.strerror}")
        if data is None:
            return self._end(None)
        self._has_data |= bool(data)
        return [replace(self._template, data=data)] if data else []

    def progress(self) -> float | None:
        return self.bytes_read / self._size if self._size else None

    def close(self) -> None:
        if not self.finished:
            self.finished = True
            os.close(self._fd)
            self._blocks = iter(())  # they refer back to this, so their buffers would wait for the collector

    def _end(self, trouble: str | None) -> list[Chunk]:
        self.close()
        name = self._template.stream
        if not self._has_data and self._template.if_unusable == "fail":
            raise UsageError(f"{name} {trouble or 'is empty'}.")
        if trouble:
            log.warning("%s %s; keeping the lines before that point.", name, trouble)
        return [replace(self._template, last=True)]

    def _raw_blocks(self) -> Iterator[bytes]:
        readable = select.poll()
        readable.register(self._fd, select.POLLIN)
        # A file ends where it ended when it was opened, however fast it grows.
        while self._size is None or self.bytes_read < self._size:
            if not readable.poll(self._timeout_s * 1000):
                yield b""
                continue
            left = self._block_bytes if self._size is None else self._size - self.bytes_read
            if not (block := os.read(self._fd, min(self._block_bytes, left))):
                return
            self.bytes_read += len(block)
            yield block
