"""What a file's name says about the log that it was rotated from, and about its age."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_PACKED = re.compile(r"(?<=.)\.(gz|bz2|xz|zst)$")
_EXTENSION = re.compile(r"(.+?)_*(\.[A-Za-z]\w*)")
_BEFORE_DIGITS = re.compile(r"(?<=[^-._])[-._]+(?=\d)")
# It starts as 2026-03, as 260302 or an epoch, or as 09:00:00 or 02-03-2026.
_DATE = re.compile(r"((19|20)\d\d[-._]?\d\d|\d{6}|\d\d[-._:]\d\d[-._:]\d\d)[-._:+T\d]*Z?")
_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}(?![.\d])")
_NUMBER = re.compile(r"\.(\d{1,4})")
_DIGITS = re.compile(r"\d[-._:+T\d]*")

_NaturalKey = list[tuple[str, int]]


@dataclass(frozen=True)
class Reading:
    """One way to read a name: as that of the log `origin`, with a number or a date put in."""

    origin: str
    number: int | None = None
    is_inside: bool = False
    """As in conn.1.log, and not conn.log.1."""


class FolderNames:
    """The names in one folder. A number means rotation only in the right company."""

    def __init__(self, names: Iterable[str]) -> None:
        self._numbers: dict[tuple[str, bool], set[int]] = defaultdict(set)
        self._origins: set[str] = set()
        for reading in (reading for name in names for reading in _readings(unpacked(name))):
            self._origins.add(reading.origin)
            if reading.number is not None:
                self._numbers[reading.origin, reading.is_inside].add(reading.number)

    def origins(self, name: str) -> list[str]:
        """The logs that `name` may have been rotated from, the plainest name first."""
        plain = unpacked(name)
        origins = [reading.origin for reading in self._believed(plain)]
        return origins if plain == name else [*origins, plain]

    def origin_and_age(self, name: str, present: Container[str]) -> tuple[str, int]:
        """A greater age is older. Dated files all have the same, as their names sort."""
        plain = unpacked(name)
        for reading in self._believed(plain):
            if reading.is_inside and reading.origin not in present:
                continue
            if reading.number is None:
                return reading.origin, 1
            # Without conn.1.log the number may be an hour, which counts forwards.
            if not reading.is_inside or 1 in self._numbers[reading.origin, True]:
                return reading.origin, reading.number + 1
        return plain, 0

    def gaps_before(self, name: str) -> list[int]:
        """The numbers that are missing between a numbered file and its live log."""
        for reading in self._believed(unpacked(name)):
            numbers = self._numbers[reading.origin, reading.is_inside]
            if reading.number and 1 in numbers:
                return [number for number in range(1, reading.number) if number not in numbers]
        return []

    def _believed(self, name: str) -> Iterator[Reading]:
        for reading in _readings(name):
            is_doubtful = reading.is_inside and reading.number is not None
            # Suricata's threads write eve.1.json, which is rotated in its turn.
            if not is_doubtful or (name not in self._origins and self._is_in_a_run(reading)):
                yield reading

    def _is_in_a_run(self, reading: Reading) -> bool:
        """The 443 of access.443.log is not. One is missing for a moment in each rotation."""
        number, others = reading.number or 0, self._numbers[reading.origin, True]
        return number <= len(others) + 1 or number - 1 in others or number + 1 in others


def oldest_first(paths: list[Path]) -> list[Path]:
    """Natural order, except that rotation counts backwards: conn.log.10, conn.log.2.gz, conn.log."""
    ordered = []
    for folder, files in sorted(by_folder(paths).items(), key=lambda item: _natural(str(item[0]))):
        names, present = FolderNames(files), set(map(unpacked, files))
        ages = {name: names.origin_and_age(name, present) for name in files}
        keys = {name: (_natural(origin), -age, _natural(name)) for name, (origin, age) in ages.items()}
        ordered += [folder / name for name in sorted(files, key=keys.__getitem__)]
    return ordered


def by_folder(paths: Iterable[Path]) -> dict[Path, list[str]]:
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent].append(path.name)
    return folders


def unpacked(name: str) -> str:
    return _PACKED.sub("", name)


def spelling(name: str, log: Path) -> str:
    """What the files of one rotation scheme have in common: conn_#.old for conn_3.old.gz."""
    return _DIGITS.sub("#", unpacked(name).removeprefix(log.stem), count=1)


@lru_cache(maxsize=1 << 14)  # the same names are listed every second
def _readings(name: str) -> tuple[Reading, ...]:
    """A log's own name may hold digits, so each run of them may be where the addition starts."""
    parts = _EXTENSION.fullmatch(name)
    body, extension = parts.groups() if parts else (name, "")
    readings = []
    for cut in _BEFORE_DIGITS.finditer(body):
        origin = body[: cut.start()] + extension
        if number := _NUMBER.fullmatch(body, cut.start()):
            readings.append(Reading(origin, int(number[1]), bool(extension)))
        elif _DATE.fullmatch(body, cut.end()) and not _ADDRESS.match(body, cut.end()):
            readings.append(Reading(origin, None, bool(extension)))
    return tuple(readings)


def _natural(text: str) -> _NaturalKey:
    return [(word, int(digits or -1)) for word, digits in re.findall(r"([^0-9]*)([0-9]*)", text)]
