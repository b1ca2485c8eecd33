"""Fits run off the scoring path, and their models are swapped in together.

A fit that fails or runs late costs only freshness: that detector's previous model goes on scoring.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

import numpy as np

from streamdet._api.detector import Detector, Feature, OnlineDetector, SitOut, SupervisedDetector
from streamdet._engine.models.ensemble import DetectorFailed, Ensemble, FittedDetector
from streamdet._engine.models.examples import Examples
from streamdet._engine.models.window import Draw
from streamdet._engine.settings import Choice, Settings

Submit = Callable[[Callable[[], FittedDetector]], Future[FittedDetector]]

REPLAY_PATIENCE_S = 120.0
FIRST_FIT_PATIENCE_S = 10.0

_log = logging.getLogger("streamdet")


class Refitter:
    def __init__(
        self,
        kind: str,
        features: Sequence[Feature],
        choices: Sequence[Choice[Detector]],
        settings: Settings,
        submit: Submit,
    ) -> None:
        self.ensemble: Ensemble | None = None
        self.examples = Examples(len(features), settings.seed)
        self._kind, self._features, self._settings, self._submit = kind, features, settings, submit
        self._choices = {choice.cls.name: choice for choice in choices}
        self._jobs: dict[str, Future[FittedDetector]] = {}
        self._late: set[Future[FittedDetector]] = set()
        self._online: dict[str, OnlineDetector] = {}
        self._learned_up_to: dict[str, int] = {}
        self.trouble: dict[str, str] = {}
        self._was_idle = False
        self._reference = np.empty((0, len(features)), np.float32)

    @property
    def all_done(self) -> bool:
        return bool(self._jobs) and all(job.done() for job in self._jobs.values())

    @property
    def any_done(self) -> bool:
        return any(job.done() for job in self._jobs.values())

    @property
    def busy(self) -> list[str]:
        """The detectors whose fits have not been swapped in."""
        return list(self._jobs)

    def start(self, draw: Draw) -> None:
        self._reference = draw.reference
        tasks = {}
        # Constructors import their libraries, which is safe only while no fit is importing too.
        for name in self._choices:
            if name in self._jobs:
                self._report(name, "is still busy with an earlier fit")
                continue
            try:
                tasks[name] = self._task(name, draw)
            except Exception as error:
                self._report_failure(name, error)
        self._jobs |= {name: self._submit(task) for name, task in tasks.items()}

    def swap(self, patience_s: float) -> None:
        """Put in the models that are ready within `patience_s`."""
        # One that has hung is waited for once, and not again at every swap.
        wait(set(self._jobs.values()) - self._late, patience_s)
        self._late = {job for job in self._jobs.values() if not job.done()}
        previous = {member.name: member for member in self.ensemble.members} if self.ensemble else {}
        members = []
        for name in self._choices:
            member = self._collect(name, previous.get(name))
            try:
                if member and member.reference is not self._reference:
                    member = FittedDetector(name, member.model, self._reference, member.attacks)
                members += [member] if member else []
            except DetectorFailed as failure:
                self._report_failure(name, failure)
        self.ensemble = Ensemble(members, self._reference, self._features, self._settings.fusion)
        if not members and not self._was_idle:
            _log.warning("%s records: no detector is working, so they are not being scored", self._kind)
        self._was_idle = not members

    def teach(self, draw: Draw) -> None:
        """Has the online detectors learn an earlier draw again, here and now."""
        for name, choice in self._choices.items():
            if issubclass(choice.cls, OnlineDetector):
                with suppress(Exception):  # it was reported the first time
                    self._task(name, draw)()

    def forget(self) -> None:
        """The window has been rewritten, so online detectors begin again."""
        self._online, self._learned_up_to = {}, {}

    def bench(self, failure: DetectorFailed) -> None:
        """Go on without a detector until its next fit."""
        assert self.ensemble is not None
        self._report_failure(failure.name, failure)
        self.ensemble = self.ensemble.without(failure.name)

    def _task(self, name: str, draw: Draw) -> Callable[[], FittedDetector]:
        choice = self._choices[name]
        detector = self._online.get(name) or choice.cls(
            choice.options, features=self._features, seed=self._settings.seed
        )
        rows, is_attack = draw.fit.copy(), None
        if isinstance(detector, OnlineDetector):
            self._online[name] = detector
            rows = rows[draw.fit_indices > self._learned_up_to.get(name, -1)]
            self._learned_up_to[name] = max(int(draw.fit_indices[-1]), self._learned_up_to.get(name, -1))
        elif isinstance(detector, SupervisedDetector):
            rows, is_attack = self.examples.beside(rows)
        return partial(_fit, name, detector, rows, is_attack, draw.reference)

    def _collect(self, name: str, previous: FittedDetector | None) -> FittedDetector | None:
        if name not in self._jobs or not self._jobs[name].done():
            return previous
        # Not raised here: its traceback would tie this batch into a cycle that is seldom collected.
        job = self._jobs.pop(name)
        if (error := job.exception()) is None:
            return job.result()
        self._report_failure(name, error.with_traceback(None), keeps_model=previous is not None)
        return None if isinstance(error, SitOut) else previous

    def _report_failure(self, name: str, error: BaseException, *, keeps_model: bool = False) -> None:
        if isinstance(error, SitOut):
            self._report(name, f"sits out: {error}", logging.INFO)
            return
        cause = str(error) if isinstance(error, DetectorFailed) else f"{type(error).__name__}: {error}"
        self._report(
            name, f"failed and {'keeps its previous model' if keeps_model else 'sits out'} ({cause})"
        )

    def _report(self, name: str, trouble: str, level: int = logging.WARNING) -> None:
        if self.trouble.get(name) != trouble:
            self.trouble[name] = trouble
            _log.log(level, "%s records: detector %s %s", self._kind, name, trouble)


def _fit(
    name: str, detector: Detector, rows: np.ndarray, is_attack: np.ndarray | None, reference: np.ndarray
) -> FittedDetector:
    if isinstance(detector, OnlineDetector):
        if len(rows):
            detector.learn(rows)
        return FittedDetector(name, detector.snapshot(), reference)
    if isinstance(detector, SupervisedDetector) and is_attack is not None and is_attack.any():
        detector.fit_labelled(rows, is_attack)
        return FittedDetector(name, detector, reference, rows[is_attack])
    detector.fit(rows)
    return FittedDetector(name, detector, reference)
