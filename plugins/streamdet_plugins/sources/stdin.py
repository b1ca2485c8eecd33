"""Standard input."""

from __future__ import annotations

import logging
import os
import sys

from streamdet import Chunk, Source, UsageError
from streamdet_plugins.sources.files.one_pass import OnePassReader

log = logging.getLogger(__name__)


class StdinSource(Source):
    """Standard input, named by `-`. It may be compressed."""

    name = "stdin"

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec == "-"

    def open(self) -> None:
        if sys.stdin is None:
            raise UsageError("standard input is closed; name a file or a socket to read.")
        if sys.stdin.isatty():
            log.info("reading lines from the keyboard, until Ctrl-D; name a file to read that instead")
        elif self.follow:
            log.info("reading standard input")
        self._reader = OnePassReader(os.dup(sys.stdin.fileno()), Chunk("stdin", b"", if_unusable="fail"))

    def poll(self, timeout_s: float) -> list[Chunk] | None:
        return None if self._reader.finished else self._reader.read(timeout_s)

    def progress(self) -> float | None:
        return self._reader.progress()

    def close(self) -> None:
        self._reader.close()
