"""From the findings of every kind of record to alerts, by one clock."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from streamdet._api.alert import Alert
from streamdet._api.detector import Detector
from streamdet._api.format import Batch
from streamdet._engine.alerts.budget import Budget
from streamdet._engine.alerts.incidents import Incidents, nothing_is_muted
from streamdet._engine.alerts.updates import IncidentChanges, IncidentUpdate
from streamdet._engine.cases.case import DAY_S
from streamdet._engine.cases.cases import Cases, hit_of
from streamdet._engine.cases.profiles import Profiles
from streamdet._engine.cases.telling import alert_of_hit
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.clock import Clock, Timeline
from streamdet._engine.clock.senders import Senders
from streamdet._engine.evidence.episodes import Least, evidence_of
from streamdet._engine.evidence.findings import Finding
from streamdet._engine.evidence.keeper import EvidenceKeeper, EvidenceUpdate
from streamdet._engine.evidence.leaders import Leaders
from streamdet._engine.evidence.severity import BAR
from streamdet._engine.features.hits import Hit, Hits
from streamdet._engine.models.ensemble import MAX_SURPRISE
from streamdet._engine.models.refit import Submit
from streamdet._engine.models.verdicts import Verdict
from streamdet._engine.settings import Choice, Settings


@dataclass
class _Arrivals:
    """The lines at which hosts of one population are first seen on one day."""

    population: str
    day: int
    lines: list[int]
    counted: int = 0


class Alerter:
    def __init__(self, settings: Settings, detectors: Sequence[Choice[Detector]], submit: Submit) -> None:
        self.budget = Budget(settings.budget_per_day) if settings.threshold is None else None
        self.incidents = Incidents(self.budget, group=settings.group)
        self.leaders = Leaders(settings.leaders)
        least_tail = max(1 - (settings.threshold or 0), 10**-MAX_SURPRISE)
        self._least = Least(self.budget.floor if self.budget else 0.0, abs(math.log10(least_tail)))
        self._group, self._threshold = settings.group, settings.threshold
        self._clock, self.senders = Clock(), Senders()
        profiles = Profiles(settings, detectors, submit)
        on_weighed = partial(_offer_case, self.leaders) if settings.leaders else None
        self.cases = Cases(max(BAR, self._least.surprise), profiles, on_weighed)
        self._keepers: dict[str, EvidenceKeeper] = {}
        self._saved_clock: dict[str, Any] | None = None

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self.cases.set_verdicts(verdicts)
        self.incidents.judged_ok = {one.incident for one in verdicts if not one.bad}

    def evidence_of(self, kind: str) -> EvidenceKeeper:
        if kind not in self._keepers:
            self._keepers[kind] = EvidenceKeeper(self._least, self.leaders, group=self._group)
        return self._keepers[kind]

    def save(self, store: Store, out: Checkpoint) -> None:
        self._save_incidents(store, out, clock := deepcopy(self._clock.state()))
        out.notes.append(partial(setattr, self, "_saved_clock", clock))
        store.save(out, "clocks", self.senders)
        self.cases.save(store, out)

    def save_ahead(self, store: Store, out: Checkpoint) -> None:
        """Only the incidents and the budget. Findings that are made again after a crash are then no news."""
        assert self._saved_clock is not None
        self._save_incidents(store, out, self._saved_clock)

    def _save_incidents(self, store: Store, out: Checkpoint, clock: dict[str, Any]) -> None:
        budget = self.budget and self.budget.state()
        store.save_json(out, "alarm", {"clock": clock, "incidents": self.incidents.state(), "budget": budget})

    def load(self, store: Store, switched_off: frozenset[str]) -> None:
        if state := store.load_json("alarm"):
            self._clock.restore(state.get("clock", {"now": state["incidents"]["now"]}))
            self.incidents.restore(state["incidents"])
            if self.budget and state["budget"]:
                self.budget.restore(state["budget"])
        store.load("clocks", self.senders)
        self.cases.load(store, switched_off)

    def decide(
        self,
        evidence: Sequence[EvidenceUpdate],
        hits: Sequence[Hits],
        timeline: Timeline,
        *,
        quiet: bool = False,
        batches: Sequence[Batch] = (),
    ) -> IncidentChanges:
        """For one piece of input. Its findings and hits are taken in the order of their lines.

        `batches` serve only to name the senders whose clocks are off.
        """
        readings, changes = self._clock.read(timeline.times), IncidentChanges()
        self.senders.note(batches, timeline, readings, self._clock)
        clock, taken = readings.shared, 0
        news: list[Finding | Hit] = [finding for gathered in evidence for finding in gathered.findings]
        arrivals: list[_Arrivals] = []
        if self._group:  # otherwise each record stands alone
            news += [hit for one in hits for hit in one.hits if not self._is_muted(hit)]
            arrivals += _arrivals(hits, timeline, clock)
        for line, of_line in groupby(sorted(news, key=attrgetter("line")), attrgetter("line")):
            self._count_arrivals(arrivals, line)
            at = bisect_left(timeline.lines, line)  # numpy would give up the GIL, and wait for it
            changes.updates += self._what_is_due(clock, timeline, slice(taken, at + 1), quiet=quiet)
            self.incidents.now, taken = float(clock[at]), at + 1
            changes.updates += filter(None, self._consider(list(of_line), quiet=quiet))
        self._count_arrivals(arrivals, math.inf)
        if len(clock):
            changes.updates += self._what_is_due(clock, timeline, slice(taken, None), quiet=quiet)
            self.incidents.now = float(clock[-1])
            self.cases.rates.forget(int(clock[-1] // DAY_S))
        grown = {}
        for gathered in evidence:
            for episode, records in gathered.counts.items():
                if one := self.incidents.grow(episode, records, gathered.kind, gathered.figures[episode]):
                    changes.incident_of[episode], grown[one.opening.id] = one.opening.id, one
        changes.grown = {name: incident.as_it_stands() for name, incident in grown.items()}
        return changes

    def _what_is_due(
        self, clock: np.ndarray, timeline: Timeline, rows: slice, *, quiet: bool
    ) -> Iterator[IncidentUpdate]:
        """Each at the first record that finds it due, wherever the input was cut."""
        while (
            not quiet
            and self.incidents.due_at < math.inf
            and (is_due := clock[rows] >= self.incidents.due_at).any()
        ):
            at = rows.start + is_due.argmax()
            self.incidents.now, time = float(clock[at]), float(timeline.times[at])
            yield from self.incidents.tell_what_is_due(None if math.isnan(time) else time)

    def _consider(self, news: list[Finding | Hit], *, quiet: bool) -> Iterator[IncidentUpdate | None]:
        """All that one record brings."""
        now, by_host = self.incidents.now, defaultdict[str, list[Hit]](list)
        alone = []
        for one in news:
            if isinstance(one, Hit):
                by_host[one.actor].append(one)
            elif one.alerts_alone or not (self.budget and self._group):
                alone.append(one)
            elif (
                one.alert.entity and not one.is_trifle and not self.incidents.is_muted(one.alert, one.fields)
            ):
                by_host[one.actor].append(hit_of(one))
        # Signs first, as they know better what the record means: a flood is an upload too.
        for hits in by_host.values():
            if finding := self.cases.add(hits, now, self._is_muted):
                yield (update := self.incidents.consider(finding, quiet=quiet))
                if update is None or update.held:
                    self.cases.keep_fresh(finding, now)
        for one in alone:
            yield (update := self.incidents.consider(self.cases.with_signs(one, now), quiet=quiet))
            if one.alert.entity and self._group and not (update and update.muted):
                self.cases.note(hit_of(one), now, was_told=bool(update and not update.held))

    def _count_arrivals(self, arrivals: list[_Arrivals], up_to_line: float) -> None:
        for one in arrivals:
            if (due := bisect_right(one.lines, up_to_line)) > one.counted:
                self.cases.rates.arrive(one.population, one.day, due - one.counted)
                one.counted = due

    def _is_muted(self, hit: Hit) -> bool:
        test = self.incidents.is_muted
        return test is not nothing_is_muted and test(alert_of_hit(hit), hit.fields)

    def status(self) -> dict[str, float | None]:
        budget, now = self.budget, self.incidents.now
        bar = budget.bar(now) if budget else math.inf
        return {
            "threshold": self._threshold,
            "evidence_needed": round(bar, 2) if bar < math.inf else None,
            "budget_per_day": budget.per_day if budget else None,
            "budget_used": budget.used(now) if budget else None,
            "held_for_digest": self.incidents.digest.waiting,
        }


def _arrivals(hits: Sequence[Hits], timeline: Timeline, clock: np.ndarray) -> Iterator[_Arrivals]:
    for population, lines in (pair for one in hits for pair in one.arrivals.items()):
        days = (clock[np.searchsorted(timeline.lines, lines)] // DAY_S).astype(np.int64)
        for day in np.unique(days).tolist():
            yield _Arrivals(population, day, lines[days == day].tolist())


def _offer_case(leaders: Leaders, host: str, weight: float, tell: Callable[[], Alert]) -> None:
    leaders.offer(host, float(evidence_of(weight)), tell)
