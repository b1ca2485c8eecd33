"""Opens a file that has been listed, and takes its first lines to know it by."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from streamdet_plugins.sources.files.marks import Found, Head, Mark, begins_with, file_id, head_of, is_archive


class Moved(Exception):
    """A name has led to another file since it was listed."""


@dataclass(frozen=True)
class Sample:
    file: Found
    head: Head
    is_packed: bool

    @classmethod
    def of(cls, file: Found) -> Sample:
        with opened(file) as fd:
            packed = is_archive(fd)
            return cls(file, head_of(fd, packed=packed), packed)

    def continues(self, mark: Mark) -> bool:
        if not begins_with(self.head, mark.head):
            return False
        if self.is_packed:
            return bool(mark.head or mark.offset)
        with opened(self.file) as fd:
            return mark.holds_in(fd)


def open_found(file: Found) -> int:
    try:
        fd = os.open(file.path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        raise Moved from None
    if file_id(os.fstat(fd)) != file.identity:
        os.close(fd)
        raise Moved
    return fd


@contextmanager
def opened(file: Found) -> Iterator[int]:
    fd = open_found(file)
    try:
        yield fd
    finally:
        os.close(fd)
