"""The last stage: the findings of all shards meet one set of incidents and one budget."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import polars as pl

from streamdet._engine.alerts.alarm import Alarm
from streamdet._engine.evidence.judge import Judgement
from streamdet._engine.outcome import Outcome
from streamdet.spark._job import Job
from streamdet.spark._progress import Progress
from streamdet.spark._shard import Report


@dataclass(frozen=True)
class MergedOutcome(Outcome):
    """The outcome of one piece of one stream. Its records have stayed on the shards."""

    strange_records: pl.DataFrame

    def involved(self) -> pl.DataFrame:
        return self.strange_records

    def without_records(self) -> MergedOutcome:
        return replace(self, strange_records=self.strange_records.clear())


def decide(
    job: Job, messages: Iterable[Report | Progress], state: MutableMapping[str, bytes]
) -> Iterator[MergedOutcome | Progress]:
    state["stamp"] = job.stamp(state.get("stamp")).encode()
    progress, reports = Progress(), []
    for item in messages:
        if isinstance(item, Progress):
            progress.add(item)
        else:
            reports.append(item)
    alarm = Alarm(job.settings)
    alarm.incidents.is_muted = lambda alert, fields: any(
        mute.rule.matches(alert.to_dict(), fields) for mute in job.mutes
    )
    if "alarm" in state:
        alarm.restore(json.loads(state["alarm"]))
    reports.sort(key=lambda report: (report.order, report.shard))
    for _, of_piece in groupby(reports, lambda report: report.order):
        outcome = _decide_piece(alarm, list(of_piece))
        if outcome.sightings or outcome.counts:
            yield outcome
    state["alarm"] = json.dumps(alarm.state()).encode()
    progress.alarm = alarm.status()
    yield progress


def _decide_piece(alarm: Alarm, reports: list[Report]) -> MergedOutcome:
    judgements = [Judgement(np.empty(0, bool), report.findings, report.counts) for report in reports]
    decisions = alarm.decide(judgements, quiet=reports[0].is_history)
    frames = []
    for report in reports:
        ids = {str(place): decisions.incident_of.get(episode) for place, episode in enumerate(report.counts)}
        incident = pl.col("incident").replace_strict(ids, default=None, return_dtype=pl.String)
        frames.append(report.involved.with_columns(incident).drop_nulls("incident"))
    return MergedOutcome(decisions, [], pl.concat(frames))
