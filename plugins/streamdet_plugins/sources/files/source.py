"""Files, directories and globs."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

import streamdet
from streamdet import BacklogFile, Chunk, UsageError
from streamdet_plugins.sources.files.finished import FinishedFile, FinishedFiles, open_log
from streamdet_plugins.sources.files.follower import Follower
from streamdet_plugins.sources.files.links import DanglingLinks, describe_link
from streamdet_plugins.sources.files.marks import is_archive
from streamdet_plugins.sources.files.paths import find_files, names_many
from streamdet_plugins.sources.files.rotated_names import oldest_first

log = logging.getLogger(__name__)

# With this much in each look, looking more often costs little beside the scoring, and alerts come sooner.
_GUSH_BYTES = 96 << 10


class FileSource(streamdet.Source):
    """A file, directory or glob, followed through rotation. Finished files may be compressed."""

    name = "file"
    _positions: Sequence[Any] | None = None

    class Options(streamdet.Options):
        poll_interval_s: float = Field(0.1, gt=0, le=60)
        rotate_wait_s: float = Field(5.0, ge=0)
        history_bytes: int = Field(16 << 20, ge=0)
        total_history_bytes: int = Field(64 << 20, ge=0)
        max_open_files: int = Field(200, ge=1)
        rotated_dirs: tuple[str, ...] = ()

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec not in ("", "-") and "://" not in spec

    def resume(self, positions: Sequence[Any]) -> None:
        self._positions = positions

    def open(self) -> None:
        self._follower: Follower | None = None
        self._next_look, self._bytes_since_rest = 0.0, 0
        self._finished = FinishedFiles()
        (files, dangling), is_kept = find_files(self.spec), self._positions is not None
        is_one_pass = self._is_one_pass = self._is_one_pass_file()
        self._waits = self.follow and not is_one_pass
        if is_one_pass and self.follow:
            self._announce_one_pass()
        if is_one_pass and not (is_kept and files):
            self._add_finished(Path(self.spec), named=True)
        elif not files and not self.follow and (dangling or not self._has_been_read()):
            why = describe_link(min(dangling)) if dangling else self._why_no_files()
            raise UsageError(f"cannot read {self.spec}: {why}.")
        elif self.from_start and not self.follow and not is_kept:
            DanglingLinks(0).say(dangling)
            for path in oldest_first(list(files)):
                self._add_finished(path, named=not names_many(self.spec))
        else:
            self._follower = Follower(self.spec, self.options)
            self._follower.start(from_start=self.from_start, positions=self._positions or ())
            if not is_one_pass and (files or self.follow):
                self._announce(len(files), resuming=self._follower.is_resuming)

    def poll(self, timeout_s: float) -> list[Chunk] | None:
        if (follower := self._follower) is None:
            return self._finished.read_next(timeout_s)
        if not self._waits:
            if follower.has_backlog:
                return follower.catch_up()
            return follower.finish(for_good=self._positions is None) or None
        # Looking is left out until it is due, so that a long interval is as cheap as it promises.
        if timeout_s and (wait_s := self._next_look - time.monotonic()) > 0:
            time.sleep(min(wait_s, timeout_s))
            if wait_s > timeout_s:
                return []
        chunks = follower.step()
        self._bytes_since_rest += sum(len(chunk.data) for chunk in chunks)
        if not chunks and not follower.is_busy:
            share = 0.25 if self._bytes_since_rest >= _GUSH_BYTES else 1.0
            self._next_look = time.monotonic() + share * self.options.poll_interval_s
            self._bytes_since_rest = 0
        return chunks

    def backlog_files(self) -> Sequence[BacklogFile]:
        is_pipe = self._is_one_pass and not Path(self.spec).is_file()
        return () if is_pipe else (self._follower or self._finished).files()

    def peek_backlog(self, number: int, size: int) -> Generator[Chunk]:
        return (self._follower or self._finished).peek(number, size)

    def read_backlog(self, number: int, size: int) -> list[Chunk] | None:
        return (self._follower or self._finished).read(number, size)

    def tend_backlog(self) -> list[Chunk]:
        return self._follower.tend(looks=self._waits) if self._follower else []

    def progress(self) -> float | None:
        return (self._follower or self._finished).progress()

    def unread_bytes(self) -> int | None:
        return self._follower.unread_bytes if self._follower else None

    def close(self) -> None:
        if self._follower:
            self._follower.close()
        self._finished.close()

    def _has_been_read(self) -> bool:
        """Then its files may all be in rotation: Zeek makes a log again only at the next row."""
        spec = str(Path(self.spec).absolute())
        return any(position["spec"] == spec for position in self._positions or ())

    def _is_one_pass_file(self) -> bool:
        """Whether the spec names an archive, a pipe or a device."""
        if names_many(self.spec) or not os.path.exists(self.spec):  # noqa: PTH110 (Path's may raise)
            return False
        if not Path(self.spec).is_file():
            return True
        fd = open_log(Path(self.spec), named=True)
        assert fd is not None
        try:
            return is_archive(fd)
        finally:
            os.close(fd)

    def _add_finished(self, path: Path, *, named: bool) -> None:
        self._finished.add(FinishedFile(path, named, history=not self.from_start), path.stat().st_size)

    def _why_no_files(self) -> str:
        if names_many(self.spec):
            return "no files are there"
        try:
            Path(self.spec).stat()
        except OSError as error:
            return str(error.strerror)
        return "it is not a file"

    def _announce(self, files: int, *, resuming: bool) -> None:
        if not files:
            log.warning("waiting for %s to appear (%s)", self.spec, self._why_no_files())
            return
        what = f"{self.spec} ({files} found)" if names_many(self.spec) else self.spec
        if resuming:
            log.info("following %s from where the last run stopped", what)
        elif self.from_start:
            log.info("following %s from the start", what)
        elif self.follow:
            log.info("following %s: learning from the recent part, and alerting on new lines", what)

    def _announce_one_pass(self) -> None:
        if self.from_start or not Path(self.spec).is_file():
            log.info("reading %s to its end", self.spec)
        else:
            log.warning("%s is an archive, so it is only learned from; --from-start alerts on it.", self.spec)
