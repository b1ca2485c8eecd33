"""A strange row in words, told by the behaviour that accounts for it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet._api.alert import Reason
from streamdet._api.behaviour import Behaviour
from streamdet._api.format import Batch
from streamdet._engine.features.amounts import amounts
from streamdet._engine.features.feature_set import FeatureSet, Theme, unscaled
from streamdet._engine.features.rows import Rows
from streamdet._engine.features.sentences import UNITS, figure_words, fill
from streamdet._text.amounts import length_of_time, rounded

_GLARING = 10
_PLAIN = "{who} had {behaviour} {value} {when}"


@dataclass(frozen=True)
class Story:
    behaviour: str
    theme: Theme
    summary: str
    reasons: tuple[Reason, ...]
    """The first is the teller's."""
    teller: Behaviour | None = None
    alerts_alone: bool = True


class Narrator:
    """For the record at `place` in its batch, whose features are `row`."""

    def __init__(
        self,
        feature_set: FeatureSet,
        batch: Batch,
        rows: Rows,
        place: int,
        row: np.ndarray,
        usual: np.ndarray,
    ) -> None:
        self._set, self._rows, self._place, self._row, self._usual = feature_set, rows, place, row, usual
        self._batch, self._first = batch, feature_set.first_behaviour
        self.fields: dict[str, Any] = batch.fields.row(place, named=True) if batch.fields.width else {}
        if batch.table is not None and batch.table.width:
            cells = batch.table.row(place, named=True)
            self.fields |= {f"table.{name}": value for name, value in cells.items()}

    def tell(self, leading: list[int]) -> Story:
        """`leading` are the columns that drove the score, strongest first."""
        if self._set.table and leading[0] < self._first:
            own = [column for column in leading if column < self._first]
            summary, reasons = self._set.table.tell(self.fields, self._row, self._usual, own)
            return Story("odd_record", self._set.themes[own[0]], summary, reasons)
        raised = [column for column in leading if column >= self._first and self._row[column] > 0]
        teller = self._teller(raised)
        behaviour = self._behaviour(teller)
        cited = dict.fromkeys([teller, *self._columns(behaviour.cites), *raised])
        return Story(
            behaviour.reported_as or behaviour.name,
            self._set.themes[teller],
            self.summary(teller),
            tuple(map(self._reason, cited)),
            behaviour,
            self._alerts_alone(behaviour),
        )

    def summary(self, column: int) -> str:
        behaviour, words = self._behaviour(column), self._words()
        if self._row[column] <= 0:
            return fill("{who} did nothing unusual", words)
        say, usual = UNITS[behaviour.unit], unscaled(behaviour, self._usual[column])
        memory_s = self._rows.measured[column - self._first].memory_s
        bound = say(math.ceil(usual - 0.01)) + (f" in {length_of_time(memory_s)}" if memory_s else "")
        usually = behaviour.usually and (
            "usually none" if usual < 0.5 else fill(behaviour.usually, {"usual": bound})
        )
        amount = self._amount(column)
        if amount[0] <= usual:  # it stands out by its pace, which the bound does not show
            usually = ""
        told = figure_words(behaviour, *amount) | {"usually": usually and f"({usually})"}
        try:
            template = behaviour.sentence(words) or _PLAIN
            return fill(template if "{usually}" in template else f"{template} {{usually}}", words | told)
        except Exception as error:
            self._set.complain(behaviour, "could not tell what it saw", error)
            return fill(f"{_PLAIN} {{usually}}", words | told)

    def _alerts_alone(self, behaviour: Behaviour) -> bool:
        try:
            return not behaviour.needs_company(self._words())
        except Exception as error:
            self._set.complain(behaviour, "could not weigh what it saw", error)
            return True

    def _teller(self, raised: list[int]) -> int:
        themes, can_tell = self._set.themes, [one for one in raised if self._can_tell(one)]
        if not can_tell:
            columns = range(self._first, len(self._row))
            return max(columns, key=lambda one: (self._can_tell(one), self._row[one] - self._usual[one]))
        teller = can_tell[0]
        if themes[teller].concern < 1 and not self._behaviour(teller).context:
            # A guesser is busy too, but that is not the news.
            teller = max(can_tell, key=lambda one: themes[one].concern * (self._row[one] > self._usual[one]))
        return next(filter(self._is_glaring, self._columns(self._behaviour(teller).gives_way_to)), teller)

    def _can_tell(self, column: int) -> bool:
        return bool(self._behaviour(column).says) or not self._behaviour(column).context

    def _is_glaring(self, column: int) -> bool:
        value, usual = (unscaled(self._behaviour(column), one[column]) for one in (self._row, self._usual))
        return value >= _GLARING * (usual + 1)

    def _reason(self, column: int) -> Reason:
        behaviour = self._behaviour(column)
        usual = round(unscaled(behaviour, self._usual[column]), 1)
        return Reason(feature=behaviour.name, value=rounded(self._amount(column)[0]), usual=rounded(usual))

    def _amount(self, column: int) -> tuple[float, float, bool]:
        found = amounts(self._rows.measured[column - self._first], np.array([self._place]))
        return float(found.value[0]), float(found.span_s[0]), bool(found.is_rough[0])

    def _words(self) -> dict[str, Any]:
        place, pairs = self._place, zip(self._set.behaviours, self._rows.measured, strict=True)
        values = {behaviour.name: float(count.value[place]) for behaviour, count in pairs}
        return self._set.words(self._batch, place, self._rows.notes, values)

    def _behaviour(self, column: int) -> Behaviour:
        return self._set.behaviours[column - self._first]

    def _columns(self, names: Any) -> list[int]:
        own = self._set.names[self._first :]
        return [self._first + own.index(name) for name in names if name in own]
