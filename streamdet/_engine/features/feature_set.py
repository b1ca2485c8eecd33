"""The features of one kind of record: a table's columns, if it is one, and then one for each behaviour."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet._api.behaviour import Behaviour
from streamdet._api.detector import Feature
from streamdet._api.format import FIELD_TYPES, Batch
from streamdet._api.kind import Kind, columns_by_field
from streamdet._api.offence import Offence
from streamdet._api.records import Tracker
from streamdet._api.sign import Sign
from streamdet._engine.clock import Clock, times_of
from streamdet._engine.features.offences import Offences
from streamdet._engine.features.records import COMMON_FIELDS, BatchRecords
from streamdet._engine.features.rows import Rows
from streamdet._engine.features.sides import Sides
from streamdet._engine.features.signs import SignReader
from streamdet._engine.features.table import TableColumns
from streamdet._engine.features.trackers import Load, Trackers, counters
from streamdet._engine.settings import Plugins, Settings
from streamdet.counting._counters import Count
from streamdet.counting._table import Saved

_MAX_VALUE = 1e18
_ANY_TABLE = "table"

_log = logging.getLogger("streamdet")


@dataclass(frozen=True)
class Theme:
    """A sort of behaviour. An entity's evidence is kept by theme, so that one sort cannot mask another."""

    name: str
    concern: float = 1.0
    by_subject: bool = False


class _Nothing(Behaviour):
    """Stands in for a kind without behaviours, whose records are then all alike."""

    name, reported_as, concern = "none", "other", 0.0

    def measure(self, records: Any) -> np.ndarray:
        return np.zeros(len(records))


