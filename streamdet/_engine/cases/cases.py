"""Every host's case."""

import hashlib
import json
import math
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from streamdet._api.alert import Alert
from streamdet._engine.cases.case import DAY_S, Case, Channel, Entry, channels_of, may_count, total_of
from streamdet._engine.cases.excuses import Excuses
from streamdet._engine.cases.profiles import MAX_CHANGE, Profiles, profile_of
from streamdet._engine.cases.rates import Rates, key_of, recent
from streamdet._engine.cases.suspects import SuspectPeers
from streamdet._engine.cases.telling import MAX_FINDINGS, alert_of, findings_of, severity_of, stages_of
from streamdet._engine.checkpoint.store import Checkpoint, Store
from streamdet._engine.evidence.findings import CASE, Finding, likeness_of, shown_rank
from streamdet._engine.evidence.severity import BAR, GOT_IN, is_urgent, level, of_rhythm
from streamdet._engine.features.hits import Hit
from streamdet._engine.models.verdicts import Verdict
from streamdet._text.clipping import clipped

_MAX_ENTRIES = 20_000
_EVICTION_CHOICES = 16
# What the detectors find in single records: it is rare, but harmless things are too.
_ALONE_PRIOR, _SUPPORTING_PRIOR = 0.003, 0.3
_A_FEW_PEERS = 4  # a sign that a host shows with more is ever less of a surprise with the next


