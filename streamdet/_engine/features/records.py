"""The `Records` that behaviours are given. Whatever several of them ask for is worked out once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from streamdet._api.format import FIELD_TYPES, Batch
from streamdet._api.kind import Kind
from streamdet._api.records import Tracker
from streamdet._engine.features.actors import Actors
from streamdet._engine.features.parties import Parties
from streamdet._engine.features.sides import Sides, address_words
from streamdet._text.suggest import suggest
from streamdet.counting._counters import Count
from streamdet.counting._keys import Text, as_bytes, filled, floats, joint, text_keys
from streamdet.parsing._values import distinct_of

_Result = TypeVar("_Result")

_MANY_RECORDS = 1024
_EMPTY = pl.Series([""])
COMMON_FIELDS = frozenset(
    """time entity src dst src_port dst_port proto duration bytes_out bytes_in packets failed src_local
    dst_local name query_type method path status agent host program message login user repeats
    device leased_address half_seen is_reply opens closes""".split()  # noqa: SIM905
)


class BatchRecords:
    def __init__(
        self,
        batch: Batch,
        clock: np.ndarray,
        position: np.ndarray,
        kind: Kind,
        sides: Sides,
        trackers: Callable[[type[Tracker[Any]]], Tracker[Any]],
        declared: frozenset[str],
    ) -> None:
        """`declared` are the fields that may be asked for though this log lacks them."""
        self.kind, self.clock, self.position = batch.kind, clock, position
        self.burst_clock = clock
        self.is_early = np.zeros(len(clock), bool)
        self.is_relayed = kind.is_relayed
        self.notes: dict[str, Any] = {}
        self.refiled: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
        self._kind, self._sides, self._trackers, self._declared = kind, sides, trackers, declared
        columns = (batch.table.to_dict() if batch.table is not None else {}) | batch.fields.to_dict()
        columns.pop("label", None)  # no feature may see it
        self._columns = columns
        self._texts: dict[str, pl.Series] = {}
        self._distincts: dict[str, tuple[pl.Series, np.ndarray]] = {}
        self._keyed: list[tuple[pl.Series, np.ndarray]] = []
        self._bytes: dict[str, Text] = {}
        self._keys: dict[str, np.ndarray] = {}
        self._floats: dict[str, np.ndarray] = {}
        self._numbers: dict[tuple[str, float], np.ndarray] = {}
        self._matches: dict[tuple[str, str], np.ndarray] = {}
        self._tracked: dict[type, Any] = {}
        entity, src = columns.get("entity"), columns.get("src")
        is_source = src is not None and (entity is None or entity.equals(src))
        self._actors, self._source_actors = cast(Actors, trackers(Actors)), self.text("src")
        if "device" in columns and columns["device"].null_count() < len(self):
            self._actors.learn(self)
        if src is not None:
            self._source_actors = self._actors.of_sources(self, self._source_words)
            self._keys["src"] = self._key(self._source_actors)
        self.entities = self.key("src" if is_source else "entity")
        if not is_source and src is not None and entity is not None:
            # In a system log only some records are about their source.
            self.entities = np.where(entity.eq_missing(src).to_numpy(), self._keys["src"], self.entities)
        self._keys["entity"] = self.entities

    def __len__(self) -> int:
        return len(self.clock)

    def text(self, name: str) -> pl.Series:
        if name not in self._texts:
            column = self._column(name)
            text = _EMPTY.new_from_index(0, len(self)) if column is None else column
            self._texts[name] = filled(text)
        return self._texts[name]

    def number(self, name: str, missing: float = 0.0) -> np.ndarray:
        if (column := self._column(name)) is None:
            return np.full(len(self), missing, np.float64)
        if name not in self._floats:
            is_text = column.dtype == pl.String
            self._floats[name] = floats(column.replace({"true": "1", "false": "0"}) if is_text else column)
        if (name, missing) not in self._numbers:
            values = self._floats[name]
            is_known = np.isfinite(values)
            self._numbers[name, missing] = values if is_known.all() else np.where(is_known, values, missing)
        return self._numbers[name, missing].copy()

    def matches(self, name: str, pattern: str) -> np.ndarray:
        if (name, pattern) not in self._matches:
            distinct, places = self._distinct(name)
            self._matches[name, pattern] = distinct.str.contains(pattern).to_numpy()[places]
        return self._matches[name, pattern].copy()

    def key(self, *parts: str | pl.Series | np.ndarray) -> np.ndarray:
        return reduce(joint, map(self._key, parts))

    @property
    def from_inside(self) -> np.ndarray:
        return self._ends[0]

    @property
    def to_inside(self) -> np.ndarray:
        return self._ends[1]

    @property
    def to_group(self) -> np.ndarray:
        return self._ends[2]

    @cached_property
    def activity(self) -> Count:
        return self._kind.activity(self)

    def tracked(self, tracker: type[Tracker[_Result]]) -> _Result:
        if tracker not in self._tracked:
            self._tracked[tracker] = self._trackers(tracker).measure(self)
        result: _Result = self._tracked[tracker]
        return result

    def note(self, **columns: pl.Series | np.ndarray) -> None:
        self.notes |= {name: self._whole(column) for name, column in columns.items()}

    def file_under(self, key: np.ndarray, where: np.ndarray, activity: np.ndarray | None = None) -> None:
        self.refiled.append((self._key(key), self._whole(where), activity))

    def correct(self, fields: Mapping[str, np.ndarray]) -> None:
        for name, numbers in fields.items():
            self._floats.pop(name, None)
            column = pl.Series(name, self._whole(numbers), nan_to_null=True)
            self._columns[name] = self.notes[name] = column.cast(getattr(pl, FIELD_TYPES[name]))
        self._numbers = {key: known for key, known in self._numbers.items() if key[0] not in fields}

    @cached_property
    def parties(self) -> Parties:
        has_ends = not self._columns.keys().isdisjoint(("src", "dst"))
        inside = self._ends if has_ends else np.zeros((2, len(self)), bool)
        ends = self.text("src"), self._source_actors, self.text("dst")
        return Parties(*ends, inside[0], inside[1], self._sides, self._actors.devices)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        said_local = [self.number(f"{end}_local") > 0 for end in ("src", "dst")]
        ends = self._source_words, address_words(self._as_bytes("dst"))
        return self._sides.classify(*ends, *said_local, by_share=not self._kind.has_visitors)

    @cached_property
    def _source_words(self) -> np.ndarray:
        return address_words(self._as_bytes("src"))

    def _column(self, name: str) -> pl.Series | None:
        if name not in self._columns and name not in self._declared:
            hint = suggest(name, {*self._columns, *self._declared})
            raise LookupError(f'there is no field "{name}"; list a column of the log in `fields`. {hint}')
        return self._columns.get(name)

    def _distinct(self, name: str) -> tuple[pl.Series, np.ndarray | slice]:
        """A column's values, each once if that is worth finding out, and each record's place among them."""
        if len(self) < _MANY_RECORDS:
            return self.text(name), slice(None)
        if name not in self._distincts:
            values, places = distinct_of(self.text(name))
            self._distincts[name] = values, places.to_numpy().astype(np.intp)
        return self._distincts[name]

    def _as_bytes(self, name: str) -> Text:
        if name not in self._bytes:
            column = self._column(name)
            self._bytes[name] = as_bytes(self.text(name) if column is None else column)
        return self._bytes[name]

    def _key(self, part: str | pl.Series | np.ndarray) -> np.ndarray:
        if isinstance(part, str):
            if part not in self._keys:
                column = self._column(part)
                if column is not None and column.dtype == pl.Int32:  # a port need not be spelled out
                    ports = self.number(part, -1).astype(np.int64)
                    self._keys[part] = joint(ports, ports)
                elif part in self._distincts and part not in self._bytes:
                    values, places = self._distincts[part]
                    self._keys[part] = text_keys(values)[places]
                else:
                    self._keys[part] = self._as_bytes(part).keys()
            return self._keys[part]
        column = self._whole(part)
        if name := next((name for name, text in self._texts.items() if text is column), None):
            return self._key(name)
        if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
            return column.astype(np.int64, copy=False)
        if (keys := next((keys for known, keys in self._keyed if known is column), None)) is None:
            keys = text_keys(pl.Series(column))
            if isinstance(column, pl.Series):
                self._keyed.append((column, keys))
        return keys

    def _whole(self, column: Any) -> Any:
        if len(column) != len(self):
            raise ValueError(f"{len(column)} values were given for {len(self)} records")
        return column
