"""What came of one piece of input."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._engine.alerts.sightings import Decisions, Sighting
from streamdet._engine.evidence.scored import Scored
from streamdet._engine.lane import Passage
from streamdet._engine.models.ensemble import rank_of

_INVOLVED = {"time": pl.Float64, "dst": pl.String, "dst_port": pl.Int32, "proto": pl.String}


@dataclass(frozen=True)
class Outcome:
    decisions: Decisions
    passages: list[Passage]

    @property
    def alerts(self) -> list[Alert]:
        return self.decisions.alerts

    @property
    def runs(self) -> list[Scored]:
        """Empty if no record was scored."""
        return [run for passage in self.passages for run in passage.runs]

    @property
    def sightings(self) -> list[Sighting]:
        return self.decisions.sightings

    @property
    def counts(self) -> dict[str, int]:
        """The records so far of each incident that grew."""
        return self.decisions.counts

    def scores(self) -> pl.DataFrame:
        """One row per record, in input order. `detectors` holds the ranks of those that are scoring."""
        # polars has no struct without fields, so in warm-up there is one with no name and no values.
        names = list(dict.fromkeys(name for run in self.runs for name in run.surprises.detectors)) or [" "]
        frames = [_scores(passage, names) for passage in self.passages]
        return pl.concat(frames).sort("line", maintain_order=True).drop("line") if frames else pl.DataFrame()

    def involved(self) -> pl.DataFrame:
        """One row per strange record of an incident: whose it is, when, how strange and with whom."""
        incident_of = self.decisions.incident_of
        frames = [pl.DataFrame(schema={**_INVOLVED, "incident": pl.String, "surprise": pl.Float64})]
        for passage in self.passages:
            members = [
                one for judgement in passage.judgements for one in judgement.members if one[0] in incident_of
            ]
            if members:
                at = np.concatenate([rows for _, rows in members])
                ids = np.repeat(
                    [incident_of[episode] for episode, _ in members], [len(rows) for _, rows in members]
                )
                fields = pl.DataFrame({name: _field(passage, name, kind) for name, kind in _INVOLVED.items()})
                frames.append(
                    fields[at].with_columns(incident=pl.Series(ids), surprise=passage.surprises()[at])
                )
        return pl.concat(frames)


def _field(passage: Passage, name: str, kind: type[pl.DataType]) -> pl.Series:
    fields = passage.batch.fields
    if name in fields.columns:
        return fields[name].cast(kind, strict=False)
    return pl.repeat(None, len(passage.batch), dtype=kind, eager=True)


def _scores(passage: Passage, detectors: list[str]) -> pl.DataFrame:
    fused = passage.surprises()
    ranks = {name: rank_of(passage.surprises(name)) for name in detectors}
    columns = {
        "line": passage.batch.lines.astype(np.int64),
        "time": _field(passage, "time", pl.Float64),
        "entity": _field(passage, "entity", pl.String),
        "rank": rank_of(fused),
        "surprise": fused,
        "detectors": pl.DataFrame(ranks, nan_to_null=True).to_struct(),
    }
    return pl.DataFrame(columns, nan_to_null=True)
