"""One pass of streamdet, or of river, over a capture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from bench import river_baseline
from bench.detection.captures import PIECE_BYTES, Capture
from streamdet import Alert, Batch
from streamdet._daemon import fit_threads
from streamdet._daemon.config.schema import Config
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.engine import Engine
from streamdet._engine.settings import Settings

_PLACES_LISTED = 20
_RIVER_FIELDS = ("duration", "bytes_out", "bytes_in", "packets", "src_port", "dst_port")


@dataclass(frozen=True)
class Run:
    surprises: np.ndarray
    alerts: list[tuple[int, Alert]]
    """Each with the place of its record in the capture."""
    top: list[str | None]


class Loaded:
    def __init__(self, capture: Capture, piece_bytes: int = PIECE_BYTES) -> None:
        self.capture = capture
        self.batches = list(capture.batches(piece_bytes))
        self.is_attack = np.concatenate([capture.is_attack(batch) for batch in self.batches])

    def quality(self, scores: np.ndarray) -> tuple[float, float]:
        """AUC and AP. A record that was not scored counts as zero."""
        marks, scores = self.is_attack[self.capture.skip :], np.nan_to_num(scores[self.capture.skip :])
        if not marks.any():
            return np.nan, np.nan
        return roc_auc_score(marks, scores), average_precision_score(marks, scores)

    def streamdet(self, detectors: Sequence[str], seed: int, *, ranked: bool = False) -> Run:
        settings = Settings(seed=seed, leaders=_PLACES_LISTED * ranked)
        engine = Engine(
            settings, Config(detector=detectors).plugins(Registry.installed()), submit=fit_threads.submit
        )
        surprises, alerts, seen = [], [], 0
        for batch in self.batches:
            outcome = engine.process([batch])
            (scored_batch,) = outcome.scored
            spoken = (update for update in outcome.updates if update.spoken)
            alerts += [(seen + int(np.searchsorted(batch.lines, one.line)), one.alert) for one in spoken]
            surprises.append(scored_batch.surprises())
            seen += len(batch)
        return Run(np.concatenate(surprises), alerts, [alert.entity for alert in engine.top(_PLACES_LISTED)])

    def river(self, seed: int) -> np.ndarray:
        context = river_baseline.Context()
        records = (record for batch in self.batches for record in _river_records(batch, context))
        return np.fromiter(river_baseline.scores(records, seed), float)


def _river_records(batch: Batch, context: river_baseline.Context) -> Iterator[dict[str, float]]:
    if batch.table is not None:
        return batch.table.iter_rows(named=True)
    amounts = (pl.col(name).fill_null(0).clip(0) for name in _RIVER_FIELDS)
    rows = batch.fields.select(*amounts, "proto", pl.col("failed").fill_null(False)).iter_rows()
    return (river_baseline.flow_features(*row) | context.features(failed, *row[-2:]) for *row, failed in rows)
