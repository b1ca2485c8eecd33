"""A lane that goes on from a checkpoint as if it had never stopped.

An ordinary restore refits from the window as it stands, and so scores a little differently from an unbroken
run. That will not do where every batch starts from a checkpoint. So this one also saves the whole window,
the schedule and the draws that the models came from, and a restore makes the same fits again.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from streamdet._api.format import Batch
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.evidence.keeper import EvidenceKeeper
from streamdet._engine.features.trackers import Trackers
from streamdet._engine.lane import Lane
from streamdet._engine.models.refit import REPLAY_PATIENCE_S, Submit
from streamdet._engine.models.window import Draw
from streamdet._engine.settings import Plugins, Settings

# An online detector is taught again from this many refits. What it learned before them is forgotten.
_REMEMBERED_DRAWS = 32
_TOKEN_REFERENCE_ROWS = 32


class ExactLane(Lane):
    def __init__(
        self,
        first: Batch,
        settings: Settings,
        plugins: Plugins,
        submit: Submit,
        evidence: EvidenceKeeper,
        shared: Trackers,
    ) -> None:
        super().__init__(first, settings, plugins, submit, evidence, shared)
        spans = (one and [one.amount, one.unit] for one in (settings.window, settings.refit_every))
        self._terms: list[Any] = [self.feature_set.names, *spans]
        self._name = f"{first.kind}/seam"
        self._first_schedule = self.schedule.state()
        self._draws: deque[Draw] = deque(maxlen=_REMEMBERED_DRAWS)
        self._started = 0

    def start_refit(self, draw: Draw) -> None:
        self._draws.append(draw)
        self._started += 1
        if len(self._draws) > 2:  # only the scoring models and the next ones need a reference
            old = self._draws[-3]
            self._draws[-3] = replace(old, reference=old.reference[:_TOKEN_REFERENCE_ROWS])
        super().start_refit(draw)

    def forget_fits(self) -> None:
        self._draws.clear()
        self._started = 0
        super().forget_fits()

    def save(self, store: Store, out: Checkpoint) -> None:
        if self.seen == self.saved_at:
            return
        super().save(store, out)
        slices = {}
        for side, sample in self.window.samples.items():
            slices[side], rows = sample.whole()
            store.save_array(out, f"{self._name}/{side}", rows)
        for name, draw in zip(self._draw_names(), self._draws, strict=True):
            store.save_array(out, f"{name}/fit", draw.fit)
            store.save_array(out, f"{name}/fit_indices", draw.fit_indices)
            store.save_array(out, f"{name}/reference", draw.reference)
        # Only what has moved, so that a new release's constants take effect.
        schedule = dict(sorted(self.schedule.state().items() - self._first_schedule.items()))
        about = {"terms": self._terms, "schedule": schedule, "slices": slices, "started": self._started}
        store.save_json(out, self._name, about)

    def resume(self, store: Store, patience_s: float | None) -> None:
        """With other features, or another window or schedule, this is an ordinary restore."""
        saved = store.load_json(self._name)
        if saved is None or saved["terms"] != self._terms:
            super().resume(store, patience_s)
            return
        self.load(store)
        for side, sample in self.window.samples.items():
            sample.restore_whole(saved["slices"][side], _array(store, f"{self._name}/{side}"))
        self.schedule.restore(self._first_schedule | saved["schedule"])
        self._started = saved["started"]
        for name in self._draw_names():
            parts = (_array(store, f"{name}/{part}") for part in ("fit", "fit_indices", "reference"))
            self._draws.append(Draw(*parts))
        self._fit_again()

    def _fit_again(self) -> None:
        draws = list(self._draws)
        pending = draws.pop() if self.schedule.swap_pending else None
        for draw in draws[:-1]:
            self.refitter.teach(draw)
        if draws:
            self.refitter.start(draws[-1])
            self.refitter.swap(REPLAY_PATIENCE_S)
        if pending:
            self.refitter.start(pending)

    def _draw_names(self) -> list[str]:
        """Oldest first. The names go round, so a new draw replaces the one that is forgotten."""
        numbers = range(self._started)[-_REMEMBERED_DRAWS:]
        return [f"{self._name}/draw{number % _REMEMBERED_DRAWS}" for number in numbers]


def _array(store: Store, name: str) -> np.ndarray:
    array = store.load_array(name)
    assert array is not None, f"the checkpoint lacks {name}"
    return array
