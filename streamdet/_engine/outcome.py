"""What came of one piece of input."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._engine.alerts.updates import IncidentChanges, IncidentUpdate
from streamdet._engine.evidence.findings import CASE
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.features.hits import Hits
from streamdet._engine.lane import ScoredBatch
from streamdet._engine.models.ensemble import rank_of

_INVOLVED = {"time": pl.Float64, "dst": pl.String, "dst_port": pl.Int32, "proto": pl.String}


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
            (*map(one.fields.get, _INVOLVED), one.incident, one.alert.surprise)
            for one in self.updates
            if one.example["kind"] == CASE
        ]
        schema = {**_INVOLVED, "incident": pl.String, "surprise": pl.Float64}
        frames = [pl.DataFrame(of_cases, schema=schema, orient="row", strict=False)]
        for scored_batch in self.scored:
            members = [
                one for gathered in scored_batch.evidence for one in gathered.members if one[0] in incident_of
            ]
            if members:
                at = np.concatenate([rows for _, rows in members])
                ids = np.repeat(
                    [incident_of[episode] for episode, _ in members], [len(rows) for _, rows in members]
                )
                fields = pl.DataFrame(
                    {name: _field(scored_batch, name, kind) for name, kind in _INVOLVED.items()}
                )
                frames.append(
                    fields[at].with_columns(incident=pl.Series(ids), surprise=scored_batch.surprises()[at])
                )
        return pl.concat(frames)


def _field(scored_batch: ScoredBatch, name: str, kind: type[pl.DataType]) -> pl.Series:
    fields = scored_batch.batch.fields
    if name in fields.columns:
        return fields[name].cast(kind, strict=False)
    return pl.repeat(None, len(scored_batch.batch), dtype=kind, eager=True)


def _scores(scored_batch: ScoredBatch, detectors: list[str]) -> pl.DataFrame:
    fused = scored_batch.surprises()
    ranks = {name: rank_of(scored_batch.surprises(name)) for name in detectors}
    columns = {
        "line": scored_batch.batch.lines.astype(np.int64),
        "time": _field(scored_batch, "time", pl.Float64),
        "entity": _field(scored_batch, "entity", pl.String),
        "rank": rank_of(fused),
        "surprise": fused,
        "detectors": pl.DataFrame(ranks, nan_to_null=True).to_struct(),
    }
    return pl.DataFrame(columns, nan_to_null=True)
