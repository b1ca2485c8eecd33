"""One host's signs, and what they add up to.

A weight is -log10 of the share of hosts' days that show a sign, so the weights of independent signs add. That
two signs fall on the same one of a host's many peers is a further surprise. Signs with different peers may
be unrelated, and count for less: most where they would be different stages of one intrusion.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from streamdet._engine.features.hits import Hit

DAY_S = 86400.0

_HALF_LIFE_S = DAY_S / 2
_HABIT_MEMORY_S = 8 * DAY_S  # so that a weekly job is one
_MAX_ENTRIES = 40
_MAX_RATE_KEYS = 128
# A host has about a hundred peers a day, which would make this 2, but signs are far from independent.
_SAME_PEER = 1.0
_MAX_JOINING = 3
_NOTABLE = 2.0  # every host has several peers that weigh less
_NEW_STAGE, _SAME_STAGE = 0.5, 0.25


@dataclass
class Entry:
    """The latest hit of one sign with one peer."""

    hit: Hit
    weight: float
    first_at: float
    last_at: float
    was_told: bool = False
    """It came from an alert of its own, and so is no reason for another."""

    @property
    def gain(self) -> float:
        """The part of its weight that comes from being rarer at this site than its prior says."""
        return self.weight - min(max(self.hit.excess - math.log10(self.hit.prior), 0.0), self.weight)

    def freshness(self, now: float) -> float:
        return float(0.5 ** (max(now - self.last_at, 0) / _HALF_LIFE_S))

    def weight_at(self, now: float) -> float:
        return self.weight * self.freshness(now)

    def is_habit(self, now: float) -> bool:
        return bool(self.hit.rate_key) and now - self.first_at > DAY_S


@dataclass
class Channel:
    """What a host does with one peer."""

    entries: list[Entry]
    """The strongest of each theme, strongest first."""
    weight: float
    gain: float

    @property
    def stage(self) -> str | None:
        return self.entries[0].hit.stage

    @property
    def stages(self) -> set[str]:
        return {entry.hit.stage for entry in self.entries if entry.hit.stage}


@dataclass
class Case:
    entries: dict[tuple[str, str, str], Entry] = field(default_factory=dict)
    days: dict[str, list[int]] = field(default_factory=dict)
    """By rate key, the days on which the host showed it."""
    episode: float = 0.0
    """When the present run of findings began."""
    found_at: float = -math.inf
    hits: int = 0
    """In that run."""
    stages: list[str] = field(default_factory=list)
    """Those that its findings have shown."""

    def add(self, hit: Hit, weight: float, now: float, *, was_told: bool = False) -> Entry:
        for key in [key for key, one in self.entries.items() if now - one.last_at >= _HABIT_MEMORY_S]:
            del self.entries[key]
        earlier = self.entries.get(key := _key(hit))
        entry = self.entries[key] = Entry(hit, weight, earlier.first_at if earlier else now, now, was_told)
        if len(self.entries) > _MAX_ENTRIES:
            # Unfaded, or a habit that has been told would be forgotten for today's trifles.
            del self.entries[
                min(self.entries, key=lambda key: (self.entries[key].weight, self.entries[key].last_at))
            ]
        if len(self.days) > _MAX_RATE_KEYS:
            del self.days[next(iter(self.days))]
        return entry

    def was_reported(self, now: float) -> bool:
        return now - self.found_at < _HABIT_MEMORY_S

    def state(self) -> dict[str, Any]:
        entries = [(vars(e.hit), e.weight, e.first_at, e.last_at, e.was_told) for e in self.entries.values()]
        run = {"episode": self.episode, "found_at": self.found_at, "hits": self.hits, "stages": self.stages}
        return {"entries": entries, "days": self.days, **run}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Case:
        names = {one.name for one in fields(Hit)}
        entries = (
            Entry(Hit(**{name: hit[name] for name in names & hit.keys()}), *rest)
            for hit, *rest in state["entries"]
        )
        by_key = {_key(entry.hit): entry for entry in entries}
        return cls(by_key, state["days"], state["episode"], state["found_at"], state["hits"], state["stages"])


def channels_of(entries: Iterable[Entry], now: float) -> list[Channel]:
    """Strongest first. One that holds nothing but habits is left out."""
    by_peer = _by_peer(sorted(entries, key=lambda entry: -entry.weight_at(now)))
    channels = [_channel(own, now) for own in by_peer if not all(one.is_habit(now) for one in own)]
    return sorted(channels, key=lambda channel: -channel.weight)


def all_channels(entries: Iterable[Entry]) -> list[Channel]:
    """Habits too, and each as it was at its latest sign."""
    by_peer = _by_peer(sorted(entries, key=lambda entry: -entry.weight))
    return [_channel(own, max(one.last_at for one in own)) for own in by_peer]


def total_of(channels: list[Channel]) -> tuple[float, list[Channel]]:
    """The weight of a case, and the channels that count in it."""
    if not channels:
        return 0.0, []
    total, counted, stages, share = channels[0].weight, channels[:1], channels[0].stages, _SAME_STAGE
    for channel in channels[1:]:
        if channel.weight <= _NOTABLE:
            break
        if channel.stage not in (None, *stages):
            total += _NEW_STAGE * channel.weight
        else:
            total, share = total + share * (channel.weight - _NOTABLE), share / 2
        counted.append(channel)
        stages |= channel.stages
    return total, counted


def may_count(added: Iterable[Entry], entries: Collection[Entry], now: float) -> bool:
    """False only if the new entries' channels cannot be notable. It spares weighing a whole case."""
    peers = {entry.hit.peer for entry in added}
    for _ in range(2):  # from an address to its names, and on to their other addresses
        near = [one.hit for one in entries if one.hit.peer in peers or one.hit.address in peers]
        peers |= {name for hit in near for name in (hit.peer, hit.address) if name}
    weights = [entry.weight_at(now) for entry in entries if entry.hit.peer in peers]
    return sum(weights) + (sum(weights) - max(weights, default=0)) > _NOTABLE


def _by_peer(entries: list[Entry]) -> Iterable[list[Entry]]:
    names = {
        e.hit.address: e.hit.peer for e in reversed(entries) if e.hit.address and e.hit.peer != e.hit.address
    }
    by_peer: dict[str, list[Entry]] = {}
    for entry in entries:
        by_peer.setdefault(names.get(entry.hit.peer, entry.hit.peer), []).append(entry)
    return by_peer.values()


def _channel(entries: list[Entry], now: float) -> Channel:
    by_theme: dict[str, Entry] = {}
    for entry in entries:
        by_theme.setdefault(entry.hit.theme, entry)
    strongest = [entry for entry in by_theme.values() if entry.weight > 0][: 1 + _MAX_JOINING] or entries[:1]
    # What makes one sign rare here makes its companions rare too, so that counts once.
    gain = max(entry.gain * entry.freshness(now) for entry in strongest)
    weight = gain + sum((entry.weight - entry.gain) * entry.freshness(now) for entry in strongest)
    for entry in strongest[1:] if strongest[0].hit.peer else ():
        # A sign that the host shows with ten peers was bound to fall on this one too.
        coincidence = max(_SAME_PEER - math.log10(entry.hit.peers), 0.0)
        weight += min(coincidence, entry.weight - entry.gain) * entry.freshness(now)
    return Channel(strongest, weight, gain)


def _key(hit: Hit) -> tuple[str, str, str]:
    return hit.sign, hit.peer, hit.rate_key
