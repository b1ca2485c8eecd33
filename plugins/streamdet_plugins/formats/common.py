"""What several built-in formats share."""

from __future__ import annotations

from collections.abc import Mapping

from streamdet.parsing import np, pl

Cells = dict[str, "pl.Series"]
"""Columns of text, by their names in the log."""

GLANCE_CHARS = 1024
"""So much of a line is enough to recognise it by, and bounds the time that Python's patterns take."""
GREP_PREFIX = r"(?:[^ :]*(?:[._]log|syslog|messages|secure)(?:[.-][0-9-]+)?(?:\.(?:gz|bz2|xz|zst))?:)?"
"""The name of a log, which grep puts before each line when it is given several."""
REPLY_BYTES = "the size of a reply"
"""A column that `turned` adds."""


def turned(cells: Cells, reply: np.ndarray, sources: Mapping[str, str]) -> Cells:
    """Makes the client the source of each reply. `sources` gives the column for each field."""
    mask, changed = pl.Series(reply), Cells()
    for part in ("", "_port"):
        src, dst = sources.get(f"src{part}", ""), sources.get(f"dst{part}", "")
        if src in cells and dst in cells:
            changed |= {
                src: cells[dst].zip_with(mask, cells[src]),
                dst: cells[src].zip_with(mask, cells[dst]),
            }
    if (size := sources.get("bytes_out", "")) in cells:
        changed |= {size: cells[size].set(mask, "0"), REPLY_BYTES: cells[size].set(~mask, None)}
    return cells | changed
