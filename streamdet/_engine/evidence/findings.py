"""A strange record, explained: what a lane hands on for a decision about alerting."""

import hashlib
import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet._api.alert import Alert
from streamdet._api.format import Batch
from streamdet._engine.evidence.attribution import beyond_usual, leading_features
from streamdet._engine.evidence.episodes import Weights
from streamdet._engine.evidence.own_reasons import own_reasons
from streamdet._engine.features.base import FeatureSet, Rows
from streamdet._engine.models.ensemble import DetectorFailed, Ensemble, FittedDetector, Surprises, rank_of
from streamdet._engine.models.verdicts import example_of


@dataclass(frozen=True)
class Finding:
    alert: Alert
    episode: Hashable
    topic: Hashable
    """Findings on one topic, close in time, are one incident."""
    line: int
    clock: float
    cumulative: bool
    fields: dict[str, Any]
    example: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.example["kind"])


@dataclass(frozen=True)
class Scored:
    """A run of a batch's rows that one ensemble scored."""

    batch: Batch
    offset: int
    first_index: int
    rows: Rows
    feature_set: FeatureSet
    ensemble: Ensemble
    surprises: Surprises

    @property
    def place(self) -> slice:
        return slice(self.offset, self.offset + len(self.rows.clock))

    def themes(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A key and the concern of these rows' themes."""
        themes, (chosen, share) = self.feature_set.themes, self._chief_features(at)
        numbers, by_subject, concerns = map(
            np.array, zip(*((themes.index(one), one.by_subject, one.concern) for one in themes), strict=True)
        )
        return numbers[chosen] + by_subject[chosen] * self.rows.subjects[at], concerns[chosen] * share

    def on_theme(self, at: np.ndarray) -> np.ndarray:
        """For each of these rows, which features have its theme."""
        numbers = np.array([self.feature_set.themes.index(theme) for theme in self.feature_set.themes])
        return np.asarray(numbers[self._chief_features(at)[0], None] == numbers)

    def _chief_features(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's most deviant feature, allowing for concern, and how far it accounts for the row.

        A row that is strange for its rare address must not count as an upload for sending a little.
        """
        deviations = self.ensemble.deviations(self.rows.matrix[at])
        weights = np.array([min(theme.concern, 1) for theme in self.feature_set.themes], np.float32)
        chosen = (deviations * weights).argmax(axis=1)
        own, largest = deviations[np.arange(len(at)), chosen], deviations.max(axis=1)
        return chosen, np.where(own < largest, own.clip(0) / largest.clip(1e-9), 1)

    def episode_key(self, specialist: FittedDetector | None, episode: int) -> Hashable:
        return self.batch.kind, specialist and specialist.name, episode


def explain(
    scored: Scored, specialist: FittedDetector | None, weights: Weights, at: np.ndarray
) -> list[Finding]:
    """Findings for the rows `at`, as the specialist saw them or, without one, as the fusion did."""
    if not len(at):
        return []
    ensemble, matrix = scored.ensemble, scored.rows.matrix[at]
    if specialist:
        baseline = ensemble.least
        score, plausible = specialist.surprise, matrix > baseline
    else:
        baseline = ensemble.typical
        score, plausible = ensemble.general, beyond_usual(matrix, ensemble.usual, ensemble.features)
    try:
        leading = leading_features(score, matrix, baseline, plausible, scored.on_theme(at))
    except DetectorFailed:
        # It scored the real rows and choked on a made-up one. That must not cost the alert.
        leading = [[column] for column in abs(ensemble.deviations(matrix)).argmax(axis=1).tolist()]
    batch, findings = scored.batch, []
    for row, values, columns in zip(at.tolist(), matrix, leading, strict=True):
        place = scored.offset + row
        fields = batch.fields.row(place, named=True) if batch.fields.width else {}
        if batch.table is not None and batch.table.width:
            fields |= {f"table.{name}": value for name, value in batch.table.row(place, named=True).items()}
        story = scored.feature_set.tell(fields, values, ensemble.usual, columns)
        record, surprise = batch.record(place), scored.surprises.fused[row]
        identity = json.dumps([scored.first_index + row, story.behaviour, record], default=str)
        alert_id = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
        alert = Alert(
            id=alert_id,
            time=fields.get("time"),
            entity=fields.get("entity"),
            rank=_shown_rank(surprise),
            surprise=round(float(surprise), 3),
            summary=story.summary,
            reasons=story.reasons + own_reasons(ensemble, scored.surprises, row, values),
            detectors={name: _shown_rank(column[row]) for name, column in scored.surprises.detectors.items()},
            count=int(weights.records[row]),
            record=record,
            behaviour=story.behaviour,
            evidence=round(float(weights.evidence[row]), 3),
            incident=alert_id,
            fields=fields,
        )
        episode = scored.episode_key(specialist, int(weights.episode[row]))
        line, clock = int(batch.lines[place]), float(scored.rows.clock[row])
        subject = int(scored.rows.subjects[row]) * story.theme.by_subject
        topic = episode if specialist else (alert.entity or batch.kind, story.theme.name, subject)
        leader, entity_key = story.reasons[0].feature, int(scored.rows.entities[row])
        example = example_of(batch.kind, scored.feature_set, values, leader, entity_key, fields)
        findings.append(Finding(alert, episode, topic, line, clock, specialist is not None, fields, example))
    return findings


def _shown_rank(surprise: np.ndarray) -> float:
    """With digits enough to show how close to 1 it is."""
    return round(float(rank_of(surprise)), int(surprise) + 4)