class Cases:
    def __init__(
        self,
        bar: float,
        profiles: Profiles,
        on_weighed: Callable[[str, float, Callable[[], Alert]], None] | None,
    ) -> None:
        """`on_weighed` is told each case's new weight, whether or not it reaches the bar."""
        self.rates, self.profiles = Rates(), profiles
        self._bar, self._on_weighed = bar, on_weighed
        self._cases: OrderedDict[str, Case] = OrderedDict()
        self._entries = 0
        self._changed: set[str] = set()
        self._excuses, self._suspects = Excuses(), SuspectPeers()

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self._excuses = Excuses(verdicts)
        self.profiles.set_judged(
            [(case["features"], one.bad) for one in verdicts for case in one.examples if case["kind"] == CASE]
        )

    def note(self, hit: Hit, now: float, *, was_told: bool = False) -> Entry:
        self.profiles.advance(reversed(self._cases.values()), now)
        case, today = self._case(hit.actor), int(now // DAY_S)
        days = recent(case.days.get(key := key_of(hit), []), today)
        if key and today not in days:
            case.days[key] = days = [*days, today]
            self.rates.show(hit, days)
        self._entries -= len(case.entries)
        rate = self.rates.of(hit, days, today) * max(hit.peers / _A_FEW_PEERS, 1)
        weight = max(hit.excess - math.log10(rate), 0.0)
        if self._suspects.covers(hit, now):
            weight = max(weight, BAR + MAX_CHANGE)
        entry = case.add(hit, weight, now, was_told=was_told)
        self._entries += len(case.entries)
        self._evict(now)
        return entry

    def add(self, hits: Sequence[Hit], now: float, is_muted: Callable[[Hit], bool]) -> Finding | None:
        """One record's hits for one host. A finding, if they are part of what takes its case past the bar."""
        added, hit = [self.note(hit, now) for hit in hits], hits[0]
        if (case := self._cases.get(hit.actor)) is None:
            return None
        if not self._on_weighed and not may_count(added, case.entries.values(), now):
            return None
        entries = self._unexcused(case)
        weight, channels = total_of(channels_of(entries, now))
        if weight >= self._bar - MAX_CHANGE:
            heard = [one for one in entries if not is_muted(one.hit)]  # a mute may be newer than they are
            if len(heard) < len(entries):
                entries, (weight, channels) = heard, total_of(channels_of(heard, now))
        untold, counted = weight, channels
        if any(one.was_told for one in entries):
            untold, counted = total_of(channels_of((one for one in entries if not one.was_told), now))
        if not any(entry is one for entry in added for channel in counted for one in channel.entries):
            return None
        ranks = {"signs": shown_rank(weight)}
        if untold >= self._bar - MAX_CHANGE:
            opinion = self.profiles.opinion(counted[0])
            untold, weight, ranks = untold + opinion.change, weight + opinion.change, ranks | opinion.ranks
        if self._on_weighed:
            self._on_weighed(hit.actor, weight, lambda: alert_of(hit, weight, channels, 1, ranks))
        if untold < self._bar:
            return None
        if now - case.found_at > DAY_S:
            case.episode, case.stages = now, []
            case.hits = sum(len(channel.entries) for channel in counted) - 1
        case.found_at, case.hits = max(case.found_at, now), case.hits + 1
        stages = stages_of(channels)
        news = [one for one in channels if case.stages and one.stage in set(stages) - set(case.stages)]
        case.stages = sorted({*case.stages, *stages})
        struck = [
            one
            for one in channels
            if _is_victim(one) and any(own is new for own in one.entries for new in added)
        ]
        news = news or struck
        # Whoever has heard of this case wants the news first.
        in_order = [*news[:1], *(one for one in channels if not news or one is not news[0])]
        finding = _finding(alert_of(hit, weight, in_order, case.hits, ranks), hit, case, channels)
        if is_urgent(finding.alert.severity):
            self._suspects.mark(channels[0].entries[0].hit, now)
        return replace(finding, victim=struck[0].entries[0].hit.peer if struck else "")

    def keep_fresh(self, finding: Finding, now: float) -> None:
        """It has not been told, for the budget or as history. So it must not become a habit."""
        for entry in self._cases[finding.actor].entries.values():
            if (entry.hit.sign, entry.hit.peer) in finding.example["signs"]:
                entry.first_at = now

    def with_signs(self, finding: Finding, now: float) -> Finding:
        """A detector's finding, with the other strong signs of its host, and as severe as they make it."""
        own, case = hit_of(finding), self._cases.get(finding.actor)
        entries = self._unexcused(case) if case else []
        signs_weight, channels = total_of(channels_of(entries, now))
        others = [
            entry
            for channel in channels
            if channel.weight >= BAR / 2
            for entry in channel.entries
            if entry.hit.behaviour != own.behaviour
        ]
        findings = findings_of([Entry(own, 0, now, now), *others][:MAX_FINDINGS])
        grade = finding.alert.severity
        # Signs that have become a habit add nothing, and what is critical the case tells for itself.
        if grade == "medium" and finding.stages and signs_weight >= BAR / 2:
            entry = Entry(own, -math.log10(own.prior), now, now)
            weight, channels = total_of(channels_of([entry, *entries], now))
            if weight >= BAR:
                grade = min(severity_of(channels, weight), "high", key=level)
        if finding.cumulative and finding.alert.side == "inside":
            grade = max(grade, of_rhythm(finding.alert.evidence, signs_weight), key=level)
        return replace(finding, alert=replace(finding.alert, findings=findings, grade=grade))

    def save(self, store: Store, out: Checkpoint) -> None:
        """Each case is a blob of its own, so that a checkpoint costs only what has changed."""
        store.save_json(out, "cases/rates", self.rates.state())
        store.save_json(out, "cases/suspects", self._suspects.state())
        store.save_json(out, "cases/profiles", self.profiles.state())
        for host in sorted(changed := set(self._changed)):
            name = f"cases/host/{hashlib.blake2b(json.dumps(host).encode(), digest_size=8).hexdigest()}"
            if host in self._cases:
                out.put[name] = json.dumps([host, self._cases[host].state()]).encode()
            else:
                out.delete.append(name)
        out.notes.append(lambda: self._changed.difference_update(changed))

    def load(self, store: Store, switched_off: frozenset[str]) -> None:
        """Without what the behaviours that are now switched off had shown."""
        if rates := store.load_json("cases/rates"):
            self.rates.restore(rates)
        self._suspects.restore(store.load_json("cases/suspects") or [])
        if profiles := store.load_json("cases/profiles"):
            self.profiles.restore(profiles)
        cases = [(host, Case.from_state(state)) for host, state in store.load_each("cases/host/")]
        for host, case in cases:
            kept = {key: one for key, one in case.entries.items() if one.hit.sign not in switched_off}
            if len(kept) < len(case.entries):
                case.entries = kept
                self._changed.add(host)
        cases = [(host, case) for host, case in cases if case.entries]
        self._cases = OrderedDict(
            sorted(cases, key=lambda one: max(e.last_at for e in one[1].entries.values()))
        )
        self._entries = sum(len(case.entries) for case in self._cases.values())

    def _case(self, host: str) -> Case:
        case = self._cases[host] = self._cases.pop(host) if host in self._cases else Case()
        self._changed.add(host)
        return case

    def _unexcused(self, case: Case) -> list[Entry]:
        return [entry for entry in case.entries.values() if not self._excuses.cover(entry.hit)]

    def _evict(self, now: float) -> None:
        """The weakest of the stalest, so that a crowd of trifles does not push out a real case."""
        while self._entries > _MAX_ENTRIES:
            stalest = islice(self._cases.items(), _EVICTION_CHOICES)
            host, case = min(stalest, key=lambda one: sum(e.weight_at(now) for e in one[1].entries.values()))
            del self._cases[host]
            self._entries -= len(case.entries)
            self._changed.add(host)


def hit_of(finding: Finding) -> Hit:
    """What the detectors found, as a sign."""
    alert, peer = finding.alert, finding.peer
    return Hit(
        line=finding.line,
        time=alert.time,
        host=alert.entity or "",
        actor=finding.actor,
        side=alert.side,
        peer=peer,
        sign=alert.reasons[0].feature,
        behaviour=alert.behaviour,
        theme=_theme(finding),
        stage=next(iter(finding.stages), None),
        technique=finding.technique,
        check=alert.check,
        prior=_ALONE_PRIOR if finding.alerts_alone else _SUPPORTING_PRIOR,
        rate_key=json.dumps([alert.behaviour]),
        value=alert.reasons[0].value,
        summary=alert.summary,
        clause=alert.summary.removeprefix(f"{alert.entity} ") * alert.summary.startswith(f"{alert.entity} "),
        record=clipped(alert.record),
        fields=clipped(finding.fields),
    )


def _theme(finding: Finding) -> str:
    if finding.cumulative:
        return finding.alert.behaviour  # as the signs of a rhythm have it
    # Volume and rarity go together, so they count once.
    return finding.theme if finding.stages or finding.alerts_alone else "unusual"


def _finding(alert: Alert, latest: Hit, case: Case, channels: Sequence[Channel]) -> Finding:
    example: dict[str, Any] = {
        "kind": CASE,
        "host": latest.actor,
        "signs": [(hit.sign, hit.peer) for hit in _hits(channels)],
        "features": profile_of(channels[0]),
    }
    episode, lead = (CASE, latest.actor, case.episode), channels[0].entries[0].hit
    return Finding(
        alert,
        episode,
        episode,
        latest.line,
        False,
        alert.fields | {"time": latest.time},
        example,
        stages=stages_of(channels),
        actor=latest.actor,
        likeness=likeness_of(alert, lead.stage, lead.peer),
        peer=lead.address or lead.peer,
    )


def _is_victim(channel: Channel) -> bool:
    return channel.stage in GOT_IN - {"theft", "impact"} and channel.weight >= BAR


def _hits(channels: Sequence[Channel]) -> Iterator[Hit]:
    return (entry.hit for channel in channels for entry in channel.entries)
