"""Runs bytes through a decoder and lays the result out for comparison."""

from dataclasses import dataclass, field
from pathlib import Path

import streamdet
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of

CASES = Path(__file__).parent.parent / "cases"
BUILT_IN = Registry.installed()
FORMATS = BUILT_IN.formats
T0 = 1772445600  # 2026-03-02T10:00:00Z


@dataclass
class Result:
    format: str | None = None
    skipped: int = 0
    rejected: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    kinds: list = field(default_factory=list)
    fields: list = field(default_factory=list)
    table: list = field(default_factory=list)
    records: list = field(default_factory=list)
    types: list = field(default_factory=list)

    def column(self, name):
        return [row[name] for row in self.fields]

    @property
    def filled(self):
        """The fields that have a value. Which others there are depends on what the behaviours ask for."""
        return [{name: value for name, value in row.items() if value is not None} for row in self.fields]

    @property
    def meaning(self):
        """What the engine would see."""
        return self.kinds, self.fields, self.table, self.rejected


def decoder(forced=None, options=None, registry=BUILT_IN, **roles):
    settings = {name: registry.formats[name].Options(**values) for name, values in (options or {}).items()}
    roles = streamdet.Roles(**roles, requests=requests_of(registry))
    return Decoder(registry.formats, stream="in.log", roles=roles, forced=forced, options=settings)


def collect(parts, format_name=None):
    result, rows = Result(format_name), []
    for parsed in parts:
        result.skipped += parsed.skipped
        result.rejected += [(rejection.line, rejection.reason) for rejection in parsed.rejections]
        for batch in parsed.batches:
            assert batch.fields.height == len(batch) > 0
            table = batch.table
            types = (dict(batch.fields.schema), None if table is None else dict(table.schema))
            for index, line in enumerate(batch.lines.tolist()):
                cells = table.row(index, named=True) if table is not None and table.width else None
                fields = batch.fields.row(index, named=True) if batch.fields.width else {}
                rows.append((line, batch.kind, fields, cells, batch.record(index), types))
    result.rejected.sort()
    if rows:
        columns = map(list, zip(*sorted(rows, key=lambda row: row[0]), strict=True))
        result.lines, result.kinds, result.fields, result.table, result.records, result.types = columns
    return result


def decode(data, cuts=(), **settings):
    data = data.encode() if isinstance(data, str) else data
    reader = decoder(**settings)
    edges = [0, *cuts, len(data)]
    parts = [reader.feed(data[start:end]) for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    parts.append(reader.finish())
    return collect(parts, reader.format_name)


def case(name, **settings):
    return decode((CASES / name).read_bytes(), **settings)
