"""The engine in two halves, for running on many machines. Spark uses nothing else of the engine.

    each shard:  saved blobs + batches -> `Shard.score` -> `ShardReport`s + saved blobs
    one place:   saved JSON + reports  -> `Decider.decide` -> `Decision`s + saved JSON

A shard gets all the records of its entities. Both halves can be rebuilt from what they saved at any time,
and then go on as if they had never stopped.
"""

import json
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._api.format import Batch
from streamdet._engine.alerts.alarm import Alarm
from streamdet._engine.alerts.sightings import Decisions
from streamdet._engine.clock import Timeline
from streamdet._engine.engine import Engine
from streamdet._engine.evidence.judge import Judge, Judgement
from streamdet._engine.exact_lane import ExactLane
from streamdet._engine.lane import Lane
from streamdet._engine.models.examples import Examples
from streamdet._engine.models.verdicts import Verdict
from streamdet._engine.outcome import Outcome
from streamdet._engine.settings import Settings
from streamdet.counting._keys import text_keys

__all__ = ["Decider", "Decision", "Examples", "Outcome", "Shard", "ShardReport", "Verdict", "shard_of"]


def shard_of(batch: Batch, shards: int) -> np.ndarray:
    """The same in every run and release. Records without an entity stay together."""
    if shards == 1 or "entity" not in batch.fields.columns:
        return np.zeros(len(batch), np.int64)
    # The low bits choose a slot in the engine's tables, so a shard must not be told by them.
    return np.asarray((text_keys(batch.fields["entity"]) >> 24) % shards)


@dataclass(frozen=True)
class ShardReport:
    """What one shard found in one piece of input."""

    timeline: Timeline
    judgements: list[Judgement]
    involved: pl.DataFrame
    """As `Outcome.involved`, with an episode's place in `episodes` for its incident."""
    episodes: list[Any]


class Shard(Engine):
    history: Mapping[str, Examples] = {}
    """What `learned_history` gave on another engine, to stand in for `train`. Set it before any batch."""

    def learned_history(self) -> dict[str, Examples]:
        return {kind: lane.refitter.examples for kind, lane in self._lanes.items()}

    def score(self, number: int, batches: Sequence[Batch]) -> tuple[Outcome, ShardReport]:
        """Episodes are numbered within a shard, so their keys get the shard's `number`."""
        outcome = self.process(batches, quiet=True)
        judgements = [judgement for passage in outcome.passages for judgement in passage.judgements]
        episodes = list(dict.fromkeys(episode for one in judgements for episode in one.counts))
        places = Decisions(incident_of={episode: str(place) for place, episode in enumerate(episodes)})
        return outcome, ShardReport(
            Timeline.of(batches),
            [_of_shard(number, one) for one in judgements if one.findings or one.counts],
            Outcome(places, outcome.passages).involved(),
            [(number, episode) for episode in episodes],
        )

    def save_to(self, blobs: MutableMapping[str, bytes]) -> None:
        checkpoint = self.checkpoint()
        for name in checkpoint.delete:
            del blobs[name]
        blobs.update(checkpoint.put)
        checkpoint.committed()

    def _new_lane(self, first: Batch, judge: Judge) -> Lane:
        lane = ExactLane(first, self._settings, self._plugins, self._submit, judge)
        if first.kind in self.history:
            lane.refitter.examples = deepcopy(self.history[first.kind])
        return lane


def _of_shard(number: int, one: Judgement) -> Judgement:
    return Judgement(
        one.kind,
        np.empty(0, bool),
        [replace(each, episode=(number, each.episode), topic=(number, each.topic)) for each in one.findings],
        {(number, episode): size for episode, size in one.counts.items()},
        figures={(number, episode): figures for episode, figures in one.figures.items()},
    )


@dataclass(frozen=True)
class Decision(Outcome):
    """The outcome of one piece of input, whose records have stayed on the shards."""

    strange_records: pl.DataFrame

    def involved(self) -> pl.DataFrame:
        return self.strange_records

    def without_records(self) -> "Decision":
        return replace(self, strange_records=self.strange_records.clear())


class Decider:
    """The findings of all shards meet one clock, one set of incidents and one budget."""

    def __init__(
        self, settings: Settings, saved: bytes | None, is_muted: Callable[[Alert, dict[str, Any]], bool]
    ) -> None:
        self._alarm = Alarm(settings)
        self._alarm.incidents.is_muted = is_muted
        if saved:
            self._alarm.restore(json.loads(saved))

    def decide(self, reports: Sequence[ShardReport], *, quiet: bool) -> Decision:
        """`reports` are those of all shards on one piece of input."""
        judgements = [judgement for report in reports for judgement in report.judgements]
        timeline = Timeline.joined(report.timeline for report in reports)
        decisions, frames = self._alarm.decide(judgements, timeline, quiet=quiet), []
        for report in reports:
            ids = {str(place): decisions.incident_of.get(one) for place, one in enumerate(report.episodes)}
            incident = pl.col("incident").replace_strict(ids, default=None, return_dtype=pl.String)
            frames.append(report.involved.with_columns(incident).drop_nulls("incident"))
        return Decision(decisions, [], pl.concat(frames))

    def saved(self) -> bytes:
        return json.dumps(self._alarm.state()).encode()

    def status(self) -> dict[str, float | None]:
        return self._alarm.status()
