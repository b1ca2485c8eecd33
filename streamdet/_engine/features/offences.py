"""Finds the offenders in a batch. Each becomes one object, however many records it has."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.alert import Alert, Reason
from streamdet._api.format import Batch
from streamdet._api.offence import Offence
from streamdet._engine.features.amounts import amounts
from streamdet._engine.features.records import BatchRecords
from streamdet._engine.features.sentences import figure_words, fill
from streamdet._engine.features.signs import Words
from streamdet._text.amounts import rounded
from streamdet._text.clipping import clipped
from streamdet.counting._counters import Count


@dataclass(frozen=True)
class Offences:
    """What one `Offence` made of one batch."""

    found: list[Alert]
    confirms: frozenset[str]
    batch: Batch
    offenders: pl.Series

    @classmethod
    def of(
        cls, offence: Offence, count: Count, batch: Batch, records: BatchRecords, words: Words
    ) -> "Offences":
        named = offence.offender(records).fill_null("")
        offenders = named.zip_with(pl.Series(~records.from_inside), named.str.head(0))
        at = np.flatnonzero((count.value > offence.tolerated) & (offenders != "").to_numpy())
        found = [
            _alert(
                offence, count, batch, place, words(batch, place, records.notes) | {"who": offenders[place]}
            )
            for place in at[offenders.gather(at).is_last_distinct().to_numpy()].tolist()
        ]
        return cls(found, frozenset(offence.confirms), batch, offenders)

    def confirmed(self, alert: Alert, line: int) -> Iterator[Alert]:
        """An incident's alert as an offence, if the record at which it grew proves who is behind it."""
        for place in (
            np.flatnonzero(self.batch.lines == line).tolist() if alert.behaviour in self.confirms else ()
        ):
            offender, source = self.offenders[place], self.batch.fields.row(place, named=True).get("src")
            if offender and not {offender, source}.isdisjoint([alert.entity, *alert.hosts]):
                yield replace(alert, entity=offender, side="outside", hosts=())


def _alert(offence: Offence, count: Count, batch: Batch, place: int, words: dict[str, Any]) -> Alert:
    fields, record = batch.fields.row(place, named=True), clipped(batch.record(place))
    fields.pop("label", None)
    amount, span_s, is_rough = (column[0] for column in amounts(count, np.array([place])))
    template = offence.sentence(words | {"value": amount})
    identity = json.dumps([offence.name, record], default=str)
    return Alert(
        id=hashlib.blake2b(identity.encode(), digest_size=8).hexdigest(),
        incident="",
        time=fields.get("time"),
        entity=words["who"],
        side="outside",
        behaviour=offence.reported_as or offence.name,
        grade="low",
        summary=fill(template, words | {"value": amount} | figure_words(offence, amount, span_s, is_rough)),
        reasons=(Reason(feature=offence.name, value=rounded(float(amount)), usual=0),),
        rank=0.0,
        surprise=0.0,
        evidence=0.0,
        detectors={},
        count=1,
        record=record,
        fields=clipped(fields),
    )
