"""An engine that goes on from a checkpoint as if it had never stopped.

An ordinary restore refits from the window as it stands, and so scores a little differently from an unbroken
run. That will not do where every batch starts from a checkpoint. So this one also saves the whole window,
the schedule and the draws that the models came from, and a restore makes the same fits again.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import fields, replace
from typing import Any

import numpy as np

from streamdet._api.detector import OnlineDetector
from streamdet._api.format import Batch
from streamdet._engine.checkpoint import Checkpoint, Ledger
from streamdet._engine.engine import Engine
from streamdet._engine.evidence.judge import Judge
from streamdet._engine.lane import _REPLAY_PATIENCE_S, Lane
from streamdet._engine.models.examples import Examples
from streamdet._engine.models.refit import Refitter, Submit
from streamdet._engine.models.window import Draw, _Sample, _Slice
from streamdet._engine.settings import DetectorChoice, Settings

# An online detector is taught again from this many refits. What it learned before them is forgotten.
_REMEMBERED_DRAWS = 32
_DRAW_PARTS = [part.name for part in fields(Draw)]
_TOKEN_REFERENCE_ROWS = 32


class _RetracingRefitter(Refitter):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.draws: deque[Draw] = deque(maxlen=_REMEMBERED_DRAWS)
        self.started = 0

    def start(self, draw: Draw) -> None:
        self.draws.append(draw)
        self.started += 1
        if len(self.draws) > 2:  # only the scoring models and the next ones need a reference
            old = self.draws[-3]
            self.draws[-3] = replace(old, reference=old.reference[:_TOKEN_REFERENCE_ROWS])
        super().start(draw)

    def retrace(self, *, swap_pending: bool) -> None:
        draws = list(self.draws)
        pending = draws.pop() if swap_pending else None
        for draw in draws[:-1]:
            self._teach(draw)
        if draws:
            super().start(draws[-1])
            self.swap(_REPLAY_PATIENCE_S)
        if pending:
            super().start(pending)

    def _teach(self, draw: Draw) -> None:
        for name, choice in self._choices.items():
            if issubclass(choice.cls, OnlineDetector):
                with suppress(Exception):  # it was reported the first time
                    self._task(name, draw)()


class _SeamlessLane(Lane):
    def __init__(
        self,
        first: Batch,
        settings: Settings,
        detectors: Sequence[DetectorChoice],
        submit: Submit,
        judge: Judge,
    ) -> None:
        super().__init__(first, settings, detectors, submit, judge)
        features = self._feature_set.features
        self._refitter = self.fits = _RetracingRefitter(first.kind, features, detectors, settings, submit)
        self._terms = repr(([feature.name for feature in features], settings.window, settings.refit_every))
        self._seam = f"{first.kind}/seam"
        self._first_schedule = dict(vars(self.schedule))
        self._is_retracing = False

    def save(self, ledger: Ledger, out: Checkpoint) -> None:
        if self.seen == self._saved_at:
            return
        super().save(ledger, out)
        slices = {}
        for side, sample in self._samples().items():
            slices[side] = [(one.number, one.held, one.offered, one.cutoff) for one in sample._slices]
            rows = sample._joined([part for one in sample._slices for part in one.parts])
            ledger.save_array(out, f"{self._seam}/{side}", rows)
        for name, draw in zip(self._draw_names(), self.fits.draws, strict=True):
            for part in _DRAW_PARTS:
                ledger.save_array(out, f"{name}/{part}", getattr(draw, part))
        # Only what has moved, so that a new release's constants take effect.
        schedule = dict(sorted(vars(self.schedule).items() - self._first_schedule.items()))
        seam = {"terms": self._terms, "schedule": schedule, "slices": slices, "started": self.fits.started}
        ledger.save_json(out, self._seam, seam)

    def resume(self, ledger: Ledger, patience_s: float | None) -> None:
        """With other features, or another window or schedule, this is an ordinary restore."""
        seam = ledger.load_json(self._seam)
        self._is_retracing = seam is not None and seam["terms"] == self._terms
        super().resume(ledger, patience_s)
        if not self._is_retracing:
            return
        self._is_retracing = False
        for side, sample in self._samples().items():
            rows = _saved(ledger, f"{self._seam}/{side}")
            sample._slices.clear()
            for number, held, offered, cutoff in seam["slices"][side]:
                sample._slices.append(_Slice(number, [rows[:held]], held, offered, cutoff))
                rows = rows[held:]
        vars(self.schedule).update(self._first_schedule | seam["schedule"])
        self.fits.started = seam["started"]
        for name in self._draw_names():
            self.fits.draws.append(Draw(*(_saved(ledger, f"{name}/{part}") for part in _DRAW_PARTS)))
        self.fits.retrace(swap_pending=self.schedule.swap_pending)

    def _refit_or_swap(self, now: float, patience_s: float | None) -> None:
        if not self._is_retracing:
            super()._refit_or_swap(now, patience_s)

    def _samples(self) -> dict[str, _Sample]:
        return {"fit": self._window._fit, "reference": self._window._reference}

    def _draw_names(self) -> list[str]:
        """Oldest first. The names go round, so a new draw replaces the one that is forgotten."""
        numbers = range(self.fits.started)[-_REMEMBERED_DRAWS:]
        return [f"{self._seam}/draw{number % _REMEMBERED_DRAWS}" for number in numbers]


class SeamlessEngine(Engine):
    history: Mapping[str, Examples] = {}
    """What `learned_history` gave on another engine, to stand in for `train`. Set it before any batch."""

    def learned_history(self) -> dict[str, Examples]:
        return {kind: lane._refitter.examples for kind, lane in self._lanes.items()}

    def _new_lane(self, first: Batch, judge: Judge) -> Lane:
        lane = _SeamlessLane(first, self._settings, self._detectors, self._submit, judge)
        if first.kind in self.history:
            lane.fits.examples = deepcopy(self.history[first.kind])
        return lane


def _saved(ledger: Ledger, name: str) -> np.ndarray:
    array = ledger.load_array(name)
    assert array is not None, f"the checkpoint lacks {name}"
    return array
