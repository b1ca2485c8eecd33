"""The second stage: one shard's engine, from a micro-batch's chunks to findings.

The engine is rebuilt from its saved state for every micro-batch. So what comes out depends on that state and
the chunks alone, never on which process ran before, and a repeat after a crash has the same ids.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass

from streamdet._daemon.commit.steps import minutes_of
from streamdet._engine.sharding import Outcome, ShardReport
from streamdet.spark._job import Job
from streamdet.spark._order import Places
from streamdet.spark._pieces import pieces_of
from streamdet.spark._progress import Progress, collecting_warnings
from streamdet.spark._splitter import ShardChunk


@dataclass(frozen=True)
class Report:
    """What a shard found in one piece."""

    shard: int
    number: int
    """Among the shard's pieces of history, or among its others."""
    places: list[Places]
    is_history: bool
    found: ShardReport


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
    shard = chunks[0].shard
    state["stamp"] = job.stamp(state.get("stamp")).encode()
    with collecting_warnings() as progress:
        engine = job.engine()
        engine.restore(state)
        for is_history in sorted({chunk.is_history for chunk in chunks}, reverse=True):
            pieces = pieces_of(job, [chunk for chunk in chunks if chunk.is_history == is_history])
            for number, (batches, places) in enumerate(pieces):
                outcome, found = engine.score(shard, batches)
                _count_traffic(progress, outcome)
                yield Report(shard, number, places, is_history, found)
    engine.save_to(state)
    status = {"state_bytes": sum(map(len, state.values())), "kinds": engine.status()["kinds"]}
    progress.shards[shard] = status
    yield progress


def _count_traffic(progress: Progress, outcome: Outcome) -> None:
    for scored_batch in outcome.scored:
        minutes, last = minutes_of(scored_batch)
        progress.minutes += minutes
        progress.event_time = progress.event_time if last is None else last
