"""A file of alerts."""

from __future__ import annotations

import os
import re
import select
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

import streamdet
from streamdet_plugins.sinks.encodings import Encoding, encode, header

_BY_SUFFIX: dict[str, Encoding] = {".csv": "csv", ".cef": "cef"}
# A mistyped address must not become a file that is named after its secret.
_ADDRESS = re.compile(
    r"exec:|blocklist:|(?:https?|kafka):|(?:slack|alertmanager|syslog|apprise)\+|.*://", re.DOTALL
)


class FileSink(streamdet.Sink):
    """Appends a line per alert to a path."""

    name = "file"
    local = True
    batch_size = 256

    class Options(streamdet.Options):
        encoding: Encoding | None = Field(None, description="By default json, unless named .csv or .cef")

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        if os.path.isdir(spec):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
            raise streamdet.UsageError(f"{spec} is a directory; name a file in it.")
        self._encoding: Encoding = self.options.encoding or _BY_SUFFIX.get(Path(spec).suffix.lower(), "json")
        self._descriptor: int | None = None
        self._opening = ""

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec not in ("", "-", "stdout") and not _ADDRESS.match(spec)

    def open(self) -> None:
        try:
            self._open()
        except OSError as error:
            raise streamdet.UsageError(f"cannot write to {self.spec}: {error.strerror}.") from error

    def send(self, alert: streamdet.Alert) -> None:
        self.send_many([alert])

    def send_many(self, alerts: Sequence[streamdet.Alert]) -> None:
        descriptor = self._open()
        size = os.fstat(descriptor).st_size
        text = self._opening + "".join(f"{encode(alert, self._encoding)}\n" for alert in alerts)
        try:
            write_all(descriptor, text)
        except OSError:
            with suppress(OSError):  # a full disk must not leave half a line before the retry
                os.ftruncate(descriptor, size)
            raise
        self._opening = ""
        with suppress(OSError):  # pipes and devices cannot be synced
            os.fsync(descriptor)

    def reopen(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        if self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            os.close(descriptor)

    def _open(self) -> int:
        if self._descriptor is None:
            self._descriptor = os.open(self.spec, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            is_empty = not os.fstat(self._descriptor).st_size
            self._opening = header(self._encoding) if is_empty else "\n" * self._ends_mid_line()
        return self._descriptor

    def _ends_mid_line(self) -> bool:
        """As a crash can leave it."""
        with suppress(OSError), Path(self.spec).open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
        return False


def write_all(descriptor: int, text: str, charset: str = "utf-8") -> None:
    data = memoryview(text.encode(charset, "backslashreplace"))
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # another program has made the pipe or terminal non-blocking
            select.select([], [descriptor], [])
