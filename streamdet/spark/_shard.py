"""The second stage: one shard's engine, from a micro-batch's chunks to findings.

The engine is rebuilt from its saved state for every micro-batch. So what comes out depends on that state and
the chunks alone, never on which process ran before, and a repeat after a crash has the same ids.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from streamdet._daemon.commit.incidents import steps_of
from streamdet._engine.alerts.sightings import Decisions
from streamdet._engine.evidence.findings import Finding
from streamdet._engine.outcome import Outcome
from streamdet._state.traffic import MINUTE_S
from streamdet.spark._job import Job
from streamdet.spark._progress import Progress, collecting_warnings
from streamdet.spark._splitter import ShardChunk


@dataclass(frozen=True)
class Report:
    """What a shard found in one chunk."""

    shard: int
    order: tuple[Any, ...]
    is_history: bool
    findings: list[Finding]
    counts: dict[Hashable, int]
    involved: pl.DataFrame
    """As `Outcome.involved`, with an episode's place in `counts` for its incident."""


def score(
    job: Job, messages: Iterable[ShardChunk | Progress], state: MutableMapping[str, bytes]
) -> Iterator[Report | Progress]:
    chunks = []
    for item in messages:
        if isinstance(item, Progress):
            yield item
        else:
            chunks.append(item)
    if not chunks:
        return
    state["stamp"] = job.stamp(state.get("stamp")).encode()
    with collecting_warnings() as progress:
        engine = job.engine()
        engine.restore(state)
        for chunk in sorted(chunks, key=lambda chunk: chunk.order):
            # Quietly: whether a finding becomes an alert is decided once, for all shards.
            outcome = engine.process(chunk.batches(job), quiet=True)
            _count_traffic(progress, outcome)
            report = _report(chunk, outcome)
            if report.findings or report.counts:
                yield report
    checkpoint = engine.checkpoint()
    for name in checkpoint.delete:
        del state[name]
    state.update(checkpoint.put)
    status = {"state_bytes": sum(map(len, state.values())), "kinds": engine.status()["kinds"]}
    progress.shards[chunks[0].shard] = status
    yield progress


def _count_traffic(progress: Progress, outcome: Outcome) -> None:
    for passage in outcome.passages:
        if "time" in passage.batch.fields.columns:
            rows = passage.batch.fields.select("time", surprise=pl.Series(passage.surprises()))
            times = rows["time"].drop_nulls()
            progress.minutes += steps_of(rows, MINUTE_S)
            progress.event_time = times[-1] if len(times) else progress.event_time


def _report(chunk: ShardChunk, outcome: Outcome) -> Report:
    """Episodes are numbered within a shard, so their keys get the shard's number."""
    shard = chunk.shard
    judgements = [judgement for passage in outcome.passages for judgement in passage.judgements]
    findings = [
        replace(one, episode=(shard, one.episode), topic=(shard, one.topic))
        for judgement in judgements
        for one in judgement.findings
    ]
    counts = {episode: size for judgement in judgements for episode, size in judgement.counts.items()}
    places = Decisions(incident_of={episode: str(place) for place, episode in enumerate(counts)})
    return Report(
        shard,
        chunk.order,
        chunk.is_history,
        findings,
        {(shard, episode): size for episode, size in counts.items()},
        Outcome(places, outcome.passages).involved(),
    )
