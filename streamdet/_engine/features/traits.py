"""Feature sets that are written as a list of traits: a measure, its theme, and its words."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Reason
from streamdet._api.detector import Feature
from streamdet._api.format import Batch
from streamdet._engine.clock import Clock
from streamdet._engine.features.base import Rows, Story, Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._engine.features.counting import Tally
from streamdet._text.amounts import count, rounded
from streamdet.counting._keys import numbers, text_keys

VOLUME = Theme("volume", concern=0.4)
"""Being busy is what harmless hosts do on an unusual day."""

_MAX_QUOTED_CHARACTERS = 80
_MAX_VALUE = 1e18


@dataclass(frozen=True)
class Trait:
    """Something of which only too much is suspicious. Detectors see log(value / tolerated), or zero."""

    name: str
    behaviour: str
    theme: Theme
    text: str
    """A sentence, in which `{value}`, `{who}` and the record's common fields are filled in."""
    tolerated: float = 1.0
    """Values up to this are all alike. Ranks have no scale, so on a quiet server one typo would stand out."""
    resolution: float = 0.15
    say: Callable[[float], str] = count
    scope: tuple[str, ...] = ()
    """The common fields that, with the entity, it is counted by."""
    is_novelty: bool = False
    """Its sentence has no use for a usual value."""


@dataclass
class Events:
    """A batch's common fields, with what every trait needs."""

    fields: pl.DataFrame
    clock: np.ndarray
    entities: np.ndarray
    activity: np.ndarray
    """The entity's records in the last ten minutes."""

    def text(self, name: str) -> pl.Series:
        """Empty where the log does not say."""
        if name not in self.fields.columns:
            return pl.repeat("", len(self.clock), eager=True)
        return self.fields[name].fill_null("")

    def number(self, name: str) -> np.ndarray:
        """Zero where the log does not say."""
        return numbers(self.fields, name, 0)


class TraitFeatures:
    def __init__(self, traits: Sequence[Trait]) -> None:
        self._traits = tuple(traits)
        self.features = tuple(Feature(one.name, one_sided=True, resolution=one.resolution) for one in traits)
        self.themes = tuple(trait.theme for trait in traits)
        self.scopes = {trait.name: trait.scope for trait in traits}
        self._clock = Clock()
        self._records = Tally(RECENT_S, 1 << 17)

    def measure(self, events: Events) -> Mapping[str, np.ndarray]:
        """Each trait's values. It may file rows under another key in `events.entities`."""
        raise NotImplementedError

    def details(self, fields: dict[str, Any]) -> dict[str, Any]:
        """What the sentences name besides the common fields."""
        return {}

    def extract(self, batch: Batch) -> Rows:
        fields = batch.fields if batch.fields.width else pl.DataFrame(height=len(batch))
        clock = self._clock.advance(numbers(fields, "time"))
        events = Events(fields, clock, np.empty(0), np.empty(0))
        events.entities = text_keys(events.text("entity"))
        events.activity = self._records.add(events.entities, clock)
        values = self.measure(events)
        scaled = np.array([values[trait.name] / trait.tolerated for trait in self._traits]).clip(
            1, _MAX_VALUE
        )
        matrix = np.ascontiguousarray(np.log(scaled).T, np.float32)
        return Rows(matrix, clock, events.entities, events.entities, events.activity, np.ones(len(batch)))

    def tell(self, fields: dict[str, Any], row: np.ndarray, usual: np.ndarray, leading: list[int]) -> Story:
        tolerated = np.array([trait.tolerated for trait in self._traits])
        values, usuals = ((np.exp(logs) * tolerated).tolist() for logs in (row, usual))
        leading = [at for at in leading if row[at] > 0] or [int(row.argmax())]
        # A guesser is busy too, but that is not the news.
        leading = sorted(leading, key=lambda at: -self._traits[at].theme.concern * (row[at] > usual[at]))
        trait, value, typical = self._traits[leading[0]], values[leading[0]], usuals[leading[0]]
        named = {name: _quoted(text) for name, text in (fields | self.details(fields)).items() if text}
        words = named | {"who": named.get("entity", "An unknown host"), "value": trait.say(value)}
        summary = trait.text.format_map(defaultdict(lambda: "(unknown)", words))
        if row[leading[0]] == 0:
            summary = f"{words['who']} did nothing unusual"
        elif not trait.is_novelty:
            summary += f" (usually no more than {trait.say(math.ceil(typical - 0.01))})"
        reasons = tuple(
            Reason(
                feature=self._traits[at].name, value=rounded(values[at]), usual=rounded(round(usuals[at], 1))
            )
            for at in leading
        )
        return Story(trait.behaviour, trait.theme, summary, reasons)


def _quoted(value: object) -> str:
    text = str(value)
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else f"{text[:_MAX_QUOTED_CHARACTERS]}..."
