"""The part of a commit that adds to the memory of hosts."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from streamdet._daemon.background import in_background
from streamdet._daemon.config.schema import Config
from streamdet._daemon.hosts.sightings import CONTACT_FIELDS, Unread, contacts_in, names_in_all, naming_fields
from streamdet._daemon.input.batches import only_fields
from streamdet._daemon.input.piece import Piece
from streamdet._state.database import Database
from streamdet._state.hosts import contacts, labels, names
from streamdet._text.durations import HOUR_S

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

_MAX_UNPACKED_ROWS = 100_000
_MAX_UNWRITTEN = 64  # segments, and as many lots of names
_MAX_NEW_NAMES = 10_000  # of one lot: each is a row of SQL
_MAX_WRITTEN_NAMES = 200_000
_PRUNE_EVERY_S = 60.0

_Frames = defaultdict[tuple[str, tuple[str, ...]], list[pl.DataFrame]]
"""By kind and columns."""


class HostsPart:
    def __init__(self, run: int, config: Config) -> None:
        self._run, self._config = run, config
        self._records: _Frames = defaultdict(list)
        self._naming: Unread = defaultdict(list)
        self._rows = 0
        self._segments: deque[contacts.Segment] = deque(maxlen=_MAX_UNWRITTEN)
        self._names: deque[pl.DataFrame] = deque(maxlen=_MAX_UNWRITTEN)
        self._written_names = pl.Series(dtype=pl.UInt64)
        """Hashes, with the hour. A name is written again only in another hour."""
        self._packing: Future[None] | None = None
        """Until it is done, the three above are its own."""
        self._pruned_at: float | None = None

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        for batch in piece.batches:
            fields = only_fields(batch, CONTACT_FIELDS).fields
            self._records[batch.kind, tuple(fields.columns)].append(fields)
            if (naming := naming_fields(batch)) is not None:
                self._naming[batch.kind].append(naming)
            self._rows += len(batch)
        if self._rows >= _MAX_UNPACKED_ROWS:
            self._pack_elsewhere()

    def write_early(self, database: Database) -> Future[None]:
        return self._pack_elsewhere()

    def write(self, database: Database) -> None:
        self._pack(*self._take_unpacked())
        now, keep_for_s = time.time(), self._config.keep_hosts_for
        if self._segments:
            contacts.add(database, self._segments, now)
        for lot in self._names:
            names.add(database, lot.iter_rows(), now)
        if self._pruned_at is None:
            labels.save_settings(database, self._config.names, self._config.geoip)
        if self._pruned_at is None or abs(now - self._pruned_at) >= _PRUNE_EVERY_S:
            contacts.prune(database, now=now, keep_for_s=keep_for_s)
            names.prune(database, written_before=now - keep_for_s)
            self._pruned_at = now

    def committed(self) -> None:
        self._segments.clear()
        self._names.clear()

    def _pack_elsewhere(self) -> Future[None]:
        self._packing = in_background("commit", partial(self._pack, *self._take_unpacked()))
        return self._packing

    def _take_unpacked(self) -> tuple[_Frames, Unread]:
        """Once what was taken before has been packed."""
        if self._packing:
            self._packing.result()
        unpacked = self._records, self._naming
        self._records, self._naming, self._rows = defaultdict(list), defaultdict(list), 0
        return unpacked

    def _pack(self, unpacked: _Frames, naming: Unread) -> None:
        alike = ((kind, pl.concat(frames, how="vertical_relaxed")) for (kind, _), frames in unpacked.items())
        found = (contacts_in(kind, fields.rechunk()) for kind, fields in alike)
        if records := [rows for rows in found if rows is not None]:
            self._segments.append(contacts.segment_of(pl.concat(records, rechunk=True), self._run))
        if naming:
            self._names.append(self._new_names(pl.concat(names_in_all(naming))))

    def _new_names(self, seen: pl.DataFrame) -> pl.DataFrame:
        key, time = ("address", "name", "source"), pl.col("time")
        spans = seen.filter(time.is_finite()).group_by(key).agg(first=time.min(), last=time.max())
        spans = spans.with_columns(mark=pl.struct(*key, hour=pl.col("last") // HOUR_S).hash())
        new = spans.filter(~pl.col("mark").is_in(self._written_names.implode()))
        # Each address's best name comes before any address's second.
        place = pl.int_range(pl.len()).over("address")
        new = new.sort(pl.col("source").replace_strict(names.TRUST), -pl.col("last"), *key).with_columns(
            place=place
        )
        new = new.filter(pl.col("place") < names.MAX_PER_ADDRESS).sort("place", maintain_order=True)
        new = new.head(_MAX_NEW_NAMES)
        self._written_names = pl.concat([self._written_names, new["mark"]], rechunk=True).tail(
            _MAX_WRITTEN_NAMES
        )
        return new.drop("mark", "place")
