"""Notices a stream whose lines mostly name no client, or are rejected."""

from __future__ import annotations

from collections import Counter

from streamdet._api.format import Parsed
from streamdet._text.escaping import printable

ENOUGH_LINES = 1000
"""So many lines of a stream are judged. A stream that ends or rests sooner needs `FEWEST_LINES`."""
FEWEST_LINES = 20
_NAMED_PROGRAMS = 3
_MAX_NAME_CHARS = 40
_ADVICE = "docs/parsers.md shows how to write a parser in a few lines"


class Understanding:
    def __init__(self) -> None:
        self.lines = 0
        self.is_judged = False
        self._rejected = 0
        self._programs: Counter[str | None] = Counter()

    def add(self, parsed: Parsed) -> None:
        if self.is_judged:
            return
        self._rejected += len(parsed.rejections)
        self.lines += len(parsed.rejections) + sum(map(len, parsed.batches))
        for batch in parsed.batches:
            fields = batch.fields
            if batch.kind == "syslog" and "program" in fields.columns:
                plain = fields.filter(fields["src"].is_null()) if "src" in fields.columns else fields
                self._programs.update(dict(plain["program"].value_counts(sort=True).iter_rows()))

    def problem(self, stream: str, format_name: str | None) -> str | None:
        """A sentence, the first time that there is one to say."""
        if self.is_judged or self.lines < FEWEST_LINES:
            return None
        plain, programs = self._programs.total(), self._programs.most_common(_NAMED_PROGRAMS)
        is_poor = (plain + self._rejected) * 2 > self.lines
        self.is_judged = is_poor or self.lines >= ENOUGH_LINES
        if self.is_judged:
            self._programs.clear()
        if not is_poor:
            return None
        if self._rejected > plain:
            return f"{stream} is not understood: most of its lines do not fit {format_name}. {_ADVICE}."
        names = ", ".join(printable(name[:_MAX_NAME_CHARS]) for name, _ in programs if name)
        return (
            f"{stream} is not understood: most of its lines, written by {names or 'a program with no name'}, "
            f"give no client address, so they can only show new kinds of message on the host. {_ADVICE}."
        )
