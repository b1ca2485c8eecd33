"""Finds the files that rotation has made of some logs, where the spec does not name them."""

from __future__ import annotations

import glob
import os
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from streamdet_plugins.sources.files.marks import DAY_NS, Found, Mark
from streamdet_plugins.sources.files.paths import would_name
from streamdet_plugins.sources.files.rotated_names import FolderNames

# zeekctl and zeek-archiver move logs/current/conn.log to logs/2026-03-02/conn.09:00:00-10:00:00.log.gz.
_ZEEK_LIVE, _ZEEK_DAYS = "current", "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_ZEEK_REPORT = "conn-summary."  # written straight to the archive, and no log


@dataclass
class _Place:
    """A folder to look in."""

    path: str
    logs: dict[str, Path] = field(default_factory=dict)
    """By name, those whose files may be here."""
    home: Path | None = None
    """A folder of the spec whose files all come here, even those of a log that has never been seen."""
    logger: str = ""
    """With several loggers, zeekctl adds the name of each one's folder to the names of its archives."""


class RotatedFiles:
    """One search."""

    def __init__(self, spec: str, marks: Collection[Mark], horizon_ns: int) -> None:
        self._spec, self._marks, self._horizon_ns = spec, marks, horizon_ns
        self._wanted = [mark for mark in marks if mark.status in ("open", "missing")]
        # Whatever a file has been renamed to, its inode shows it. An empty one would fit any newcomer.
        self._by_inode = {mark.inode: mark.log for mark in self._wanted if mark.head}
        self._wanted_since = {mark.log: mark.changed_ns for mark in sorted(self._wanted, key=_age)}
        self._places: dict[str, _Place] = {}
        self._by_path: dict[str, _Place] = {}

    def add_homes(self, logs: dict[Path, list[str]]) -> list[str]:
        """The folders in which these logs are, or were last seen. Returns them."""
        for home, names in logs.items():
            self._add(str(home), home, names).home = home
        for folder, log in {(mark.folder, mark.log) for mark in self._wanted}:
            place, name = self._place(folder), os.path.basename(log)  # noqa: PTH119 (once for each file)
            if name not in place.logs:
                place.logs[name] = Path(log)
        return list(self._by_path)

    def add_archives(self, logs: dict[Path, list[str]], patterns: Sequence[str]) -> None:
        named = self._recent([path for pattern in patterns for path in glob.glob(pattern)])  # noqa: PTH207
        for home, names in logs.items():
            for folder in named:
                self._add(folder, home, names)
            if home.name == _ZEEK_LIVE:
                for day in self._recent([str(path) for path in home.parent.glob(_ZEEK_DAYS)]):
                    place = self._add(day, home, names)
                    place.home, place.logger = home, Path(os.path.realpath(home)).name

    def find(self, named: Collection[int]) -> Iterator[Found]:
        """`named` has the inodes of the files that the spec names."""
        for place in self._places.values():
            try:
                entries = list(os.scandir(place.path))
            except OSError:
                continue
            if others := [entry for entry in entries if entry.inode() not in named]:
                names = FolderNames(entry.name for entry in entries)
                stems = {log.stem: log for log in place.logs.values() if str(log) in self._wanted_since}
                for entry in others:
                    with suppress(OSError):
                        if found := self._by_name(entry, place, names) or self._by_guess(entry, stems):
                            yield found

    def _place(self, folder: str) -> _Place:
        if folder not in self._by_path:
            self._by_path[folder] = self._places.setdefault(os.path.realpath(folder), _Place(folder))
        return self._by_path[folder]

    def _add(self, folder: str, home: Path, names: list[str]) -> _Place:
        place = self._place(folder)
        place.logs |= {name: home / name for name in names}
        return place

    def _recent(self, folders: list[str]) -> list[str]:
        """Years of archives cost one `stat` a folder. A day allows for the slowest compression."""
        read_up_to = [max((mark.changed_ns for mark in self._marks), default=0), time.time_ns()]
        read_up_to += [mark.changed_ns for mark in self._wanted if mark.status == "missing"]
        since_ns, recent = max(self._horizon_ns, min(read_up_to) - DAY_NS), []
        for folder in folders:
            with suppress(OSError):
                if os.path.realpath(folder) in self._places or Path(folder).stat().st_mtime_ns >= since_ns:
                    recent.append(folder)
        return recent

    def _by_name(self, entry: os.DirEntry[str], place: _Place, names: FolderNames) -> Found | None:
        origins = names.origins(entry.name.replace(f"-{place.logger}.", ".") if place.logger else entry.name)
        log = next((place.logs[origin] for origin in origins if origin in place.logs), None)
        if log is None and place.home and not entry.name.startswith(_ZEEK_REPORT):
            # In an archive, a name without its times is that of another logger's file.
            unseen = (place.home / one for one in origins if not (place.logger and ":" in one))
            log = next((path for path in unseen if would_name(self._spec, path)), None)
        if log is None or entry.stat().st_mtime_ns < self._horizon_ns:
            return None
        return _found(entry, log, is_guess=False)

    def _by_guess(self, entry: os.DirEntry[str], stems: dict[str, Path]) -> Found | None:
        if log := self._by_inode.get(entry.inode()):
            return _found(entry, Path(log), is_guess=True)
        starts = (entry.name[:end] for end in range(len(entry.name), 0, -1))
        alike = next((stems[start] for start in starts if start in stems), None)
        if alike and entry.stat().st_mtime_ns >= self._wanted_since[str(alike)]:
            return _found(entry, alike, is_guess=True)
        return None


def _age(mark: Mark) -> int:
    return -mark.changed_ns


def _found(entry: os.DirEntry[str], log: Path, *, is_guess: bool) -> Found | None:
    if not stat.S_ISREG(entry.stat().st_mode):
        return None
    return Found(Path(entry.path), entry.stat(), log, is_rotated=True, in_spec=False, is_guess=is_guess)
