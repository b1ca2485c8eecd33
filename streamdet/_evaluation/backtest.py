"""A labelled log through the real engine, with each detector and each fusion judged beside it.

The engine runs once. Every contender is fed the surprises that it produced, so all share one window and
one set of models, and each has a budget of its own. Labels are read only here, after the scoring.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from streamdet._api.detector import Detector
from streamdet._api.errors import UsageError
from streamdet._daemon.fit_threads import submit
from streamdet._daemon.session import Session, sum_up
from streamdet._daemon.training import is_attack
from streamdet._engine.alerts.alerter import Alerter
from streamdet._engine.clock import Timeline
from streamdet._engine.engine import Outcome
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.models.ensemble import Ensemble
from streamdet._engine.settings import Choice, Settings
from streamdet._text.moments import rfc3339
from streamdet.counting._keys import numbers
from streamdet.methods._fusion import AGGREGATORS

MAX_RECORDS = 20_000_000


@dataclass
class Contender:
    """One detector alone or, without `detector`, all of them under one fusion."""

    alerter: Alerter
    fusion: str
    detector: str | None = None
    parts: list[np.ndarray] = field(default_factory=list)
    alerted: list[int] = field(default_factory=list)
    """The place in the input of each alert's record."""
    _view: tuple[Ensemble, Ensemble] | None = None

    @property
    def surprises(self) -> np.ndarray:
        """Zero for a record that was not scored."""
        return np.concatenate(self.parts)

    def take(self, outcome: Outcome, lines: np.ndarray, first: int) -> None:
        """`lines` are those of the outcome's records, in order, and `first` is how many came before."""
        surprises, evidence = np.zeros(len(lines), np.float32), []
        for scored_batch in outcome.scored:
            for run in scored_batch.runs:
                if own := self._own(run):
                    surprises[np.searchsorted(lines, scored_batch.batch.lines[run.place])] = (
                        own.surprises.fused
                    )
                    evidence.append(self.alerter.evidence_of(own.batch.kind).add(own))
        self.parts.append(surprises)
        timeline = Timeline.of(scored_batch.batch for scored_batch in outcome.scored)
        updates = self.alerter.decide(evidence, () if self.detector else outcome.hits, timeline).updates
        self.alerted += [first + int(np.searchsorted(lines, one.line)) for one in updates if one.spoken]

    def _own(self, run: ScoredRows) -> ScoredRows | None:
        whole = run.ensemble
        members = [member for member in whole.members if self.detector in (None, member.name)]
        if not members:
            return None
        if self._view is None or self._view[0] is not whole:
            self._view = whole, Ensemble(members, whole.reference, whole.features, self.fusion)
        view = self._view[1]
        return replace(
            run, ensemble=view, surprises=view.combine(run.surprises.detectors, len(run.rows.clock))
        )


@dataclass(frozen=True)
class Backtest:
    is_attack: np.ndarray
    times: np.ndarray
    """NaN where a record has none."""
    unscored: int
    fusion: str
    fusions: dict[str, Contender]
    detectors: dict[str, Contender]

    def measure(self, contender: Contender) -> dict[str, float | int | str | None]:
        surprises, first_attack = contender.surprises, int(self.is_attack.argmax())
        true_alerts = [at for at in contender.alerted if self.is_attack[at]]
        first = true_alerts[0] if true_alerts else None
        began, alerted = (
            float(self.times[first_attack]),
            math.nan if first is None else float(self.times[first]),
        )
        timed = not math.isnan(alerted - began)
        return {
            "auc": float(roc_auc_score(self.is_attack, surprises)),
            "ap": float(average_precision_score(self.is_attack, surprises)),
            "alerts": len(contender.alerted),
            "true_alerts": len(true_alerts),
            "first_alert_time": rfc3339(alerted) if timed else None,
            # Records are not always in order of time.
            "seconds_to_first_alert": round(max(alerted - began, 0), 3) if timed else None,
            "attack_records_to_first_alert": None
            if first is None
            else int(self.is_attack[: first + 1].sum()),
        }


def backtest(session: Session, files: Sequence[str]) -> Backtest:
    config = session.config
    if config.label is None or config.positive is None:
        raise UsageError(
            "eval needs --label FIELD and --positive REGEX, such as --label label --positive '^1$'."
        )
    fusions, detectors = _contenders(config.settings(), config.plugins(session.registry).detectors)
    marks, times, records, scored, scoring = [], [], 0, 0, set()
    with session.intake(files) as intake:
        engine = session.engine()
        for _, outcome in session.outcomes(intake, engine):
            if outcome is None:
                continue
            batches = [scored_batch.batch for scored_batch in outcome.scored]
            lines = np.concatenate([batch.lines for batch in batches])
            order = np.argsort(lines, kind="stable")
            for contender in (*fusions.values(), *detectors.values()):
                contender.take(outcome, lines[order], records)
            marks.append(np.concatenate([is_attack(batch, config.positive) for batch in batches])[order])
            times.append(np.concatenate([numbers(batch.fields, "time") for batch in batches])[order])
            for run in outcome.runs:
                scored += len(run.rows.clock)
                scoring |= set(run.surprises.detectors)
            if (records := records + len(lines)) > MAX_RECORDS:
                raise UsageError(f"eval keeps every score, and so takes at most {MAX_RECORDS:,} records.")
        intake.require_records()
        sum_up(intake, engine)
    attacks = np.concatenate(marks)
    if attacks.all() or not attacks.any():
        share = "every" if attacks.any() else "no"
        raise UsageError(
            f'--positive: "{config.positive.pattern}" matches {share} record\'s {config.label}, and eval '
            "needs both kinds; `streamdet inspect --records` shows the values."
        )
    if not scored:
        raise UsageError("no record was scored, so there is nothing to measure.")
    detectors = {name: contender for name, contender in detectors.items() if name in scoring}
    return Backtest(attacks, np.concatenate(times), records - scored, config.fusion, fusions, detectors)


def _contenders(
    settings: Settings, choices: Sequence[Choice[Detector]]
) -> tuple[dict[str, Contender], dict[str, Contender]]:
    fusions = {
        fusion: Contender(Alerter(replace(settings, fusion=fusion), choices, submit), fusion)
        for fusion in AGGREGATORS
    }
    names = [choice.cls.name for choice in choices]
    return fusions, {name: Contender(Alerter(settings, (), submit), settings.fusion, name) for name in names}
