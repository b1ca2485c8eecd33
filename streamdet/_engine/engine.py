"""Batches in, scores and alerts out. Each kind has a lane; the clock, incidents and budget are shared."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from streamdet._api.alert import Alert
from streamdet._api.format import Batch
from streamdet._engine.alerts.alerter import Alerter
from streamdet._engine.alerts.updates import IncidentChanges
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.clock import Timeline
from streamdet._engine.evidence.keeper import EvidenceKeeper
from streamdet._engine.features.trackers import Trackers
from streamdet._engine.lane import Lane, ScoredBatch
from streamdet._engine.models.refit import Submit
from streamdet._engine.models.verdicts import Verdict
from streamdet._engine.outcome import Outcome
from streamdet._engine.settings import Plugins, Settings

__all__ = ["Engine", "Outcome"]

MAX_KINDS = 32

_log = logging.getLogger("streamdet")


class Engine:
    def __init__(
        self,
        settings: Settings,
        plugins: Plugins,
        *,
        submit: Submit,
        patience_s: float | None = None,
    ) -> None:
        """`submit` runs a fit elsewhere. `patience_s` is how long to wait for one that is due; with None
        the engine waits as long as it takes, and its output depends on input and seed alone.
        """
        self.patience_s = patience_s
        self._settings, self._plugins, self._submit = settings, plugins, submit
        self._lanes: dict[str, Lane] = {}
        self._too_many_kinds = False
        self._alerter = Alerter(settings, plugins.detectors, submit)
        self._verdicts: Sequence[Verdict] = ()
        self._store, self._shared, self._seen = Store(), Trackers(), 0

    @property
    def is_muted(self) -> Callable[[Alert, dict[str, Any]], bool]:
        """Asked of each finding, with its record's common fields."""
        return self._alerter.incidents.is_muted

    @is_muted.setter
    def is_muted(self, test: Callable[[Alert, dict[str, Any]], bool]) -> None:
        self._alerter.incidents.is_muted = test

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        """Replace all the verdicts. An `ok` acts at once, and a `bad` with the refit that this starts."""
        self._verdicts = verdicts
        self._alerter.set_verdicts(verdicts)
        for lane in self._lanes.values():
            lane.set_verdicts(verdicts)

    def train(self, batch: Batch, is_attack: np.ndarray) -> None:
        """Take labelled history for supervised detectors."""
        if len(batch) and (lane := self._lane(batch)):
            lane.train(batch, is_attack)

    def process(self, batches: Sequence[Batch], *, quiet: bool = False) -> Outcome:
        """Score, then learn, one piece of input, whose `lines` give its order. `quiet` raises no alert."""
        batches, timeline = [batch for batch in batches if len(batch)], Timeline.of(batches)
        lanes, scored = [self._lane(batch) for batch in batches], [ScoredBatch(batch) for batch in batches]
        working = [(at, lane) for at, lane in enumerate(lanes) if lane]
        for at, lane in sorted(working, key=lambda one: one[1].feature_set.kind.order):
            if not lane.seen:
                lane.resume(self._store, self.patience_s)
            lines = batches[at].lines
            places = np.searchsorted(timeline.lines, lines) if len(batches) > 1 else np.arange(len(lines))
            scored[at] = lane.process(batches[at], self._seen + places, self.patience_s)
            if quiet:
                scored[at].offences = ()
        self._seen += len(timeline.lines)
        return self._decide(Outcome(IncidentChanges(), scored), timeline, quiet=quiet)

    def checkpoint(self) -> Checkpoint:
        """What has changed since the last one that was committed. Store checkpoints in the order taken."""
        out = Checkpoint()
        self._alerter.save(self._store, out)
        self._store.save_json(out, "shared/seen", self._seen)
        for name, part in self._shared.saved():
            self._store.save(out, f"shared/{name}", part)
        for lane in self._lanes.values():
            lane.save(self._store, out)
        return self._store.finish(out)

    def tables_checkpoint(self) -> Checkpoint:
        """The bulk of the next checkpoint, which will leave it out. It counts only together with that one."""
        out = Checkpoint()
        for name, part in self._shared.saved():
            self._store.save_tables(out, f"shared/{name}", part)
        for lane in self._lanes.values():
            lane.save_tables(self._store, out)
        out.committed()
        return out

    def alerts_checkpoint(self) -> Checkpoint:
        """What has been told since a whole checkpoint was committed, to be stored on top of that."""
        self._alerter.save_ahead(self._store, out := Checkpoint())
        return out

    def restore(self, saved: Mapping[str, bytes]) -> None:
        """Before the first batch. Each kind resumes, and refits, when its next record comes."""
        self._store.open(saved)
        self._alerter.load(self._store, self._plugins.switched_off)
        self._seen = self._store.load_json("shared/seen") or 0
        store = self._store  # with `self` in the closure, a dropped engine would keep its tables
        self._shared.load = lambda name, part: store.load(f"shared/{name}", part)

    def incidents(self) -> list[Alert]:
        return self._alerter.incidents.strongest_first()

    def held_back(self) -> int:
        """The incidents that the budget has kept from being told, since this engine was made."""
        return self._alerter.incidents.digest.total

    def top(self, size: int) -> list[Alert]:
        """The most suspicious entities, each at its peak: at most `Settings.leaders` of them."""
        return self._alerter.leaders.strongest_first()[:size]

    def warm_up(self) -> dict[str, tuple[int, int]]:
        """By kind: the records seen, and the records needed before scoring starts."""
        return {kind: (lane.seen, lane.warm_up) for kind, lane in self._lanes.items()}

    def troubles(self) -> list[str]:
        """How behaviours and kinds have failed."""
        return [trouble for lane in self._lanes.values() for trouble in lane.feature_set.troubles.values()]

    def status(self) -> dict[str, Any]:
        return {
            "kinds": {kind: lane.status() for kind, lane in self._lanes.items()},
            "clocks": self._alerter.senders.status(),
            **self._alerter.status(),
        }

    def _decide(self, outcome: Outcome, timeline: Timeline, *, quiet: bool) -> Outcome:
        self._alerter.cases.profiles.is_live = self.patience_s is not None
        evidence = [gathered for one in outcome.scored for gathered in one.evidence]
        batches = [one.batch for one in outcome.scored]
        changes = self._alerter.decide(evidence, outcome.hits, timeline, quiet=quiet, batches=batches)
        return Outcome(changes, outcome.scored)

    def _new_lane(self, first: Batch, evidence: EvidenceKeeper) -> Lane:
        return Lane(first, self._settings, self._plugins, self._submit, evidence, self._shared)

    def _lane(self, batch: Batch) -> Lane | None:
        if batch.kind not in self._lanes:
            if len(self._lanes) < MAX_KINDS:
                self._lanes[batch.kind] = self._new_lane(batch, self._alerter.evidence_of(batch.kind))
                self._lanes[batch.kind].set_verdicts(self._verdicts)
            elif not self._too_many_kinds:
                self._too_many_kinds = True
                _log.warning("more than %d kinds of record: further kinds are not scored", MAX_KINDS)
        return self._lanes.get(batch.kind)
