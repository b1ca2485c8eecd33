"""The way of one kind of record: features, scores, evidence, and then the window.

Score first, learn second. A row joins the window only after it has been scored; otherwise an outlier
would help to define the normal that it is judged against.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.evidence.keeper import EvidenceKeeper, EvidenceUpdate
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.features import evictions
from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.features.hits import Hits
from streamdet._engine.features.offences import Offences
from streamdet._engine.features.rows import Rows
from streamdet._engine.features.trackers import Trackers
from streamdet._engine.models.ensemble import DetectorFailed
from streamdet._engine.models.new_features import NewFeatures
from streamdet._engine.models.refit import FIRST_FIT_PATIENCE_S, REPLAY_PATIENCE_S, Refitter, Submit
from streamdet._engine.models.schedule import Schedule
from streamdet._engine.models.verdicts import Verdict, Verdicts
from streamdet._engine.models.window import Draw, Window
from streamdet._engine.settings import Plugins, Settings
from streamdet.counting._table import Saved

_MAX_RUN_ROWS = 8192

_log = logging.getLogger("streamdet")


@dataclass
class ScoredBatch:
    """What became of a batch. Rows that are in no run were not scored."""

    batch: Batch
    runs: list[ScoredRows] = field(default_factory=list)
    evidence: list[EvidenceUpdate] = field(default_factory=list)
    hits: Hits | None = None
    offences: Sequence[Offences] = ()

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
        plugins: Plugins,
        submit: Submit,
        evidence: EvidenceKeeper,
        shared: Trackers,
    ) -> None:
        self.kind, self.seen, self.saved_at = first.kind, 0, 0
        self._evidence = evidence
        self._specialists = [choice.cls.name for choice in plugins.detectors if choice.cls.cumulative]
        self._new_feature_set = partial(FeatureSet, first, settings, plugins)
        self.feature_set = self._new_feature_set(shared)
        self._history_features: FeatureSet | None = None
        if not (features := self.feature_set.features):
            raise UsageError(
                "the input has no column to learn from: each is a time, an id, a label or ignored."
            )
        self.schedule = Schedule(settings)
        self.window = Window(settings.window, len(features), self.schedule.warm_up // 2, settings.seed)
        self.refitter = Refitter(first.kind, features, plugins.detectors, settings, submit)
        self._verdicts = Verdicts(first.kind, self.feature_set)
        self.new_features: NewFeatures | None = None
        self._window_was_filled = False
        self._now = 0.0
        self._evictions: Counter[str] = Counter()

    @property
    def warm_up(self) -> int:
        """The records needed before detectors score. Signs need none."""
        return self.schedule.warm_up if self.feature_set.has_window else 0

    def save(self, store: Store, out: Checkpoint) -> None:
        if (seen := self.seen) == self.saved_at:
            return
        names = self.feature_set.names
        new = [names[column] for column in self.new_features.columns] if self.new_features else []
        about = {
            "seen": seen,
            "now": self._now,
            "features": names,
            "order": self.feature_set.order,
            "new": new,
            "evictions": dict(sorted(self._evictions.items())),
        }
        store.save_json(out, f"{self.kind}/lane", about)
        if self.new_features:
            store.save_array(out, f"{self.kind}/new_features", self.new_features.values())
        for name, part in (*self.feature_set.saved(), *self._saved()):
            store.save(out, f"{self.kind}/{name}", part)
        for side, rows in self.window.held().items() if self.feature_set.has_window else ():
            if self._window_was_filled:
                store.rewrite_sample(f"{self.kind}/window/{side}")
            store.save_sample(out, f"{self.kind}/window/{side}", rows)
        self._window_was_filled = False
        out.notes.append(partial(setattr, self, "saved_at", seen))

    def save_tables(self, store: Store, out: Checkpoint) -> None:
        if self.seen == self.saved_at:
            return
        for name, part in (*self.feature_set.saved(), *self._saved()):
            store.save_tables(out, f"{self.kind}/{name}", part)

    def resume(self, store: Store, patience_s: float | None) -> None:
        """Take up what was saved, if anything, and refit from its window."""
        if self.load(store) and self.feature_set.has_window:
            self._refit_or_swap(self._now, patience_s)

    def load(self, store: Store) -> bool:
        """Whether anything had been saved."""
        if (saved := store.load_json(f"{self.kind}/lane")) is None:
            return False
        self.seen, self.saved_at, self._now = saved["seen"], saved["seen"], saved["now"]
        self._evictions = Counter(saved.get("evictions", {}))
        self.feature_set.number_themes(saved.get("order", saved["features"]))
        self.feature_set.restore(partial(_load, store, self.kind))
        for name, part in self._saved():
            _load(store, self.kind, name, part)
        sides = {side: store.load_sample(f"{self.kind}/window/{side}") for side in self.window.samples}
        held = {side: rows for side, rows in sides.items() if rows is not None}
        if not self.feature_set.has_window:
            return True
        known = {name: at for at, name in enumerate(saved["features"]) if name not in saved.get("new", ())}
        columns = [known.get(name, -1) for name in self.feature_set.names]
        if len(held) < len(sides) or max(columns) < 0:
            _log.warning("%s records: their features have changed, so the window warms up again", self.kind)
            held = {}
        else:
            self.window.refill(held, columns, self.seen, self._now)
            if new := [column for column, place in enumerate(columns) if place < 0]:
                self.new_features = NewFeatures(new, self.schedule.warm_up)
                names, met = [self.feature_set.names[at] for at in new], f"{self.kind}/new_features"
                if names == saved.get("new") and (values := store.load_array(met)) is not None:
                    self.new_features.restore(values)
                needed = self.new_features.rows_needed
                _log.info("%s records: %s will count after %d more", self.kind, ", ".join(names), needed)
        self.schedule.resume(self.seen, sum(map(len, held.values())))
        return True

    def _saved(self) -> Iterator[tuple[str, Saved | np.ndarray]]:
        yield from ((f"evidence/{name}", part) for name, part in self._evidence.saved(self._specialists))
        yield "pace", self.window.pace

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts = Verdicts(self.kind, self.feature_set, verdicts)
        self.refitter.examples.set_verdicts(self._verdicts.rows, self._verdicts.is_attack)
        if self.refitter.ensemble:
            self.schedule.hurry(self.seen)

    def status(self) -> dict[str, Any]:
        ensemble, schedule = self.refitter.ensemble, self.schedule
        return {
            "records": self.seen,
            "warm_up": self.warm_up,
            "signs": len(self.feature_set.signs),
            "detectors": [member.name for member in ensemble.members] if ensemble else [],
            "records_since_fit": self.seen - schedule.last_refit if ensemble else None,
            "seconds_since_fit": round(self._now - schedule.last_refit_s) if ensemble else None,
            "evictions": dict(sorted(self._evictions.items())),
        }

    def train(self, batch: Batch, is_attack: np.ndarray) -> None:
        # History has tables of its own: its hosts and times are not the stream's.
        self._history_features = self._history_features or self._new_feature_set()
        self.refitter.examples.add(self._history_features.extract(batch).matrix, is_attack)

    def process(self, batch: Batch, position: np.ndarray, patience_s: float | None) -> ScoredBatch:
        scored_batch = self._process(batch, position, patience_s)
        evictions.collect((*self.feature_set.tables(), *self._saved()), self._evictions)
        return scored_batch

    def _process(self, batch: Batch, position: np.ndarray, patience_s: float | None) -> ScoredBatch:
        self._history_features = None
        if patience_s is not None:
            self._swap_if_ready()
        rows = self.feature_set.extract(batch, position, self.warm_up - self.seen)
        scored_batch = ScoredBatch(batch, hits=rows.hits, offences=rows.offences)
        if not self.feature_set.has_window:
            self.seen, self._now = self.seen + len(batch), float(rows.clock[-1])
            return scored_batch
        start = 0
        while start < len(batch):
            end = start + self.schedule.rows_until_event(self.seen, rows.clock[start : start + _MAX_RUN_ROWS])
            if self.new_features:
                end = min(end, start + self.new_features.rows_needed)
            run = self.new_features.hidden(rows[start:end]) if self.new_features else rows[start:end]
            welcome = np.ones(end - start, bool)
            if scored := self._score(batch, start, run):
                run = scored.rows
                scored_batch.runs.append(scored)
                scored_batch.evidence.append(self._evidence.add(scored))
                welcome = ~scored_batch.evidence[-1].suspect
            self.window.add(run, self.seen, welcome)
            self.seen, self._now = self.seen + end - start, float(run.clock[-1])
            self._admit_new_features()
            self._refit_or_swap(self._now, patience_s)
            start = end
        return scored_batch

    def start_refit(self, draw: Draw) -> None:
        self.refitter.start(draw)

    def forget_fits(self) -> None:
        self.refitter.forget()

    def _admit_new_features(self) -> None:
        if self.new_features and not self.new_features.rows_needed:
            self.window.fill(self.new_features.columns, self.new_features.values())
            self.new_features, self._window_was_filled = None, True
            self.forget_fits()
            if self.refitter.ensemble:
                self.schedule.hurry(self.seen - 1)

    def _swap_if_ready(self) -> None:
        if self.refitter.all_done if self.schedule.swap_pending else self.refitter.any_done:
            self.refitter.swap(0)
            self.schedule.swapped()

    def _refit_or_swap(self, now: float, patience_s: float | None) -> None:
        if patience_s is None:
            patience_s = REPLAY_PATIENCE_S
        elif self.refitter.ensemble is None:
            patience_s = FIRST_FIT_PATIENCE_S
        while True:
            if self.schedule.swap_due(self.seen, now):
                self.refitter.swap(patience_s)
                self.schedule.swapped()
            if not self.schedule.refit_due(self.seen, now):
                return
            self.start_refit(self.window.draw())
            self.schedule.refit_started(self.seen, now)

    def _score(self, batch: Batch, offset: int, run: Rows) -> ScoredRows | None:
        if self.refitter.ensemble:
            fields = batch.fields.slice(offset, len(run.clock))
            run = self._verdicts.excused(run, fields, self.refitter.ensemble)
        while (ensemble := self.refitter.ensemble) and ensemble.members:
            try:
                surprises = ensemble.score(run.matrix)
            except DetectorFailed as failure:
                self.refitter.bench(failure)
            else:
                return ScoredRows(batch, offset, self.seen, run, self.feature_set, ensemble, surprises)
        return None


def _load(store: Store, kind: str, name: str, part: Saved | np.ndarray) -> None:
    try:
        store.load(f"{kind}/{name}", part)
    except Exception as error:  # a plugin may have changed what it saves
        _log.warning("%s records: %s could not be restored, and starts afresh (%r)", kind, name, error)
