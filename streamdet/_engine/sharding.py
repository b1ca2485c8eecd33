"""The engine in two halves, for running on many machines. Spark uses nothing else of the engine.

    each shard:  saved blobs + batches -> `Shard.score` -> `ShardReport`s + saved blobs
    one place:   saved blobs + reports -> `Decider.decide` -> `Decision`s + saved blobs

A shard gets all the records of its entities. Both halves can be rebuilt from what they saved at any time,
and then go on as if they had never stopped.
"""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet._api.format import Batch
from streamdet._engine.alerts.alerter import Alerter
from streamdet._engine.alerts.updates import IncidentChanges
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.clock import Timeline
from streamdet._engine.engine import Engine
from streamdet._engine.evidence.keeper import EvidenceKeeper, EvidenceUpdate
from streamdet._engine.exact_lane import ExactLane
from streamdet._engine.features.hits import Hits
from streamdet._engine.lane import Lane
from streamdet._engine.models.examples import Examples
from streamdet._engine.models.refit import Submit
from streamdet._engine.models.verdicts import Verdict
from streamdet._engine.outcome import Outcome
from streamdet._engine.settings import Plugins, Settings
from streamdet.counting._keys import text_keys

__all__ = [
    "Decider",
    "Decision",
    "Examples",
    "Outcome",
    "Shard",
    "ShardReport",
    "Verdict",
    "is_for_all",
    "shard_of",
]


def shard_of(batch: Batch, shards: int) -> np.ndarray:
    """The same in every run and release. Records without an entity stay together."""
    if shards == 1 or "entity" not in batch.fields.columns:
        return np.zeros(len(batch), np.int64)
    # The low bits choose a slot in the engine's tables, so a shard must not be told by them.
    return np.asarray((text_keys(batch.fields["entity"]) >> 24) % shards)


def is_for_all(batch: Batch, plugins: Plugins) -> bool:
    """Records that are about nobody and only feed trackers, as certificates do, go to every shard."""
    return (
        "entity" not in batch.fields.columns
        and any(one.cls.name == batch.kind and one.cls.trackers for one in plugins.kinds)
        and not any(batch.kind in one.cls.kinds for one in plugins.behaviours)
    )


@dataclass(frozen=True)
class ShardReport:
    """What one shard found in one piece of input."""

    timeline: Timeline
    evidence: list[EvidenceUpdate]
    hits: list[Hits]
    involved: pl.DataFrame
    """As `Outcome.involved`, with an episode's place in `episodes` for its incident."""
    episodes: list[Any]

    def renumbered(self, lines: np.ndarray) -> "ShardReport":
        """What was line n is `lines[n]`, which places it among the records of other reports."""
        evidence = [
            replace(one, findings=[replace(each, line=int(lines[each.line])) for each in one.findings])
            for one in self.evidence
        ]
        hits = [
            one._replace(
                hits=[replace(hit, line=int(lines[hit.line])) for hit in one.hits],
                arrivals={population: lines[own] for population, own in one.arrivals.items()},
            )
            for one in self.hits
        ]
        timeline = self.timeline._replace(lines=lines[self.timeline.lines])
        return replace(self, timeline=timeline, evidence=evidence, hits=hits)


class Shard(Engine):
    history: Mapping[str, Examples] = {}
    """What `learned_history` gave on another engine, to stand in for `train`. Set it before any batch."""

    def learned_history(self) -> dict[str, Examples]:
        return {kind: lane.refitter.examples for kind, lane in self._lanes.items()}

    def score(self, number: int, batches: Sequence[Batch]) -> tuple[Outcome, ShardReport]:
        """Episodes are numbered within a shard, so their keys get the shard's `number`."""
        outcome = self.process(batches, quiet=True)
        evidence = [gathered for scored_batch in outcome.scored for gathered in scored_batch.evidence]
        episodes = list(dict.fromkeys(episode for one in evidence for episode in one.counts))
        places = IncidentChanges(incident_of={episode: str(place) for place, episode in enumerate(episodes)})
        # What every shard reads is counted by the first, or one stray time would be several that agree.
        own = [one for one in outcome.scored if number == 0 or not is_for_all(one.batch, self._plugins)]
        return replace(outcome, scored=own), ShardReport(
            Timeline.of(one.batch for one in own),
            [_of_shard(number, one) for one in evidence if one.findings or one.counts],
            outcome.hits,
            Outcome(places, outcome.scored).involved(),
            [(number, episode) for episode in episodes],
        )

    def save_to(self, blobs: MutableMapping[str, bytes]) -> None:
        _apply(self.checkpoint(), blobs)

    def _decide(self, outcome: Outcome, timeline: Timeline, *, quiet: bool) -> Outcome:
        """What is scored for a decider is left to it."""
        return outcome if quiet else super()._decide(outcome, timeline, quiet=quiet)

    def _new_lane(self, first: Batch, evidence: EvidenceKeeper) -> Lane:
        lane = ExactLane(first, self._settings, self._plugins, self._submit, evidence, self._shared)
        if first.kind in self.history:
            lane.refitter.examples = deepcopy(self.history[first.kind])
        return lane


def _apply(checkpoint: Checkpoint, blobs: MutableMapping[str, bytes]) -> None:
    for name in checkpoint.delete:
        blobs.pop(name, None)
    blobs.update(checkpoint.put)
    checkpoint.committed()


def _of_shard(number: int, one: EvidenceUpdate) -> EvidenceUpdate:
    return EvidenceUpdate(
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
        self,
        settings: Settings,
        plugins: Plugins,
        saved: Mapping[str, bytes],
        verdicts: Sequence[Verdict],
        is_muted: Callable[[Alert, dict[str, Any]], bool],
        *,
        submit: Submit,
    ) -> None:
        self._alerter, self._store = Alerter(settings, plugins.detectors, submit), Store()
        self._alerter.incidents.is_muted = is_muted
        self._alerter.set_verdicts(verdicts)
        self._store.open(saved)
        self._alerter.load(self._store, plugins.switched_off)

    def decide(self, reports: Sequence[ShardReport], *, quiet: bool) -> Decision:
        """`reports` are those of all shards on one stretch of input. Their lines give one order."""
        evidence = [gathered for report in reports for gathered in report.evidence]
        timeline = Timeline.joined(report.timeline for report in reports)
        hits = [one for report in reports for one in report.hits]
        changes = self._alerter.decide(evidence, hits, timeline, quiet=quiet)
        frames = [Outcome(changes, []).involved()]
        for report in reports:
            ids = {str(place): changes.incident_of.get(one) for place, one in enumerate(report.episodes)}
            incident = pl.col("incident").replace_strict(ids, default=None, return_dtype=pl.String)
            frames.append(report.involved.with_columns(incident).drop_nulls("incident"))
        return Decision(changes, [], pl.concat(frames))

    def save_to(self, blobs: MutableMapping[str, bytes]) -> None:
        self._alerter.save(self._store, out := Checkpoint())
        _apply(self._store.finish(out), blobs)

    def status(self) -> dict[str, float | None]:
        return self._alerter.status()
