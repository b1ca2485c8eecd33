"""The last stage: the findings of all shards meet one set of incidents and one budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from itertools import groupby, islice

import numpy as np

from streamdet._engine.sharding import Decision, ShardReport
from streamdet.spark._job import Job
from streamdet.spark._order import ranks_of
from streamdet.spark._progress import Progress
from streamdet.spark._shard import Report


def decide(
    job: Job, messages: Iterable[Report | Progress], state: MutableMapping[str, bytes]
) -> Iterator[Decision | Progress]:
    state["stamp"] = job.stamp(state.get("stamp")).encode()
    progress, reports = Progress(), []
    for item in messages:
        if isinstance(item, Progress):
            progress.add(item)
        else:
            reports.append(item)
    decider = job.decider(state)
    reports.sort(key=lambda report: (not report.is_history, report.shard, report.number))
    for is_history, alike in groupby(reports, lambda report: report.is_history):
        decision = decider.decide(_in_one_order(list(alike)), quiet=is_history)
        if decision.updates or decision.counts:
            yield decision
    decider.save_to(state)
    progress.alarm = decider.status()
    yield progress


def _in_one_order(reports: list[Report]) -> list[ShardReport]:
    ranks = iter(ranks_of([part for report in reports for part in report.places]))
    return [
        report.found.renumbered(np.sort(np.concatenate(list(islice(ranks, len(report.places))))))
        for report in reports
    ]
