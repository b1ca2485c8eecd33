"""The part of a commit that holds incidents: their updates, counts, timelines, peers and ports."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._daemon.commit.following import Following
from streamdet._daemon.commit.steps import steps_of
from streamdet._daemon.input.piece import Piece
from streamdet._engine.alerts.updates import DIGEST, OUTBREAK, IncidentUpdate
from streamdet._engine.engine import Outcome
from streamdet._engine.evidence.scored import OWN
from streamdet._state import terms
from streamdet._state.activity import MAX_NAMES, Activity
from streamdet._state.database import Database
from streamdet._state.recording import IncidentWriter

FOLLOWED = "followed"

_MAX_CHARACTERS = 200
_MAX_PARTIES = 1000
_MAX_UNWRITTEN = 5000
_MAX_UNWRITTEN_FRAMES = 64
_MAX_UNWRITTEN_ROWS = 200_000
_PORT = pl.concat_str("dst_port", "proto", separator="/", ignore_nulls=True).replace("", None)


class IncidentsPart:
    def __init__(self, run: int, followed: list[Any] | None = None) -> None:
        """With `followed`, as an earlier run left it, it is kept for the next."""
        self._run, self._following, self._keeps_followed = (
            run,
            Following(followed or ()),
            followed is not None,
        )
        self._updates: list[tuple[IncidentUpdate, int]] = []
        """Each with the remoteness of its record."""
        self._grown: dict[str, Alert] = {}
        self._involved: list[pl.DataFrame] = []
        self._has_updates = self._has_failed = False

    def note(self, piece: Piece, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        updates = [one for one in outcome.updates if one.example["kind"] != DIGEST]
        remoteness = outcome.remoteness()
        self._updates += [
            (one, remoteness.get(one.line, OWN) if "leader" in one.example else OWN) for one in updates
        ]
        self._has_updates |= bool(updates)
        self._grown |= outcome.grown
        involved = outcome.involved()
        if piece.batches and not piece.history:
            involved = self._following.joined(piece.batches, updates, involved)
        if len(involved):
            texts = pl.col("dst", "user", "path").str.head(_MAX_CHARACTERS).replace("", None)
            self._involved.append(
                involved.select("incident", "time", "surprise", "remoteness", texts, port=_PORT)
            )
        if self._has_failed:
            self._stay_bounded()

    def write_alerts(self, database: Database) -> None:
        """Without the counts of records, which a replay would add again."""
        self._has_failed = True  # until `committed` says otherwise
        writer = IncidentWriter(database, self._run)
        for one, remoteness in self._updates:
            writer.update(
                one.incident,
                one.alert,
                fields=one.fields,
                example=None if one.example["kind"] == OUTBREAK else one.example,
                spoken=one.spoken,
                muted=one.muted,
                held=one.held,
                remoteness=remoteness,
            )

    def alerts_committed(self) -> None:
        self._updates, self._has_failed = [], False

    def write(self, database: Database) -> None:
        self.write_alerts(database)
        writer = IncidentWriter(database, self._run)
        for incident, alert in self._grown.items():
            writer.grow(incident, alert)
        if self._involved:
            involved = pl.concat(self._involved, how="vertical_relaxed")
            # Most incidents gain a few rows, which Python has counted before a Polars query has started.
            for rows in (
                involved.group_by("incident", maintain_order=True).agg(pl.all()).iter_rows(named=True)
            ):
                if stored := writer.stored_id(rows.pop("incident")):
                    _add_rows(database, writer, stored, rows)
        if self._keeps_followed and (self._has_updates or self._involved):
            database.set_fact(FOLLOWED, self._following.state())

    def committed(self) -> None:
        self._updates, self._grown, self._involved = [], {}, []
        self._has_updates = self._has_failed = False

    def _stay_bounded(self) -> None:
        """While the disk takes nothing, only the latest is kept for it."""
        del self._updates[:-_MAX_UNWRITTEN]
        if len(self._grown) > 2 * _MAX_UNWRITTEN:
            self._grown = dict(list(self._grown.items())[-_MAX_UNWRITTEN:])
        if len(self._involved) > _MAX_UNWRITTEN_FRAMES:
            rows = pl.concat(self._involved, how="vertical_relaxed").tail(_MAX_UNWRITTEN_ROWS)
            self._involved = [rows.rechunk()]


def _add_rows(database: Database, writer: IncidentWriter, stored: str, rows: dict[str, list[Any]]) -> None:
    activity = writer.activity(stored)
    # What else fails is then no victim, and no sign that it is still going on.
    if writer.is_mostly_own(stored):
        for name in ("dst", "port", "time"):
            pairs = zip(rows[name], rows["remoteness"], strict=True)
            rows[name] = [value if remoteness == OWN else None for value, remoteness in pairs]
    counted = len(rows["time"]) - activity.take(len(rows["time"]))
    _extend(activity, {name: values[counted:] for name, values in rows.items()})
    writer.save_activity(stored, activity, max(filter(_is_finite, rows["time"]), default=None))
    terms.add(database, stored, list(dict.fromkeys(rows["dst"]))[:_MAX_PARTIES])


def _extend(activity: Activity, rows: dict[str, list[Any]]) -> None:
    def commonest(column: str, known: dict[str, int]) -> list[tuple[str, int]]:
        counts = Counter(value for value in rows[column] if value is not None).most_common()
        return [pair for place, pair in enumerate(counts) if place < MAX_NAMES or pair[0] in known]

    steps = steps_of(np.array(rows["time"], float), np.array(rows["surprise"], float), activity.step_s)
    known = {"dst": activity.peers, "port": activity.ports, "user": activity.users, "path": activity.paths}
    activity.add(steps, *(commonest(column, names) for column, names in known.items()))
    chief = activity.chief_peer
    times = [time for time, peer in zip(rows["time"], rows["dst"], strict=True) if peer == chief]
    activity.add_times(list(filter(_is_finite, times))[-_MAX_PARTIES:])


def _is_finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
