"""The last stage: the findings of all shards meet one set of incidents and one budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from itertools import groupby

from streamdet._engine.sharding import Decision
from streamdet.spark._job import Job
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
    reports.sort(key=lambda report: (report.order, report.shard))
    for _, of_piece in groupby(reports, lambda report: report.order):
        first, *others = of_piece
        decision = decider.decide([one.found for one in (first, *others)], quiet=first.is_history)
        if decision.updates or decision.counts:
            yield decision
    decider.save_to(state)
    progress.alarm = decider.status()
    yield progress