class FeatureSet:
    def __init__(
        self, first: Batch, settings: Settings, plugins: Plugins, shared: Trackers | None = None
    ) -> None:
        self._name = first.kind
        self.troubles: dict[str, str] = {}
        kind = _kind_of(first, plugins)
        self.kind = kind or Kind()
        self.table = None if kind else TableColumns(first)
        names = {kind.name} if kind else {_ANY_TABLE, first.kind} - {one.cls.name for one in plugins.kinds}
        chosen = [one for one in plugins.behaviours if not names.isdisjoint(one.cls.kinds)]
        chosen = [one for one in chosen if settings.offences or not issubclass(one.cls, Offence)]
        made = [one for choice in chosen if (one := self._made(choice.cls, choice.options))]
        self.behaviours = [one for one in made if not isinstance(one, Sign | Offence)]
        self.offences = [one for one in made if isinstance(one, Offence)]
        self.signs = [one for one in made if isinstance(one, Sign)]
        self.has_window = bool(self.table or self.behaviours)
        """Whether there is anything for detectors to score."""
        if kind and not self.behaviours:
            self.behaviours = [_Nothing()]
        own = self.table.features if self.table else ()
        self.first_behaviour = len(own)
        """The column of the first behaviour."""
        self.features = (*own, *map(_feature, self.behaviours))
        self.names = [feature.name for feature in self.features]
        self.themes = (Theme("odd"),) * len(own) + tuple(map(_theme, self.behaviours))
        self.scopes = {one.name: tuple(one.scope) for one in self.behaviours}
        self._declared = COMMON_FIELDS.union(
            columns_by_field(self.kind.fields), *(columns_by_field(one.fields) for one in made)
        )
        self._clock, self._sides = Clock(), Sides(settings.home_nets)
        self._trackers, self._shared = Trackers(), shared or Trackers()
        self._sign_reader = SignReader()
        self._seen = 0
        self.number_themes(self.names)

    def number_themes(self, order: Sequence[str]) -> None:
        """Evidence is saved under a theme's number: its first place in `order`, which only ever grows."""
        self.order = list(dict.fromkeys([*order, *self.names]))
        places, numbers = {name: at for at, name in enumerate(self.order)}, dict[Theme, int]()
        for name, theme in sorted(zip(self.names, self.themes, strict=True), key=lambda one: places[one[0]]):
            numbers.setdefault(theme, places[name])
        self.theme_numbers = np.array([numbers[theme] for theme in self.themes], np.int64)

    def saved(self) -> Iterator[tuple[str, Saved]]:
        """All that it remembers, by name."""
        yield from (("clock", self._clock), ("sides", self._sides))
        yield from [("table", self.table)] if self.table else counters("kind", self.kind)
        yield from [("signs", self._sign_reader)] if self.signs else ()
        for behaviour in (*self.behaviours, *self.signs, *self.offences):
            yield from counters(f"behaviours/{behaviour.name}", behaviour)
        yield from self._trackers.saved()

    def tables(self) -> Iterator[tuple[str, Saved]]:
        """All that its records can fill: what it saves, and the trackers that all kinds share."""
        yield from self.saved()
        yield from self._shared.saved()

    def restore(self, load: Load) -> None:
        """`load` is kept for trackers, which are made when a behaviour first asks for them."""
        self._trackers.load = load
        for name, part in self.saved():
            load(name, part)

    def extract(self, batch: Batch, position: np.ndarray | None = None, early: int = 0) -> Rows:
        """Describes each record by itself and those before it. The first `early` come before any fit."""
        size = len(batch)
        position, self._seen = (
            self._seen + np.arange(size) if position is None else position,
            self._seen + size,
        )
        clock, burst_clock = self._clock.advance_with_leaps(times_of(batch))
        records = BatchRecords(batch, clock, position, self.kind, self._sides, self._tracker, self._declared)
        records.burst_clock = burst_clock
        records.is_early[: max(early, 0)] = True
        try:
            records.correct(self.kind.corrections(records))
        except Exception as error:
            self.complain(self.kind, "failed", error)
        entities, by_feature = records.entities, np.empty((len(self.features), size), np.float32)
        if self.table:
            columns, activity = self.table.measure(batch, entities, clock)
            by_feature[: len(columns)] = np.reshape(columns, (-1, size))
            records.activity = Count(activity, 600.0)
        activity = self._of_kind(lambda: records.activity.value, np.ones(size))
        for tracker in self.kind.trackers:
            try:
                records.tracked(tracker)
            except Exception as error:
                self.complain(self.kind, "failed", error)
        measured = [self._measure(behaviour, records) for behaviour in self.behaviours]
        for column, behaviour, count in zip(
            by_feature[self.first_behaviour :], self.behaviours, measured, strict=True
        ):
            _scale(behaviour, count.value, column)
        subjects = self._of_kind(lambda: self.kind.subjects(records), entities)
        concern = self._of_kind(lambda: self.kind.concern(records), np.ones(size))
        for key, where, busy in records.refiled:
            subjects = np.where(where & (subjects == entities), key, subjects)
            entities = np.where(where, key, entities)
            activity = activity if busy is None else np.where(where, busy, activity)
        matrix = np.ascontiguousarray(by_feature.T)
        passed_on = self._of_kind(lambda: self.kind.passed_on(records), np.zeros(size, bool))
        shown = [(sign, self._measure(sign, records)) for sign in self.signs]
        if passed_on.any():
            shown, concern = [(sign, count.where(~passed_on)) for sign, count in shown], concern * ~passed_on
        hits = self._sign_reader.read(batch, records, shown, self.words, self.complain) if shown else None
        offences = list(self._offences(batch, records))
        per_row = matrix, clock, entities, subjects, activity, concern, passed_on
        return Rows(*per_row, records.parties, measured, records.notes, hits, offences)

    def words(
        self, batch: Batch, place: int, notes: Mapping[str, Any], values: Mapping[str, float] | None = None
    ) -> dict[str, Any]:
        """All that a sentence about a record may name."""
        words: dict[str, Any] = dict(values or {})
        for frame in (batch.table, batch.fields):
            cells = frame.row(place, named=True) if frame is not None and frame.width else {}
            words |= {
                name: cell for name, cell in cells.items() if cell not in (None, "") and name != "label"
            }
        noted = {name: column[place] for name, column in notes.items()}
        words |= {name: cell for name, cell in noted.items() if cell is not None or name not in FIELD_TYPES}
        words["who"] = words.get("entity") or words.get("src") or "An unknown host"
        try:
            return words | dict(self.kind.words(words))
        except Exception as error:
            self.complain(self.kind, "could not give its words", error)
            return words

    def complain(
        self, plugin: type[Behaviour | Kind] | Behaviour | Kind, what: str, error: Exception
    ) -> None:
        """A plugin's slip costs only its own part, and is told once."""
        sort = "kind" if plugin is self.kind else "behaviour"
        if (trouble := f"{sort} {plugin.name} {what}") not in self.troubles:
            self.troubles[trouble] = f"{trouble} ({type(error).__name__}: {error})"
            _log.warning("%s records: %s", self._name, self.troubles[trouble])

    def _offences(self, batch: Batch, records: BatchRecords) -> Iterator[Offences]:
        for offence in self.offences:
            try:
                yield Offences.of(offence, self._measure(offence, records), batch, records, self.words)
            except Exception as error:
                self.complain(offence, "could not tell who offended", error)

    def _made(self, cls: type[Behaviour], options: Any) -> Behaviour | None:
        try:
            return cls(options)
        except Exception as error:
            self.complain(cls, "could not be set up", error)
            return None

    def _tracker(self, cls: type[Tracker[Any]]) -> Tracker[Any]:
        return (self._shared if cls.across_kinds else self._trackers).of(cls)

    def _of_kind(self, ask: Callable[[], Any], default: np.ndarray) -> np.ndarray:
        try:
            return np.array(np.broadcast_to(ask(), default.shape), default.dtype)
        except Exception as error:
            self.complain(self.kind, "failed", error)
            return default

    def _measure(self, behaviour: Behaviour, records: BatchRecords) -> Count:
        try:
            result = behaviour.measure(records)
            count = result if isinstance(result, Count) else Count(np.asarray(result), 0.0)
            if count.value.dtype.kind not in "biuf":
                count = Count(count.value.astype(np.float64), 0.0)
            if count.value.shape != (len(records),):
                raise ValueError(f"it returned shape {count.value.shape} for {len(records)} records")
        except Exception as error:
            self.complain(behaviour, "failed, and counts nothing where it does", error)
            return Count(np.zeros(len(records)), 0.0)
        minimum = behaviour.options.minimum
        return count.where(count.value >= minimum) if minimum else count


