"""Which files a path, directory or glob names."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Iterator
from pathlib import Path


def names_many(spec: str) -> bool:
    """Whether `spec` is a directory or a glob, and not one file."""
    return os.path.isdir(spec) or (glob.escape(spec) != spec and not os.path.lexists(spec))  # noqa: PTH112


def find_files(spec: str) -> tuple[dict[Path, os.stat_result], set[Path]]:
    """The regular files that `spec` names now, through symlinks, and the links on the way that dangle.

    Hidden files must be named outright.
    """
    found, dangling = {}, set[Path]()
    for path in _candidates(spec):
        try:
            status = path.stat()
        except OSError:
            dangling.update(filter(_dangles, [path]))  # or else it vanished in a rotation
            continue
        if stat.S_ISREG(status.st_mode):
            found[path] = status
    return found, dangling | set(filter(_dangles, _folders_on_the_way(spec)))


def would_name(spec: str, path: Path) -> bool:
    """Whether a directory or glob would name a file at this absolute path."""
    pattern = Path(spec).absolute()
    return not path.name.startswith(".") and (path.parent == pattern or path.match(str(pattern)))


def _dangles(path: Path) -> bool:
    try:
        path.stat()
    except PermissionError:
        return False
    except OSError:
        return os.path.islink(path)  # noqa: PTH114 (Path's may raise)
    return False


def _folders_on_the_way(spec: str) -> Iterator[Path]:
    for folder in Path(spec).parents:
        if not names_many(str(folder)) or os.path.isdir(folder):  # noqa: PTH112
            yield folder
        elif "**" not in folder.parts:  # that would walk the tree again
            yield from map(Path, glob.iglob(str(folder)))  # noqa: PTH207


def _candidates(spec: str) -> Iterator[Path]:
    if not names_many(spec):
        yield Path(spec)
        return
    for match in [spec] if Path(spec).is_dir() else glob.iglob(spec, recursive=True):  # noqa: PTH207
        yield Path(match)
        for folder, folders, names in os.walk(match):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(folder, name) for name in names if not name.startswith("."))
