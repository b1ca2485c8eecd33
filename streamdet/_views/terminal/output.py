"""Standard output for people. All text passes through `printable`, as any of it may come from a log."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence

from streamdet._state.database import to_json
from streamdet._text.escaping import printable

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32"}
_NARROWEST, _WIDEST = 40, 120
_LONGEST_CELL = 80
_ENDLESS_WORD = re.compile(r"(\S{400})\S+")

Piece = str | tuple[str, str]
"""A text, or a style and a text."""


def wants_json(as_json: bool | None) -> bool:
    return not sys.stdout.isatty() if as_json is None else as_json


def show_json(value: object) -> None:
    print(to_json(value))


def width() -> int:
    return min(max(shutil.get_terminal_size((100, 24)).columns, _NARROWEST), _WIDEST)


def cut(text: str) -> str:
    """For a cell or a heading. A log's text can be of any length."""
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"


def line(*pieces: Piece, gap: str = "  ", indent: int = 0) -> None:
    print(" " * indent + gap.join(filter(None, map(_painted, pieces))).rstrip())


def paragraph(text: str, *, indent: int = 2, style: str = "") -> None:
    for part in textwrap.wrap(
        _ENDLESS_WORD.sub(r"\1…", printable(text)), width() - indent, break_on_hyphens=False
    ):
        line((style, part), indent=indent)


def heading(text: str) -> None:
    print()
    line(("bold", text))


def table(rows: Sequence[Sequence[str]], *, indent: int = 2) -> None:
    """Only the last column is never cut."""
    shown = [[*(cut(printable(text)) for text in row[:-1]), printable(row[-1])] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        line(*(text.ljust(size) for text, size in zip(row, widths, strict=True)), indent=indent)


def remark(text: str) -> None:
    """On stderr, which is for all that is not data."""
    sys.stdout.flush()
    print(f"streamdet: {printable(text)}", file=sys.stderr)


def _painted(piece: Piece) -> str:
    style, text = ("", piece) if isinstance(piece, str) else piece
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if colour and style and text else printable(text)
