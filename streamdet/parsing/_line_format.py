"""A format of one record a line, declared in a few attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from streamdet._api.errors import UsageError
from streamdet._api.format import Format, Parsed, Roles
from streamdet._api.text_parser import TextParser
from streamdet._lazy import np, pl
from streamdet.parsing import _values as values
from streamdet.parsing._batch_maker import BatchMaker
from streamdet.parsing._faults import Faults
from streamdet.parsing._lines import Lines
from streamdet.parsing._options import ZoneOptions
from streamdet.parsing._plan import FLOW_KINDS
from streamdet.parsing._roles import check_roles, find_column
from streamdet.parsing._text_reader import TextReader

# Above the formats that take nearly any line, such as syslog, and below those with a signature.
_SURE = 0.97


class LineFormat(Format, TextParser):
    """A log with one record on each line. It is recognised when most of its first lines make records."""

    skip: ClassVar[str] = r"^\s*(?:#|$)"
    """Lines in which this is found, such as comments, are no records and no errors."""
    Options: ClassVar[Any] = ZoneOptions

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        try:
            return cls()._sureness(lines)
        except Exception:  # it may need options, and then it `claims`
            return 0.0

    def claims(self, lines: list[str]) -> bool:
        return self._sureness(lines) == _SURE

    def parse(self, text: str, first_line: int) -> Parsed:
        # Made here, so that a subclass's constructor may set up whatever its methods need.
        if (reading := vars(self).get("_reading")) is None:
            faults = Faults("format", self, "such lines are rejected")
            reading = self._reading = _Reading(self, self.roles, faults)
        return reading.parse(Lines.split(text, first_line))

    def _sureness(self, lines: list[str]) -> float:
        # Another log's lines may well make its code raise.
        reading = _Reading(self, Roles(), lambda _: None)
        parsed = reading.parse(Lines(pl.Series(lines, dtype=pl.String), np.arange(len(lines))))
        share = sum(map(len, parsed.batches)) / max(len(lines) - parsed.skipped, 1)
        return _SURE if share > 0.5 else share


class _Reading:
    def __init__(self, format_: LineFormat, roles: Roles, on_error: Callable[[Exception], None]) -> None:
        self._format = format_
        try:
            self._reader = reader = TextReader(format_, roles, on_error)
        except ValueError as error:
            raise UsageError(f'the format "{format_.name}" cannot work: {error}.') from None
        names = list(reader.names)
        if reader.is_open:
            named = (roles.entity, roles.time, roles.label, *roles.ignore)
            names += [
                one for one in named if one and one not in reader.sources and not find_column(one, names)
            ]
        check_roles(roles, [*names, *reader.sources])
        zone = getattr(format_.options, "timezone", "UTC")
        self._maker = BatchMaker(
            format_.kind, reader.sources, names, roles, timezone=zone, sparse=reader.is_open
        )

    def parse(self, lines: Lines) -> Parsed:
        parsed, count = Parsed(), len(lines)
        if self._format.skip:
            lines = lines.where(~lines.text.str.contains(self._format.skip).to_numpy())
        parsed.skipped = count - len(lines)
        at, cells = self._reader.read(lines.text, {}, self._maker.columns, np.arange(len(lines)))
        taken = np.zeros(len(lines), bool)
        taken[at] = True
        lines.where(~taken).refuse(parsed, "wrong_layout", f"not a line of the format {self._format.name}")
        lines = lines.where(taken)

        def record(index: int) -> dict[str, Any]:
            return {**self._reader.columns_at(cells, index), "line": lines.text[index]}

        text = None if self._format.kind in FLOW_KINDS else values.verbatim
        self._maker.add(parsed, lines, cells, record, text)
        return parsed
