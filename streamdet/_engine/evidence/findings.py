"""A strange record, explained: what a lane hands on for a decision about alerting."""

import hashlib
import json
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamdet._api.alert import Alert
from streamdet._engine.evidence.attribution import MAX_REASONS, beyond_usual, leading_features
from streamdet._engine.evidence.episodes import Weights
from streamdet._engine.evidence.own_reasons import own_cause, own_reasons
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.evidence.severity import first_check, of_finding
from streamdet._engine.features.stories import Story
from streamdet._engine.models.ensemble import DetectorFailed, FittedDetector, rank_of
from streamdet._engine.models.verdicts import example_of

CASE = "case"
"""Stands for the kind of a finding that is made of signs, from whatever logs."""

_TRIFLE_BYTES = 1e6  # a web page


@dataclass(frozen=True)
class Finding:
    alert: Alert
    episode: Hashable
    topic: Hashable
    """Findings on one topic, close in time, are one incident."""
    line: int
    cumulative: bool
    fields: dict[str, Any]
    example: dict[str, Any]
    stages: tuple[str, ...] = ()
    """This and the rest place it in its host's case."""
    peer: str = ""
    theme: str = ""
    technique: str = ""
    alerts_alone: bool = True
    is_trifle: bool = False
    """It is rare, but too small to add to a case."""
    victim: str = ""
    """The peer that its host has just got into."""
    actor: str = ""
    likeness: Hashable = None
    """Inside hosts whose findings have the same, at about one time, are an outbreak."""

    @property
    def kind(self) -> str:
        return str(self.example["kind"])


def explain(
    scored: ScoredRows, specialist: FittedDetector | None, weights: Weights, at: np.ndarray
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
        leading = leading_features(score, matrix, baseline, ensemble.spread, plausible, scored.on_theme(at))
    except DetectorFailed:
        # It scored the real rows and choked on a made-up one. That must not cost the alert.
        leading = [[column] for column in abs(ensemble.deviations(matrix)).argmax(axis=1).tolist()]
    batch, findings = scored.batch, []
    for row, values, columns in zip(at.tolist(), matrix, leading, strict=True):
        place = scored.offset + row
        if (cause := own_cause(ensemble, scored.surprises, specialist, row, values)) is not None:
            columns = [cause] if specialist else list(dict.fromkeys([cause, *columns]))[:MAX_REASONS]
        narrator = scored.narrator(row)
        story, fields = narrator.tell(columns), narrator.fields
        record, surprise = batch.record(place), scored.surprises.fused[row]
        identity = json.dumps([scored.first_index + row, story.behaviour, record], default=str)
        alert_id = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
        actor, side = scored.rows.parties.of(fields.get("entity") or "", place)
        evidence, stage = round(float(weights.evidence[row]), 3), getattr(story.teller, "stage", None)
        alert = Alert(
            id=alert_id,
            time=fields.get("time"),
            entity=fields.get("entity"),
            rank=shown_rank(surprise),
            surprise=round(float(surprise), 3),
            summary=story.summary,
            reasons=story.reasons + own_reasons(ensemble, scored.surprises, row, values),
            detectors={name: shown_rank(column[row]) for name, column in scored.surprises.detectors.items()},
            count=int(weights.records[row]),
            record=record,
            behaviour=story.behaviour,
            evidence=evidence,
            incident=alert_id,
            fields=fields,
            side=side,
            check=getattr(story.teller, "check", "")
            or first_check(side, stage, fields.get("name") or fields.get("dst") or ""),
            grade=of_finding(side, stage, evidence, is_rhythm=specialist is not None),
        )
        episode = scored.episode_key(specialist, int(weights.episode[row]))
        line = int(batch.lines[place])
        subject = int(scored.rows.subjects[row]) * story.theme.by_subject
        topic = episode if specialist else (actor or batch.kind, story.theme.name, subject)
        leader, entity_key = story.reasons[0].feature, int(scored.rows.entities[row])
        example = example_of(batch.kind, scored.feature_set, values, leader, entity_key, fields)
        finding = Finding(alert, episode, topic, line, specialist is not None, fields, example, actor=actor)
        findings.append(_placed(finding, story))
    return findings


def _placed(finding: Finding, story: Story) -> Finding:
    if (teller := story.teller) is None:
        return replace(finding, theme=story.theme.name)
    peer = str(finding.fields.get("dst") or "") if "dst" in teller.scope else ""
    return replace(
        finding,
        stages=(teller.stage,) if teller.stage else (),
        peer=peer,
        likeness=likeness_of(finding.alert, teller.stage, peer),
        theme=story.theme.name,
        technique=teller.technique,
        alerts_alone=story.alerts_alone,
        is_trifle=teller.unit == "bytes" and float(story.reasons[0].value or 0) < _TRIFLE_BYTES,
    )


def likeness_of(alert: Alert, stage: str | None, peer: str) -> Hashable:
    """The same behaviour with the same peer, or else on the same port. Control shows in many ways."""
    if alert.side != "inside" or stage is None:
        return None
    if not peer:
        return alert.behaviour, alert.fields.get("dst_port") or alert.reasons[0].feature
    return stage if stage == "control" else alert.behaviour, peer


def shown_rank(surprise: Any) -> float:
    """With digits enough to show how close to 1 it is."""
    return round(float(rank_of(surprise)), int(surprise) + 4)
