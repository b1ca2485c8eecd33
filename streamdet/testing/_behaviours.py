"""The contracts of a behaviour and of a kind."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from streamdet._api.behaviour import Behaviour, Stage
from streamdet._api.format import Batch, Roles
from streamdet._api.kind import Kind, columns_by_field
from streamdet._api.offence import Offence
from streamdet._api.options import Component
from streamdet._api.sign import Sign
from streamdet._daemon import fit_threads
from streamdet._daemon.config.load import load_config
from streamdet._daemon.input.decoder_setup import new_decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.features.hits import Hit
from streamdet._engine.features.sentences import UNKNOWN
from streamdet._engine.settings import Choice
from streamdet.testing._contract import Contract

if TYPE_CHECKING:
    from streamdet._engine.features.feature_set import FeatureSet
    from streamdet._engine.outcome import Outcome

_PIECES = 16
_TECHNIQUE = re.compile(r"(T\d{4}(\.\d{3})?)?")
_CUT = "its values depend on how the log is cut. Count with a counter, which takes records in order."
_RESTARTED = "its values change after a restart. Keep what it remembers in counters, which are saved."


def check_behaviour(
    cls: type[Behaviour],
    sample: str,
    options: Mapping[str, Any] | None = None,
    *,
    needs: Iterable[type[Component]] = (),
) -> str:
    """`sample` is a short log that shows the behaviour. Returns the sentence for its strongest record.

    It measures something, cutting the log or restarting changes nothing, records without its fields do no
    harm, and its sentence has no gaps. `needs` are kinds, formats and parsers that are not installed.
    """
    check = _Check(cls, Behaviour, options, needs)
    check.require(cls.kinds, 'it reads no records. Name their kinds, as in kinds = ("dns",).')
    check.require(cls.says or cls.context, "it has no sentence. Give it one in `says`.")
    stages = get_args(Stage)
    check.require(cls.stage in (None, *stages), f"its `stage` is none of {', '.join(stages)}.")
    check.require(_TECHNIQUE.fullmatch(cls.technique), "its `technique` should be like T1046 or T1071.001.")
    check.plugins = replace(check.plugins, behaviours=[Choice(cls, check.options)])
    batches = check.batches(sample, 1)
    own = [batch for batch in batches if check.reads(batch)]
    found = ", ".join(dict.fromkeys(batch.kind for batch in batches)) or "none"
    check.require(own, f"the sample has no record of the kinds that it reads. Its kinds are: {found}.")
    if issubclass(cls, Offence):
        return _check_offence(check, sample, own[0])
    if issubclass(cls, Sign):
        return _check_sign(check, cls, sample, own[0])
    whole = check.measure([batch for batch in own if batch.kind == own[0].kind])
    check.require(whole.any(), "it measured nothing beyond what it tolerates. Give a sample that shows it.")

    pieces = [batch for batch in check.batches(sample, _PIECES) if batch.kind == own[0].kind]
    check.require(np.allclose(check.measure(pieces), whole, atol=1e-5), _CUT)
    check.require(np.allclose(check.measure(pieces, restarting=True), whole, atol=1e-5), _RESTARTED)
    check.measure_without_fields(own[0])
    return check.sentence([batch for batch in own if batch.kind == own[0].kind], int(whole.argmax()))


def _check_sign(check: _Check, cls: type[Sign], sample: str, first: Batch) -> str:
    check.require(0 < cls.prior <= 1, "its `prior` should be a share of hosts' days, above 0 and up to 1.")
    hits = check.hits(sample, 1)
    check.require(hits, "no record of the sample shows it.")
    check.require(check.hits(sample, _PIECES) == hits, _CUT)
    check.require(check.hits(sample, _PIECES, restarting=True) == hits, _RESTARTED)
    check.measure_without_fields(first)
    for hit in hits:
        check.require_whole(hit.summary)
    return max(hits, key=lambda hit: hit.excess - math.log10(hit.prior)).summary


def _check_offence(check: _Check, sample: str, first: Batch) -> str:
    def latest(pieces: int, *, restarting: bool = False) -> dict[str | None, str]:
        outcomes = check.outcomes(sample, pieces, restarting=restarting)
        return {one.entity: one.summary for outcome in outcomes for one in outcome.offences}

    check.require(whole := latest(1), "no record of the sample is an offence from outside.")
    check.require(latest(_PIECES) == whole, _CUT)
    check.require(latest(_PIECES, restarting=True) == whole, _RESTARTED)
    check.measure_without_fields(first)
    check.require_whole(sentence := next(iter(whole.values())))
    return sentence


def check_kind(
    cls: type[Kind],
    sample: str,
    options: Mapping[str, Any] | None = None,
    *,
    needs: Iterable[type[Component]] = (),
) -> None:
    """`sample` is a short log. It has records of this kind, in which each of its fields has a value."""
    check = _Check(cls, Kind, options, needs)
    others = [one for one in check.plugins.kinds if one.cls is not cls]
    check.plugins = replace(check.plugins, kinds=[Choice(cls, check.options), *others], behaviours=())
    batches = check.batches(sample, 1)
    own = [batch for batch in batches if batch.kind == cls.name and batch.table is None]
    found = ", ".join(dict.fromkeys(batch.kind for batch in batches)) or "none"
    check.require(own, f"the sample has no record of this kind, but of: {found}. Is `logs` right?")
    filled = {column.name for batch in own for column in batch.fields if column.null_count() < len(column)}
    for name, columns in columns_by_field(cls.fields).items():
        check.require(name in filled, f"no record has the field {name}. Is it in {' or '.join(columns)}?")
    check.measure(own)
    with check.attempting("`words`, for a record with no fields,"):
        dict(cls(check.options).words({}))


class _Check(Contract):
    def __init__(
        self,
        cls: Any,
        base: type[Component],
        options: Mapping[str, Any] | None,
        needs: Iterable[type[Component]],
    ) -> None:
        super().__init__(cls, base, options)
        self._registry, self._plugin_name = Registry.installed(), cls.name
        for plugin in (*needs, cls):
            for catalogue in self._registry.catalogues.values():
                if issubclass(plugin, catalogue.base):
                    catalogue.add(plugin, "the check")  # in vain, if it is installed
        self._config = load_config(self._registry)
        self.plugins = self._config.plugins(self._registry)
        self._settings = replace(self._config.settings(), offences=issubclass(cls, Offence))

    def batches(self, sample: str, pieces: int) -> list[Batch]:
        return [batch for batches in self.pieces(sample, pieces) for batch in batches]

    def pieces(self, sample: str, pieces: int) -> list[list[Batch]]:
        data = sample.encode()
        decoder, size = (
            new_decoder("the sample", self._config, self._registry, Roles()),
            len(data) // pieces + 1,
        )
        with self.attempting("reading the sample"):
            parsed = [decoder.feed(data[at : at + size]) for at in range(0, len(data), size)]
            return [[batch for batch in one.batches if len(batch)] for one in (*parsed, decoder.finish())]

    def features(self, first: Batch) -> FeatureSet:
        from streamdet._engine.features.feature_set import FeatureSet

        return FeatureSet(first, self._settings, self.plugins)

    def reads(self, batch: Batch) -> bool:
        features = self.features(batch)
        return bool(features.signs or features.offences) or self._plugin_name in features.names

    def hits(self, sample: str, pieces: int, *, restarting: bool = False) -> list[Hit]:
        outcomes = self.outcomes(sample, pieces, restarting=restarting)
        hits = (hit for outcome in outcomes for found in outcome.hits for hit in found.hits)
        return sorted(hits, key=lambda hit: hit.line)

    def outcomes(self, sample: str, pieces: int, *, restarting: bool) -> Iterator[Outcome]:
        """Through the whole engine, as a sign may lean on what other kinds of record have shown."""
        from streamdet._engine.engine import Engine

        def new_engine() -> Engine:
            return Engine(self._settings, replace(self.plugins, detectors=()), submit=fit_threads.submit)

        engine, saved = new_engine(), dict[str, bytes]()
        for batches in self.pieces(sample, pieces):
            yield engine.process(batches)
            self.require(not engine.troubles(), "; ".join(engine.troubles()))
            if restarting:
                changes = engine.checkpoint()
                saved = {name: saved[name] for name in saved.keys() - changes.delete} | changes.put
                (engine := new_engine()).restore(saved)

    def measure(self, batches: Sequence[Batch], when: str = "", *, restarting: bool = False) -> np.ndarray:
        features, values = self.features(batches[0]), []
        for batch in batches:
            values.append(features.extract(batch).matrix[:, -1])
            self._require_no_trouble(features, when)
            if restarting:
                with self.attempting("saving and restoring its counters"):
                    features = self._restarted(features, batch)
        return np.concatenate(values)

    def measure_without_fields(self, batch: Batch) -> None:
        kept = [name for name in batch.fields.columns if name in ("src", "dst")]
        self.measure([replace(batch, fields=batch.fields.select(kept))], "on records that lack its fields, ")

    def sentence(self, batches: Sequence[Batch], place: int) -> str:
        from streamdet._engine.features.stories import Narrator

        features = self.features(batches[0])
        for batch in batches:
            rows = features.extract(batch)
            if place < len(batch):
                break
            place -= len(batch)
        row = rows.matrix[place]
        sentence = Narrator(features, batch, rows, place, row, np.zeros_like(row)).summary(len(row) - 1)
        self._require_no_trouble(features, "")
        self.require_whole(sentence)
        return sentence

    def require_whole(self, sentence: str) -> None:
        self.require(UNKNOWN not in sentence, f"its sentence names a field that the record lacks: {sentence}")

    def _restarted(self, features: FeatureSet, batch: Batch) -> FeatureSet:
        from streamdet._engine.checkpoint.store import Checkpoint, Store

        store, out, fresh = Store(), Checkpoint(), self.features(batch)
        for name, part in features.saved():
            store.save(out, name, part)
        store.open(store.finish(out).put)
        fresh.restore(store.load)
        return fresh

    def _require_no_trouble(self, features: FeatureSet, when: str) -> None:
        self.require(not features.troubles, when + "; ".join(features.troubles.values()))
