"""What came of one piece of input."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._api.format import Batch
from streamdet._engine.alerts.updates import IncidentChanges, IncidentUpdate
from streamdet._engine.evidence.findings import CASE
from streamdet._engine.evidence.scored import ORDINARY, OWN, ScoredRows
from streamdet._engine.features.hits import Hits
from streamdet._engine.lane import ScoredBatch
from streamdet._engine.models.ensemble import rank_of

_FIELDS = {"time": pl.Float64, "dst_port": pl.Int32} | dict.fromkeys(
    ("dst", "proto", "user", "path"), pl.String
)
INVOLVED = _FIELDS | {"line": pl.Int64, "incident": pl.String, "surprise": pl.Float64, "remoteness": pl.Int64}


@dataclass(frozen=True)
class Outcome:
    changes: IncidentChanges
    scored: list[ScoredBatch]

    @property
    def alerts(self) -> list[Alert]:
        return self.changes.alerts

    @property
    def runs(self) -> list[ScoredRows]:
        """Empty if no record was scored."""
        return [run for scored_batch in self.scored for run in scored_batch.runs]

    @property
    def hits(self) -> list[Hits]:
        return [one.hits for one in self.scored if one.hits]

    @property
    def offences(self) -> list[Alert]:
        """Those that were counted, and then those that an incident shows."""
        read = [offences for one in self.scored for offences in one.offences]
        return [alert for one in read for alert in one.found] + [
            alert
            for one in read
            for update in self.updates
            if not update.muted
            for alert in one.confirmed(update.alert, update.line)
        ]

    @property
    def updates(self) -> list[IncidentUpdate]:
        return self.changes.updates

    @property
    def grown(self) -> dict[str, Alert]:
        """Each incident that grew, as it now stands."""
        return self.changes.grown

    @property
    def counts(self) -> dict[str, int]:
        """The records so far of each incident that grew."""
        return self.changes.counts

    def scores(self) -> pl.DataFrame:
        """One row per record, in input order. `detectors` holds the ranks of those that are scoring."""
        # polars has no struct without fields, so in warm-up there is one with no name and no values.
        names = list(dict.fromkeys(name for run in self.runs for name in run.surprises.detectors)) or [" "]
        frames = [_scores(scored_batch, names) for scored_batch in self.scored]
        return pl.concat(frames).sort("line", maintain_order=True).drop("line") if frames else pl.DataFrame()

    def involved(self) -> pl.DataFrame:
        """One row per strange record of an incident: whose it is, when, how strange and with whom."""
        incident_of = self.changes.incident_of
        of_cases = [
            (*map(one.fields.get, _FIELDS), one.line, one.incident, one.alert.surprise, OWN)
            for one in self.updates
            if one.example["kind"] == CASE
        ]
        frames = [pl.DataFrame(of_cases, schema=INVOLVED, orient="row", strict=False)]
        for scored_batch in self.scored:
            for run, gathered in zip(scored_batch.runs, scored_batch.evidence, strict=True):
                if members := [one for one in gathered.members if one[0] in incident_of]:
                    at = np.concatenate([rows for _, rows in members])
                    ids = np.repeat(
                        [incident_of[one] for one, _ in members], [len(rows) for _, rows in members]
                    )
                    rows = involved_fields(run.batch, at).with_columns(
                        incident=pl.Series(ids),
                        surprise=run.surprises.fused[at - run.offset].astype(float),
                        remoteness=_remoteness(run, at - run.offset),
                    )
                    frames.append(rows.filter(pl.col("remoteness") != ORDINARY))
        return pl.concat(frames)

    def remoteness(self) -> dict[int, int]:
        """By line, that of the records by which detectors have brought updates."""
        lines = [one.line for one in self.updates if "leader" in one.example]
        found: dict[int, int] = {}
        for run in self.runs if lines else ():
            if len(at := np.flatnonzero(np.isin(own := run.batch.lines[run.place], lines))):
                found |= zip(own[at].tolist(), _remoteness(run, at).tolist(), strict=True)
        return found


def _remoteness(run: ScoredRows, at: np.ndarray) -> np.ndarray:
    """What a specialist finds is about one peer already."""
    is_specialists = run.surprises.fused[at] > run.surprises.general[at]
    return np.where(is_specialists, OWN, run.remoteness(at))


def involved_fields(batch: Batch, at: np.ndarray) -> pl.DataFrame:
    places = pl.Series(at, dtype=pl.UInt32)
    columns = {name: _field(batch, name, kind)[places] for name, kind in _FIELDS.items()}
    return pl.DataFrame(columns | {"line": batch.lines[at].astype(np.int64)})


def _field(batch: Batch, name: str, kind: type[pl.DataType]) -> pl.Series:
    if name in batch.fields.columns:
        return batch.fields[name].cast(kind, strict=False)
    return pl.Series([None], dtype=kind).new_from_index(0, len(batch))


def _scores(scored_batch: ScoredBatch, detectors: list[str]) -> pl.DataFrame:
    fused = scored_batch.surprises()
    ranks = {name: rank_of(scored_batch.surprises(name)) for name in detectors}
    columns = {
        "line": scored_batch.batch.lines.astype(np.int64),
        "time": _field(scored_batch.batch, "time", pl.Float64),
        "entity": _field(scored_batch.batch, "entity", pl.String),
        "rank": rank_of(fused),
        "surprise": fused,
        "detectors": pl.DataFrame(ranks, nan_to_null=True).to_struct(),
    }
    return pl.DataFrame(columns, nan_to_null=True)
