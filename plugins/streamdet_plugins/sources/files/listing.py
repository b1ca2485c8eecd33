"""Lists the files that a spec names, and those that rotation has made of them."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from streamdet_plugins.sources.files.marks import Found, Mark
from streamdet_plugins.sources.files.paths import find_files, names_many
from streamdet_plugins.sources.files.rotated_files import RotatedFiles
from streamdet_plugins.sources.files.rotated_names import FolderNames, by_folder, oldest_first

_COARSEST_TIME_NS = 2_000_000_000  # a folder changed this lately may change again without showing it


class Listing:
    def __init__(self, spec: str, rotated_dirs: Sequence[str]) -> None:
        self._spec, self._rotated_dirs = spec, rotated_dirs
        self._folders: dict[str, tuple[int, int] | None] = {}
        self._is_unsure = True
        self.dangling: set[Path] = set()

    def may_differ(self) -> bool:
        """Whether any name has come or gone, in the folders of the last listing. This is cheap."""
        return self._is_unsure or any(_folder_stamp(path) != was for path, was in self._folders.items())

    def files(self, marks: Collection[Mark], horizon_ns: int) -> list[Found]:
        """Each file once, oldest first. Outside the spec, those older than `horizon_ns` are left out."""
        began_ns = time.time_ns()
        named, self.dangling = find_files(self._spec)
        logs = {mark.log for mark in marks}
        if not names_many(self._spec):
            logs.add(str(Path(self._spec).absolute()))
        found = {one.identity: one for one in _in_spec(named, logs)}
        homes = by_folder(map(Path, logs | {str(one.log) for one in found.values()}))
        base = _base_of(self._spec)
        homes.setdefault(Path(base), [])
        rotated = RotatedFiles(self._spec, marks, horizon_ns)
        folders = rotated.add_homes(homes)
        rotated.add_archives(homes, self._rotated_dirs)
        for one in sorted(rotated.find({inode for _, inode in found}), key=lambda one: one.is_guess):
            found.setdefault(one.identity, one)
        self._folders = {path: _folder_stamp(path) for path in folders}
        ages = (began_ns - stamp[1] for stamp in self._folders.values() if stamp)
        self._is_unsure = any(abs(age) < _COARSEST_TIME_NS for age in ages)
        by_path = {one.path.absolute(): one for one in found.values()}
        ordered = [by_path[path] for path in oldest_first(list(by_path))]
        return sorted(ordered, key=lambda one: one.in_spec)


def _in_spec(named: dict[Path, os.stat_result], logs: set[str]) -> Iterator[Found]:
    folders = {folder: (FolderNames(names), set(names)) for folder, names in by_folder(named).items()}
    for path, status in named.items():
        own, (names, present) = path.absolute(), folders[path.parent]
        origins = map(own.with_name, names.origins(path.name))
        log = next((one for one in origins if one.name in present or str(one) in logs), own)
        yield Found(path, status, log, is_rotated=log != own, in_spec=True)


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
