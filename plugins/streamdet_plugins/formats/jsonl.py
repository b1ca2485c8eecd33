"""Any JSON lines."""

from __future__ import annotations

import json
import logging
from itertools import islice

import streamdet
from streamdet.parsing import (
    BatchMaker,
    JsonRows,
    Lines,
    SampledFormat,
    SpellingOptions,
)

log = logging.getLogger(__name__)

_Path = tuple[str, ...]

_MAX_COLUMNS = 512
# nfdump has a key for each version of IP.
_OTHER_FAMILY = {
    f"{end}{one}_addr": f"{end}{other}_addr" for end in ("src", "dst") for one, other in ((4, 6), (6, 4))
}


class JsonLines(SampledFormat):
    """One JSON object to a line, flat or nested: flows if it names both ends, and otherwise a table."""

    name = "jsonl"
    Options = SpellingOptions

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        share = len(JsonRows.objects(lines)) / len(lines)
        return 0.85 if share >= 0.5 else share

    def is_enough(self, sample: list[str]) -> bool:
        return any(JsonRows.objects(sample))

    def prepare(self, sample: list[str]) -> None:
        leaves = [leaf for found in JsonRows.objects(sample) for leaf in JsonRows.leaves(found)]
        self._seen: dict[str, list[_Path]] = {}
        for path in dict.fromkeys(path for path, _ in leaves):
            self._seen.setdefault(".".join(path), []).append(path)
        cells: dict[str, list[str]] = {name: [] for name in islice(self._seen, _MAX_COLUMNS)}
        if not cells:
            raise streamdet.UsageError("none of its first lines is a JSON object with fields.")
        if len(self._seen) > _MAX_COLUMNS:
            log.warning(
                "JSON lines with %d fields: the limit is %d columns, so the later ones make no features",
                *(len(self._seen), _MAX_COLUMNS),
            )
        for path, value in leaves:
            if (name := ".".join(path)) in cells:
                cells[name].append(value if isinstance(value, str) else json.dumps(value))
        self._parents = {path[0] for path, _ in leaves if len(path) > 1}
        self._maker = BatchMaker.from_sample(cells, self.roles, self.options, self.name, sparse=True)
        self._rows = JsonRows(self._maker, paths=self._paths)

    def read(self, lines: Lines, parsed: streamdet.Parsed) -> None:
        lines, cells = self._rows.read(lines, parsed)
        self._maker.add(parsed, lines, cells, lines.reader(JsonRows.record))

    def _paths(self, name: str) -> list[_Path]:
        """A literal key with dots comes before nesting."""
        if name not in self._seen:
            nested = tuple(name.split("."))
            return [(name,), nested] if nested[0] in self._parents else [(name,)]
        other = [(_OTHER_FAMILY[name],)] if name in _OTHER_FAMILY else []
        return [*sorted(self._seen[name], key=len), *other]
