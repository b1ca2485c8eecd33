"""The plugins that hang in the latest `watch`. A file, as the hang may be holding up every commit."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

_NAME = "hangs.txt"


def write(directory: Path, hangs: Sequence[str]) -> None:
    if hangs:
        (draft := directory / f"{_NAME}.new").write_text("\n".join(hangs), "utf-8", "replace")
        draft.replace(directory / _NAME)
    else:
        (directory / _NAME).unlink(missing_ok=True)


def read(directory: Path) -> list[str]:
    try:
        return (directory / _NAME).read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
