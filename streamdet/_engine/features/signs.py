"""Finds the records that show signs. Only those that are news become objects."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.format import Batch
from streamdet._api.sign import Sign
from streamdet._engine.features.amounts import amounts
from streamdet._engine.features.hits import Hit, Hits
from streamdet._engine.features.records import BatchRecords
from streamdet._engine.features.sentences import figure_words, fill
from streamdet._text.amounts import rounded
from streamdet._text.clipping import clipped
from streamdet.counting._counters import Count, Seen
from streamdet.counting._keys import joint, text_keys
from streamdet.counting._slots import kernel, touch
from streamdet.counting._table import FIRST_COLUMN, Saved, Table

_DAY_S = 86400.0
_REPEAT_S = 3 * 3600.0  # well within the time in which a case forgets
_MAX_PEERS = 32  # past so many in a day, a sign is that host's way of life, and says nothing of a peer
_MAX_EXCESS = 2.0
_MAX_NAME_CHARACTERS = 255
_TOLD_AT, _TOLD_VALUE = FIRST_COLUMN, FIRST_COLUMN + 1
_SUBJECT = "{who} "

Words = Callable[[Batch, int, Mapping[str, Any]], dict[str, Any]]


class SignReader(Saved):
    """For one kind of record."""

    def __init__(self) -> None:
        self._told, self._peers, self._present = Table(1 << 15, 2), Table(1 << 14, 1), Seen("2d", 1 << 16)

    def parts(self) -> Mapping[str, Saved]:
        return {"told": self._told, "peers": self._peers, "present": self._present}

    def read(
        self,
        batch: Batch,
        records: BatchRecords,
        measured: Sequence[tuple[Sign, Count]],
        words: Words,
        complain: Callable[[Sign, str, Exception], None],
    ) -> Hits:
        # Among the Internet's visitors, anything that inside hosts do would look rare.
        inside = records.from_inside if "dst" in batch.fields.columns else np.ones(len(batch), bool)
        populations = f"{batch.kind} outside", batch.kind
        days = np.floor(records.clock / _DAY_S).astype(np.int64)
        arrives = self._present.first(records, joint(records.entities, days))
        hits = []
        for sign, count in measured:
            try:
                hits += [
                    self._hit(
                        sign,
                        count,
                        batch,
                        records,
                        place,
                        words,
                        population=populations[int(inside[place])],
                        **more,
                    )
                    for place, more in self._news(sign, count, records)
                ]
            except Exception as error:
                complain(sign, "could not tell what it saw", error)
        return Hits(
            hits, {name: batch.lines[arrives & (inside == at)] for at, name in enumerate(populations)}
        )

    def _news(self, sign: Sign, count: Count, records: BatchRecords) -> Iterator[tuple[int, dict[str, Any]]]:
        if not len(at := np.flatnonzero(count.value > sign.tolerated)):
            return
        hosts, peers = sign.host(records), sign.peer(records)
        own = joint(records.key(hosts)[at], _name_key(sign.name).repeat(len(at)))
        for name in sign.rated_by:
            own = joint(own, records.key(records.notes.get(name, name))[at])
        keys, values = joint(own, records.key(peers)[at]), count.value[at].astype(np.float64)
        crowds = np.zeros(len(keys))
        _sift(self._told.rows, self._peers.rows, keys, own, records.clock[at], values, crowds)
        at, crowds = at[crowds > 0], crowds[crowds > 0]
        figures = zip(*(column.tolist() for column in amounts(count, at)), strict=True) if len(at) else ()
        for place, crowd, figure in zip(at.tolist(), crowds.tolist(), figures, strict=True):
            if host := _name(hosts, place):
                yield place, {"figure": figure, "host": host, "peer": _name(peers, place), "peers": crowd}

    def _hit(
        self,
        sign: Sign,
        count: Count,
        batch: Batch,
        records: BatchRecords,
        place: int,
        words_of: Words,
        figure: tuple[float, float, bool],
        **known: Any,
    ) -> Hit:
        fields = batch.fields.row(place, named=True)
        fields.pop("label", None)
        amount, span_s, is_rough = figure
        words = words_of(batch, place, records.notes) | {"value": amount, "peer": known["peer"] or None}
        if known["host"] != fields.get("entity"):
            words["who"] = known["host"]
        template, prior = sign.sentence(words), max(float(sign.prior_of(words)), 1e-12)
        words |= figure_words(sign, amount, span_s, is_rough)
        excess = math.log10(count.value[place] / sign.tolerated) if sign.tolerated else 0.0
        rated = (str(words.get(one))[:_MAX_NAME_CHARACTERS] for one in sign.rated_by)
        other_end = fields.get("src" if known["host"] == fields.get("dst") else "dst")
        return Hit(
            line=int(batch.lines[place]),
            **records.parties.of(known["host"], place)._asdict(),
            time=fields.get("time"),
            # A proxy's or a resolver's address says nothing of the peer behind it.
            address=other_end if other_end and known["peer"] and not _is_relayed(records, place) else "",
            sign=sign.name,
            behaviour=sign.reported_as or sign.name,
            theme=sign.theme or sign.name,
            stage=sign.stage,
            technique=sign.technique,
            check=sign.check,
            prior=min(prior, 1.0),
            rate_key=_rate_key(sign.name, known["population"], *rated) if sign.learns else "",
            excess=min(excess, _MAX_EXCESS) - math.log10(max(prior, 1.0)),
            value=rounded(float(amount)),
            summary=fill(template, words),
            clause=fill(template.removeprefix(_SUBJECT), words | {"peer": "it"})
            * template.startswith(_SUBJECT),
            record=clipped(batch.record(place)),
            fields=clipped(fields),
            **known,
        )


def _is_relayed(records: BatchRecords, place: int) -> bool:
    return records.is_relayed or bool(records.from_inside[place] and records.to_inside[place])


def _name(column: pl.Series, place: int) -> str:
    return str(column[place] or "")[:_MAX_NAME_CHARACTERS]


@lru_cache(maxsize=1024)
def _rate_key(*parts: str) -> str:
    return json.dumps(parts)[:_MAX_NAME_CHARACTERS]


@cache
def _name_key(name: str) -> np.ndarray:
    return text_keys(pl.Series([name]))


@kernel
def _sift(
    told: np.ndarray,
    peers: np.ndarray,
    keys: np.ndarray,
    own: np.ndarray,
    clock: np.ndarray,
    values: np.ndarray,
    crowds: np.ndarray,
) -> None:
    """Where a sign is new, has doubled or is due again, writes how many peers its host has it with."""
    for row in range(len(keys)):
        now = clock[row]
        slot, idle = touch(told, keys[row], now)
        is_new = idle > _DAY_S
        if is_new or now - told[slot, _TOLD_AT] > _REPEAT_S or values[row] >= 2 * told[slot, _TOLD_VALUE]:
            told[slot, _TOLD_AT], told[slot, _TOLD_VALUE] = now, values[row]
            slot, idle = touch(peers, own[row], now)
            peers[slot, FIRST_COLUMN] = peers[slot, FIRST_COLUMN] * math.exp(-idle / _DAY_S) + is_new
            if peers[slot, FIRST_COLUMN] <= _MAX_PEERS:
                crowds[row] = max(peers[slot, FIRST_COLUMN], 1.0)
