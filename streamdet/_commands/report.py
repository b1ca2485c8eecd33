"""`streamdet report`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from streamdet._api.errors import UsageError
from streamdet._state.database import visit
from streamdet._state.incidents import Selection
from streamdet._text.amounts import counted
from streamdet._views.html.page import SIGNATURE, page_content, render
from streamdet._views.terminal.output import remark


def write_report(directory: Path, wanted: Selection, target: str | None) -> None:
    """Without a target: into a pipe if there is one, or else to a file here."""
    target = target or ("streamdet-report.html" if sys.stdout.isatty() else "-")
    with visit(directory) as database:
        content = page_content(database, wanted)
    page = render(content).encode()
    if target == "-":
        sys.stdout.buffer.write(page)
    else:
        _save(Path(target), page)
        remark(f"wrote {target}, with {counted(len(content['incidents']), 'incident')}")


def _save(path: Path, page: bytes) -> None:
    try:
        if path.is_file():
            with path.open("rb") as file:
                if (head := file.read(1024)) and SIGNATURE not in head:
                    raise UsageError(f"{path} exists and is not a report. Remove it, or choose another name.")
        # It holds log records, and so is as private as the state directory.
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            if path.is_file():  # one that was there has its own mode; /dev/stdout must keep that
                os.fchmod(file.fileno(), 0o600)
            file.write(page)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from error
