"""Which files a path, directory or glob names, and in what order they were written."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Container, Iterator
from pathlib import Path

_PACKED = re.compile(r"\.(gz|bz2|xz|zst)$")
_NUMBERED = re.compile(r"(.+)\.([1-9]\d{0,2}|0)")  # conn.log.1
_DATED = re.compile(r"(.+?)[-._](\d{4}-?\d\d-?\d\d[-_\d]*)")  # conn.log-20260302
_NUMBERED_INSIDE = re.compile(r"(.+)\.([1-9]\d{0,2})(\.[a-z]+)")  # conn.1.log
_DATED_INSIDE = re.compile(
    r"(.+?)[-._]+\d\d+(?:[-_.:T]+\d\d+){2,}_*(\.[a-z]+)"
)  # conn.2026-03-02-09-00-00.log

_NaturalKey = list[tuple[str, int]]


def names_many(spec: str) -> bool:
    """Whether `spec` is a directory or a glob, and not one file."""
    return os.path.isdir(spec) or (glob.escape(spec) != spec and not os.path.lexists(spec))  # noqa: PTH112


def find_files(spec: str) -> dict[Path, os.stat_result]:
    """The regular files that `spec` names now, through symlinks. Hidden files must be named outright."""
    found = {}
    for path in _candidates(spec):
        try:
            status = path.stat()
        except OSError:
            continue  # it vanished in a rotation, or is a dangling link
        if stat.S_ISREG(status.st_mode):
            found[path] = status
    return found


def oldest_first(paths: list[Path]) -> list[Path]:
    """Natural order, except that rotation counts backwards: conn.log.10, conn.log.2.gz, conn.log."""
    present = {unpacked(path) for path in paths}

    def key(path: Path) -> tuple[_NaturalKey, _NaturalKey, int, _NaturalKey]:
        origin, age = _origin_and_age(path, present)
        return _natural(str(path.parent)), _natural(origin.name), -age, _natural(path.name)

    return sorted(paths, key=key)


def rotated_from(path: Path) -> Path:
    """The live log that `path` is named after: conn.log for conn.log.1. Otherwise `path` itself."""
    if match := _DATED_INSIDE.fullmatch(unpacked(path).name):
        return path.with_name(match[1] + match[2])
    return _origin_and_age(path, ())[0]


def unpacked(path: Path) -> Path:
    return path.with_name(_PACKED.sub("", path.name) or path.name)


def _origin_and_age(path: Path, present: Container[Path]) -> tuple[Path, int]:
    name = unpacked(path).name
    if match := _NUMBERED.fullmatch(name):
        return path.with_name(match[1]), int(match[2]) + 1
    if match := _DATED.fullmatch(name):
        return path.with_name(match[1]), 1
    if match := _NUMBERED_INSIDE.fullmatch(name):
        # Without conn.log and conn.1.log beside it, the number may be an hour, which counts forwards.
        origin, first = path.with_name(match[1] + match[3]), path.with_name(f"{match[1]}.1{match[3]}")
        if origin in present and first in present:
            return origin, int(match[2])
    return path.with_name(name), 0


def _natural(text: str) -> _NaturalKey:
    return [(word, int(digits or -1)) for word, digits in re.findall(r"([^0-9]*)([0-9]*)", text)]


def _candidates(spec: str) -> Iterator[Path]:
    if not names_many(spec):
        yield Path(spec)
        return
    for match in [spec] if Path(spec).is_dir() else glob.iglob(spec, recursive=True):  # noqa: PTH207
        yield Path(match)
        for folder, folders, names in os.walk(match):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(folder, name) for name in names if not name.startswith("."))
