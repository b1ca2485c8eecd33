"""Delimited lines to cells of text. Polars splits the regular lines, and Python looks at the others."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from streamdet._api.format import Parsed, Rejection
from streamdet._lazy import np, pl
from streamdet.parsing._lines import Cells, Lines, keep_cells

_MAX_RECORD_LINES = 64
_MAX_RECORD_CHARS = 1 << 20
_FOOTER_LINES = 8
_TOTALS = r"(?:grand |sub-?)?totals?|sum|summary"
_FOOTER = re.compile(rf"(?:{_TOTALS})\b|\(?\d+ (?:rows?|records?)\b|no match(?:ed|ing) flows", re.IGNORECASE)


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """One cell and what ends it. A quote is special only at the start of a cell."""
    mark = re.escape(separator)
    return re.compile(rf' *+(?:"((?:[^"]|"")*+)(?:" *+|(\Z))|(?!")([^{mark}\n]*+))({mark}|\Z)')


def _scan(text: str, separator: str) -> tuple[list[str] | None, bool]:
    """The cells, or None if the quoting is broken; and whether it is only that a quote is still open."""
    if '"' not in text:
        return text.split(separator), False
    cells, at = [], 0
    while match := _cell_pattern(separator).match(text, at):
        quoted, unclosed, bare, end = match.groups()
        if unclosed is not None:
            return None, True
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        if not end:
            return cells, False
        at = match.end()
    return None, False


def split_record(text: str, separator: str) -> list[str] | None:
    """A record's cells without their padding, or None if its quoting is broken."""
    cells, _ = _scan(text, separator)
    return None if cells is None else [cell.strip() for cell in cells]


def is_empty(cells: Sequence[str]) -> bool:
    """Nothing but blanks and dashes, as in a spacer or a rule."""
    return not any(cell.strip("-+") for cell in cells)


def is_totals(cells: Sequence[str]) -> bool:
    return bool(re.fullmatch(rf"(?:{_TOTALS}):?", cells[0].strip(), re.IGNORECASE))


class RowReader:
    """Reads the lines after the header. Of a record that spans lines, the later lines count as skipped."""

    def __init__(
        self,
        separator: str,
        width: int,
        header: Sequence[str] | None,
        wanted: Mapping[str, int],
        totals_are_rows: bool,
    ) -> None:
        self._separator = separator
        self._width = width
        self._header = [name.lower() for name in header] if header else None
        self._wanted = wanted
        self._totals_are_rows = totals_are_rows
        self._open: Lines | None = None
        self._footer_until = 0
        mark = rf"\x{ord(separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r]*)'
        self._well_quoted = rf"^{cell}(?:{mark}{cell})*$"
        first = re.sub(r"[^A-Za-z0-9]", ".", header[0]) if header else "#"
        # What may be a comment, an empty row, totals or the header again.
        self._suspect = rf'(?i)^(?:#|[\s"{mark}-]*$|[\s"]*(?:{_TOTALS}|{first}):?[\s"]*(?:{mark}|$))'

    def read(self, lines: Lines | None, parsed: Parsed) -> tuple[Lines, Cells] | None:
        """The whole records among `lines`, and their cells. None in place of lines ends the stream."""
        final = lines is None
        parts = [part for part in (self._open, lines) if part is not None and len(part)]
        if not parts:
            return None
        lines, self._open = Lines.join(parts), None
        quoted = lines.matching('"').any()
        if quoted:
            bare = lines.text.str.replace_all('"[^"]*"', "")
            fits = (bare.str.count_matches(self._separator, literal=True) == self._width - 1).to_numpy()
            fits = fits & lines.matching(self._well_quoted)
        else:
            cells, fits = lines.fitting_cells(self._separator, self._width, self._wanted)
        keep = fits & ~lines.matching(self._suspect)
        mended = self._look_closely(lines, keep, parsed, final)
        lines = lines.rewritten(mended).where(keep)
        if not len(lines):
            return None
        return lines, self._quoted_cells(lines) if quoted or mended else keep_cells(cells, keep[fits])

    def state(self) -> dict[str, Any]:
        return {"open": self._open.state() if self._open else None, "footer_until": self._footer_until}

    def restore(self, state: dict[str, Any]) -> None:
        self._open, self._footer_until = Lines.restored(state["open"]), state["footer_until"]

    def _quoted_cells(self, lines: Lines) -> Cells:
        # With a header in front, Polars cannot take a row's first bytes for a BOM or for compression.
        names = [f"c{at}" for at in range(self._width)]
        text = f"{self._separator.join(names)}\n{lines.text.str.join(chr(10))[0]}\n"
        columns = [names[at] for at in sorted(set(self._wanted.values()))]
        frame = pl.read_csv(text.encode(), separator=self._separator, infer_schema=False, columns=columns)
        return {name: frame[names[at]].fill_null("") for name, at in self._wanted.items()}

    def _look_closely(self, lines: Lines, keep: np.ndarray, parsed: Parsed, final: bool) -> dict[int, str]:
        """Accounts for the lines not in `keep`. Those that are records after all join it, well quoted."""
        mended, resume = {}, 0
        for index, number, line in lines.each(~keep):
            if index < resume:
                continue
            cells, is_open = _scan(line, self._separator)
            if is_open:
                cells, count = self._join(lines[index : index + _MAX_RECORD_LINES].text.to_list())
                if not count and not final:
                    self._open, keep[index:] = lines[index:], False
                    break
                resume = index + max(count, 1)
                keep[index:resume] = False
                parsed.skipped += resume - index - 1
            if cells is None:
                parsed.rejections.append(Rejection(number, "bad_quoting", "a quote does not close"))
            elif self._is_furniture(cells, number):
                parsed.skipped += 1
            elif self._fits(cells):
                quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells[: self._width])
                mended[index], keep[index] = self._separator.join(quoted), True
            else:
                detail = f"{len(cells)} columns, not {self._width}"
                parsed.rejections.append(Rejection(number, "wrong_width", detail))
        return mended

    def _join(self, lines: list[str]) -> tuple[list[str] | None, int]:
        """The record that begins with an open quote, and how many lines it takes: 0 if more must come."""
        text = lines[0]
        for count, line in enumerate(lines[1:], 2):
            text += "\n" + line
            if len(text) > _MAX_RECORD_CHARS:
                return None, 1
            cells, is_open = _scan(text, self._separator) if '"' in line else (None, True)
            if not is_open:
                return (cells, count) if cells and self._fits(cells) else (None, 1)
        return None, int(len(lines) == _MAX_RECORD_LINES)

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._width and not any(cell.strip() for cell in cells[self._width :])

    def _is_furniture(self, cells: list[str], number: int) -> bool:
        names = [cell.strip().lower() for cell in cells]
        if is_empty(names) or (self._header and [*names, ""][: self._width] == self._header):
            return True
        if self._fits(cells):
            return is_totals(cells) and not self._totals_are_rows
        if _FOOTER.match(names[0]):
            self._footer_until = number + _FOOTER_LINES
        return number <= self._footer_until or names[0].startswith("#")
