"""The way of one kind of record: features, scores, evidence, and then the window.

Score first, learn second. A row joins the window only after it has been scored; otherwise an outlier
would help to define the normal that it is judged against.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._engine.checkpoint import Checkpoint, Ledger
from streamdet._engine.evidence.findings import Scored
from streamdet._engine.evidence.judge import Judge, Judgement
from streamdet._engine.features import feature_set_for
from streamdet._engine.features.base import FeatureSet, Rows
from streamdet._engine.models.ensemble import DetectorFailed
from streamdet._engine.models.refit import Refitter, Submit
from streamdet._engine.models.schedule import Schedule
from streamdet._engine.models.verdicts import Verdict, Verdicts
from streamdet._engine.models.window import Window
from streamdet._engine.settings import DetectorChoice, Settings

# How long even a replay, or the first fit of a live stream, waits for a fit that may have hung.
_REPLAY_PATIENCE_S = 120.0
_FIRST_FIT_PATIENCE_S = 10.0
_MAX_RUN_ROWS = 8192

_log = logging.getLogger("streamdet")


@dataclass
class Passage:
    """What became of a batch. Rows that are in no run were not scored."""

    batch: Batch
    runs: list[Scored] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)

    def surprises(self, detector: str | None = None) -> np.ndarray:
        """One detector's, or the fused. NaN where there is none."""
        column = np.full(len(self.batch), np.nan)
        for run in self.runs:
            column[run.place] = (
                run.surprises.detectors.get(detector, np.nan) if detector else run.surprises.fused
            )
        return column


class Lane:
    def __init__(
        self,
        first: Batch,
        settings: Settings,
        detectors: Sequence[DetectorChoice],
        submit: Submit,
        judge: Judge,
    ) -> None:
        self.seen = 0
        self._judge = judge
        self._new_feature_set = partial(feature_set_for, first, settings)
        self._feature_set = self._new_feature_set()
        self._history_features: FeatureSet | None = None
        features = self._feature_set.features
        if not features:
            raise UsageError(
                "the input has no column to learn from: each is a time, an id, a label or ignored."
            )
        self.schedule = Schedule(settings)
        self._window = Window(settings.window, len(features), self.schedule.warm_up // 2, settings.seed)
        self._refitter = Refitter(first.kind, features, detectors, settings, submit)
        self._kind = first.kind
        self._verdicts = Verdicts(first.kind, self._feature_set)
        self._now = 0.0
        self._saved_at = 0
        self._memory = {
            "features": self._feature_set,
            "evidence": judge.memory(choice.cls.name for choice in detectors if choice.cls.cumulative),
            "pace": self._window.pace,
        }

    def save(self, ledger: Ledger, out: Checkpoint) -> None:
        if (seen := self.seen) == self._saved_at:
            return
        names = [feature.name for feature in self._feature_set.features]
        ledger.save_json(out, f"{self._kind}/lane", {"seen": seen, "now": self._now, "features": names})
        ledger.save_object(out, self._kind, self._memory)
        for side, rows in self._window.held().items():
            ledger.save_sample(out, f"{self._kind}/window/{side}", rows)
        out.notes.append(partial(setattr, self, "_saved_at", seen))

    def resume(self, ledger: Ledger, patience_s: float | None) -> None:
        """Take up what was saved, if anything, and refit from its window."""
        if (saved := ledger.load_json(f"{self._kind}/lane")) is None:
            return
        self.seen, self._saved_at, self._now = saved["seen"], saved["seen"], saved["now"]
        ledger.load_object(self._kind, self._memory)
        sides = {side: ledger.load_sample(f"{self._kind}/window/{side}") for side in ("fit", "reference")}
        held = {side: rows for side, rows in sides.items() if rows is not None}
        if len(held) == len(sides) and saved["features"] == [one.name for one in self._feature_set.features]:
            self._window.refill(held, self.seen, self._now)
        else:
            _log.warning("%s records: their features have changed, so the window warms up again", self._kind)
            held = {}
        self.schedule.resume(self.seen, sum(map(len, held.values())))
        self._refit_or_swap(self._now, patience_s)

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts = Verdicts(self._kind, self._feature_set, verdicts)
        self._refitter.examples.set_verdicts(self._verdicts.rows, self._verdicts.is_attack)
        if self._refitter.ensemble:
            self.schedule.hurry(self.seen)

    def status(self) -> dict[str, Any]:
        ensemble, schedule = self._refitter.ensemble, self.schedule
        return {
            "records": self.seen,
            "warm_up": schedule.warm_up,
            "detectors": [member.name for member in ensemble.members] if ensemble else [],
            "records_since_fit": self.seen - schedule.last_refit if ensemble else None,
            "seconds_since_fit": round(self._now - schedule.last_refit_s) if ensemble else None,
        }

    def train(self, batch: Batch, is_attack: np.ndarray) -> None:
        # History has tables of its own: its hosts and times are not the stream's.
        self._history_features = self._history_features or self._new_feature_set()
        self._refitter.examples.add(self._history_features.extract(batch).matrix, is_attack)

    def process(self, batch: Batch, patience_s: float | None) -> Passage:
        self._history_features = None
        if patience_s is not None:
            self._swap_if_ready()
        rows = self._feature_set.extract(batch)
        passage = Passage(batch)
        start = 0
        while start < len(batch):
            end = start + self.schedule.rows_until_event(self.seen, rows.clock[start : start + _MAX_RUN_ROWS])
            run = rows[start:end]
            welcome = np.ones(end - start, bool)
            if scored := self._score(batch, start, run):
                run = scored.rows
                passage.runs.append(scored)
                passage.judgements.append(self._judge.judge(scored))
                welcome = ~passage.judgements[-1].suspect
            self._window.add(run, self.seen, welcome)
            self.seen, self._now = self.seen + end - start, float(run.clock[-1])
            self._refit_or_swap(self._now, patience_s)
            start = end
        return passage

    def _swap_if_ready(self) -> None:
        if self._refitter.all_done if self.schedule.swap_pending else self._refitter.any_done:
            self._refitter.swap(0)
            self.schedule.swapped()

    def _refit_or_swap(self, now: float, patience_s: float | None) -> None:
        if patience_s is None:
            patience_s = _REPLAY_PATIENCE_S
        elif self._refitter.ensemble is None:
            patience_s = _FIRST_FIT_PATIENCE_S
        while True:
            if self.schedule.swap_due(self.seen, now):
                self._refitter.swap(patience_s)
                self.schedule.swapped()
            if not self.schedule.refit_due(self.seen, now):
                return
            self._refitter.start(self._window.draw())
            self.schedule.refit_started(self.seen, now)

    def _score(self, batch: Batch, offset: int, run: Rows) -> Scored | None:
        if self._refitter.ensemble:
            fields = batch.fields.slice(offset, len(run.clock))
            run = self._verdicts.excused(run, fields, self._refitter.ensemble)
        while (ensemble := self._refitter.ensemble) and ensemble.members:
            try:
                surprises = ensemble.score(run.matrix)
            except DetectorFailed as failure:
                self._refitter.bench(failure)
            else:
                return Scored(batch, offset, self.seen, run, self._feature_set, ensemble, surprises)
        return None