def unscaled(behaviour: Behaviour, feature: float) -> float:
    """A feature's value in the log's own units."""
    if behaviour.tolerated:
        return behaviour.tolerated * float(np.exp(feature))
    return behaviour.step * float(np.expm1(feature))


def _scale(behaviour: Behaviour, values: np.ndarray, out: np.ndarray) -> None:
    with np.errstate(over="ignore"):
        np.multiply(values, 1 / (behaviour.tolerated or behaviour.step), out=out, casting="unsafe")
    if not behaviour.tolerated:
        out += 1
    # Unlike `clip`, `fmax` also takes care of NaN.
    np.log(np.minimum(np.fmax(out, 1, out=out), _MAX_VALUE, out=out), out=out)


def _kind_of(batch: Batch, plugins: Plugins) -> Kind | None:
    if batch.table is not None:
        return None
    named = (one for one in plugins.kinds if one.cls.name == batch.kind)
    columns = set(batch.fields.columns)
    adopting = (one for one in plugins.kinds if one.cls.adopts and columns.issuperset(one.cls.adopts))
    choice = next(named, None) or next(adopting, None)
    return choice.cls(choice.options) if choice else None


def _feature(one: Behaviour) -> Feature:
    resolution = 0.0 if one.context else one.resolution
    return Feature(one.name, not one.context, resolution, one.context, one.apart)


def _theme(one: Behaviour) -> Theme:
    return Theme(one.theme or one.reported_as or one.name, one.concern, one.by_subject)
