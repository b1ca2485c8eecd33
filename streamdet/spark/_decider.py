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
from streamdet.spark._notes import Note
from streamdet.spark._shard import Report


@dataclass(frozen=True)
class Ruling(Outcome):
    """The outcome of one piece of one stream. Its records have stayed on the shards."""

    strange_records: pl.DataFrame

    def involved(self) -> pl.DataFrame:
        return self.strange_records

    def without_records(self) -> Ruling:
        return replace(self, strange_records=self.strange_records.clear())


def decide(
    job: Job, mail: Iterable[Report | Note], state: MutableMapping[str, bytes]
) -> Iterator[Ruling | Note]:
    state["stamp"] = job.stamp(state.get("stamp")).encode()
    note, reports = Note(), []
    for item in mail:
        if isinstance(item, Note):
            note.add(item)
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
        ruling = _rule(alarm, list(of_piece))
        if ruling.sightings or ruling.counts:
            yield ruling
    state["alarm"] = json.dumps(alarm.state()).encode()
    note.alarm = alarm.status()
    yield note


def _rule(alarm: Alarm, reports: list[Report]) -> Ruling:
    judgements = [Judgement(np.empty(0, bool), report.findings, report.counts) for report in reports]
    decisions = alarm.decide(judgements, quiet=reports[0].is_history)
    frames = []
    for report in reports:
        ids = {str(place): decisions.incident_of.get(episode) for place, episode in enumerate(report.counts)}
        incident = pl.col("incident").replace_strict(ids, default=None, return_dtype=pl.String)
        frames.append(report.involved.with_columns(incident).drop_nulls("incident"))
    return Ruling(decisions, [], pl.concat(frames))
