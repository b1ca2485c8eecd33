"""From one kind of record's surprises to findings."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from streamdet._engine.evidence.episodes import Evidence, Least, SpecialistEvidence, Weights, evidence_of
from streamdet._engine.evidence.figures import Figure, Figures
from streamdet._engine.evidence.findings import Finding, explain
from streamdet._engine.evidence.leaders import Leaders
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.models.ensemble import FittedDetector
from streamdet.counting._table import Saved


@dataclass
class EvidenceUpdate:
    kind: str
    suspect: np.ndarray
    """The rows to keep out of the window."""
    findings: list[Finding] = field(default_factory=list)
    counts: dict[Hashable, int] = field(default_factory=dict)
    """The records so far of each episode that has had a finding."""
    members: list[tuple[Hashable, np.ndarray]] = field(default_factory=list)
    """Each such episode's strange records, as places in the batch."""
    figures: dict[Hashable, dict[str, Figure]] = field(default_factory=dict)
    """Each such episode's highest figures so far, by the features that its findings have been told by."""


class EvidenceKeeper:
    def __init__(self, least: Least, leaders: Leaders, *, group: bool) -> None:
        self._least, self._leaders, self._group = least, leaders, group
        self._evidence, self._figures = Evidence(least), Figures()
        self._specialist_evidence: dict[str, SpecialistEvidence] = {}

    def saved(self, specialists: Iterable[str]) -> Iterator[tuple[str, Saved]]:
        yield from (("general", self._evidence), ("figures", self._figures))
        yield from ((f"specialists/{name}", self._evidence_of(name)) for name in specialists)

    def _evidence_of(self, specialist: str) -> SpecialistEvidence:
        if specialist not in self._specialist_evidence:
            # Without grouping no episode is reported, so a later run with it must not find one marked so.
            least = self._least if self._group else Least(math.inf, math.inf)
            self._specialist_evidence[specialist] = SpecialistEvidence(least)
        return self._specialist_evidence[specialist]

    def add(self, scored: ScoredRows) -> EvidenceUpdate:
        general = self._evidence.weigh(scored.rows, scored.first_index, scored.surprises, scored.themes)
        gathered = EvidenceUpdate(scored.batch.kind, general.suspect)
        self._note(gathered, scored, None, general)
        for member in scored.ensemble.specialists:
            surprise = scored.surprises.detectors[member.name]
            weights = self._evidence_of(member.name).weigh(scored.rows, scored.first_index, surprise)
            self._note(gathered, scored, member, weights)
        return gathered

    def _note(
        self,
        gathered: EvidenceUpdate,
        scored: ScoredRows,
        specialist: FittedDetector | None,
        weights: Weights,
    ) -> None:
        if not self._group:
            weights = self._each_alone(scored, specialist, weights)
        own = ~scored.rows.passed_on
        weights = weights._replace(report=weights.report & own, evidence=weights.evidence * own)
        tell = partial(explain, scored, specialist, weights)
        gathered.findings += (findings := tell(np.flatnonzero(weights.report)))
        by_episode = defaultdict(list)
        for finding in findings:
            by_episode[finding.episode].append(finding)

        keys = scored.rows.entities if "entity" in scored.batch.fields.columns else weights.episode
        best = self._leaders.contenders(keys, weights.evidence)
        self._leaders.enter(keys[best], weights.evidence[best], [finding.alert for finding in tell(best)])

        ongoing = np.flatnonzero(weights.ongoing)
        ongoing = ongoing[np.argsort(weights.episode[ongoing], kind="stable")]
        episodes, starts = np.unique(weights.episode[ongoing], return_index=True)
        for episode, rows in zip(episodes.tolist(), np.split(ongoing, starts)[1:], strict=True):
            key = scored.episode_key(specialist, episode)
            gathered.counts[key] = int(weights.records[rows[-1]])
            gathered.members.append((key, scored.offset + rows))
            gathered.figures[key] = self._figures.follow(key, by_episode[key], scored, rows)

    def _each_alone(self, scored: ScoredRows, specialist: FittedDetector | None, weights: Weights) -> Weights:
        """For `--no-group`: each record is its own episode, told by whichever track scored it highest."""
        fused, general = scored.surprises.fused, scored.surprises.general
        own = general == fused
        if specialist:
            own = ~own & (scored.surprises.detectors[specialist.name] == fused)
        evidence = evidence_of(fused)
        return weights._replace(
            evidence=evidence * own,
            episode=scored.first_index + 1 + np.arange(len(own)),
            records=np.ones(len(own), np.int64),
            report=own & (evidence >= self._least.evidence) & (fused >= self._least.surprise),
            ongoing=np.zeros(len(own), bool),
        )
