"""Lists the files that a spec names, and those that rotation has made of them."""

from __future__ import annotations

import glob
import os
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamdet_plugins.sources.files.marks import FileId, Mark, file_id
from streamdet_plugins.sources.files.paths import find_files, names_many, oldest_first, rotated_from

_COARSEST_TIME_NS = 2_000_000_000  # a folder changed this lately may change again without showing it


@dataclass(frozen=True)
class Found:
    path: Path
    status: os.stat_result
    log: Path
    """The absolute path of the live log that it is, or was rotated from."""
    is_rotated: bool
    in_spec: bool
    by_inode_alone: bool = False
    """Its name says nothing, so it may be any file that has been given a freed inode."""

    @property
    def identity(self) -> FileId:
        return file_id(self.status)


class Listing:
    def __init__(self, spec: str, rotated_dirs: Sequence[str]) -> None:
        self._spec, self._rotated_dirs = spec, rotated_dirs
        self._folders: dict[str, tuple[int, int] | None] = {}
        self._is_unsure = True

    def may_differ(self) -> bool:
        """Whether any name has come or gone, in the folders of the last listing. This is cheap."""
        return self._is_unsure or any(_folder_stamp(path) != was for path, was in self._folders.items())

    def files(self, marks: Collection[Mark], horizon_ns: int) -> list[Found]:
        """Each file once, oldest first. Outside the spec, those older than `horizon_ns` are left out."""
        began_ns = time.time_ns()
        named = find_files(self._spec)
        logs = {path.absolute() for path in named if rotated_from(path) == path}
        logs |= {Path(mark.log) for mark in marks}
        if not names_many(self._spec):
            logs.add(Path(self._spec).absolute())
        found = {}
        for path, status in named.items():
            log = rotated_from(own := path.absolute())
            is_rotated = log != own and log in logs
            found[file_id(status)] = Found(path, status, log if is_rotated else own, is_rotated, in_spec=True)
        unfinished = [mark for mark in marks if mark.status == "open"]
        folders = {str(log.parent) for log in logs} | {mark.folder for mark in unfinished}
        archives = {path for pattern in self._rotated_dirs for path in glob.glob(pattern)}  # noqa: PTH207
        for one in _rotated(folders | archives, archives, logs, unfinished, horizon_ns):
            found.setdefault(one.identity, one)
        self._folders = {path: _folder_stamp(path) for path in (*folders, _base_of(self._spec))}
        ages = (began_ns - stamp[1] for stamp in self._folders.values() if stamp)
        self._is_unsure = any(abs(age) < _COARSEST_TIME_NS for age in ages)
        by_path = {one.path.absolute(): one for one in found.values()}
        ordered = [by_path[path] for path in oldest_first(list(by_path))]
        return sorted(ordered, key=lambda one: one.in_spec)


def _rotated(
    folders: set[str], archives: set[str], logs: set[Path], unfinished: list[Mark], horizon_ns: int
) -> Iterator[Found]:
    # Whatever a file has been renamed to, its inode shows it. An empty one would fit any newcomer.
    by_inode = {mark.inode: Path(mark.log) for mark in unfinished if mark.head}
    by_name = {log.name: log for log in logs}
    stems = tuple({log.stem for log in logs})

    def log_by_name(entry: os.DirEntry[str], folder: str) -> Path | None:
        if not entry.name.startswith(stems):
            return None
        origin = rotated_from(path := Path(entry.path))
        if origin == path or entry.stat().st_mtime_ns < horizon_ns:
            return None
        if origin in logs:
            return origin
        return by_name.get(origin.name) if folder in archives else None

    for folder in folders:
        for entry in _entries(folder):
            with suppress(OSError):
                alike = log_by_name(entry, folder)
                if (log := alike or by_inode.get(entry.inode())) and stat.S_ISREG(entry.stat().st_mode):
                    path, status = Path(entry.path), entry.stat()
                    yield Found(path, status, log, is_rotated=True, in_spec=False, by_inode_alone=not alike)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _folder_stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs ten times a second)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _base_of(spec: str) -> str:
    """The deepest folder that the spec names outright."""
    path = Path(spec).absolute()
    return str(next((one for one in (path, *path.parents) if os.path.isdir(one)), path))  # noqa: PTH112
