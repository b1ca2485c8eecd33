"""Finds the records of an incident that no detector marks.

A sign is raised by one record, but the host goes on calling that peer, and had begun before.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamdet._api.format import Batch
from streamdet._daemon.input.batches import only_fields
from streamdet._engine.alerts.updates import IncidentUpdate
from streamdet._engine.evidence.findings import CASE
from streamdet._engine.evidence.scored import OWN
from streamdet._engine.outcome import INVOLVED, involved_fields
from streamdet._state.addresses import is_private
from streamdet._text.durations import DAY_S

_MAX_PAIRS = 2000
_RECENT_ROWS, _RECENT_BATCHES = 100_000, 512
_INSIDE_S = 900.0  # later logins on an inside server are ordinary work again
_ANY = ""

_Pair = tuple[str, str]
"""A source, and its peer or `_ANY`."""


class _Followed(NamedTuple):
    incident: str
    until: float
    is_inside: bool


class Following:
    def __init__(self, saved: Sequence[Sequence[Any]] = ()) -> None:
        self._pairs = {(src, dst): _Followed(*rest) for src, dst, *rest in saved}
        self._recent: deque[tuple[Batch, int]] = deque(maxlen=_RECENT_BATCHES)
        """Each with the number of the piece that held it."""
        self._counted: deque[pl.DataFrame] = deque(maxlen=_RECENT_BATCHES)
        self._piece = 0

    def state(self) -> list[tuple[object, ...]]:
        return [(*pair, *one) for pair, one in self._pairs.items()]

    def joined(
        self, batches: Sequence[Batch], updates: Sequence[IncidentUpdate], marked: pl.DataFrame
    ) -> pl.DataFrame:
        """The marked records of a piece, with those of the pairs that are followed. None comes twice."""
        self._piece += 1
        current = [(batch, self._piece) for batch in batches if {"src", "time"} <= set(batch.fields.columns)]
        frames = [marked.with_columns(piece=pl.lit(self._piece, pl.Int64))]
        if new := self._follow(updates):
            earlier = self._records(self._recent, new)
            if earlier and self._counted:
                counted = pl.concat(self._counted)
                earlier = [
                    pl.concat(earlier).join(
                        counted, ["incident", "piece", "line"], "anti", maintain_order="left"
                    )
                ]
            frames = [*earlier, *frames]
        frames += self._records(current, self._pairs)
        self._remember(current)
        if not any(map(len, frames)):
            return marked
        rows = pl.concat(frames).unique(["incident", "piece", "line"], keep="last", maintain_order=True)
        self._counted.append(rows.select("incident", "piece", "line").tail(_RECENT_ROWS))
        while sum(map(len, self._counted)) > 2 * _RECENT_ROWS:
            self._counted.popleft()
        return rows.sort("piece", "line", maintain_order=True).drop("piece")

    def _follow(self, updates: Sequence[IncidentUpdate]) -> dict[_Pair, _Followed]:
        """Returns the pairs that are new."""
        new = {}
        for update in updates:
            src, dst, time = (update.fields.get(name) for name in ("src", "dst", "time"))
            if src is None or time is None or src != update.alert.entity:
                continue
            if update.alert.side == "outside":
                pair, is_inside = (src, _ANY), False
            elif dst and (update.example["kind"] == CASE or update.alert.behaviour == "beacon"):
                pair, is_inside = (src, dst), is_private(dst)
            else:
                continue
            if is_inside and not update.fields.get("user"):
                continue
            known = self._pairs.pop(pair, None)
            self._pairs[pair] = _Followed(
                update.incident, time + (_INSIDE_S if is_inside else DAY_S), is_inside
            )
            if known is None:
                new[pair] = self._pairs[pair]
            if len(self._pairs) > _MAX_PAIRS:
                del self._pairs[next(iter(self._pairs))]
        return new

    def _records(
        self,
        batches: Iterable[tuple[Batch, int]],
        pairs: dict[_Pair, _Followed],
    ) -> list[pl.DataFrame]:
        if not pairs:
            return []
        sources, frames = pl.Series(list({src for src, _ in pairs})).implode(), []
        for batch, piece in batches:
            if len(at := np.flatnonzero(batch.fields["src"].is_in(sources).fill_null(False).to_numpy())):
                src = batch.fields["src"][at]
                frames.append(involved_fields(batch, at).with_columns(src, piece=pl.lit(piece, pl.Int64)))
        if not frames:
            return []
        table = pl.DataFrame(
            [(*pair, *one) for pair, one in pairs.items()], ["src", "to", *_Followed._fields], orient="row"
        )
        rows = pl.concat(frames)
        rows = pl.concat(
            rows.with_columns(to=to).join(table, ["src", "to"], maintain_order="left")
            for to in (pl.lit(_ANY), pl.col("dst"))
        )
        is_login = pl.col("user").is_not_null() & (
            (pl.col("until") - pl.col("time")).is_between(0, 2 * _INSIDE_S)
        )
        rows = rows.filter(pl.when("is_inside").then(is_login).otherwise(pl.col("time") <= pl.col("until")))
        for src, to, time in (
            rows.filter(~pl.col("is_inside")).group_by("src", "to").agg(pl.max("time")).iter_rows()
        ):
            if (one := self._pairs.get((src, to))) and time + DAY_S > one.until:
                self._pairs[src, to] = one._replace(until=time + DAY_S)
        return [
            rows.with_columns(surprise=pl.lit(0.0), remoteness=pl.lit(OWN, pl.Int64)).select(
                *INVOLVED, "piece"
            )
        ]

    def _remember(self, batches: Sequence[tuple[Batch, int]]) -> None:
        for batch, piece in batches:
            self._recent.append((only_fields(batch, ("src", *INVOLVED)), piece))
        while sum(len(batch) for batch, _ in self._recent) > _RECENT_ROWS and len(self._recent) > len(
            batches
        ):
            self._recent.popleft()
