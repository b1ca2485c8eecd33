"""Gives the engine the labelled history of `--train`."""

from __future__ import annotations

import logging
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.plugins.registry import Registry
from streamdet._text.amounts import counted
from streamdet.parsing._aliases import simplify

if TYPE_CHECKING:
    from streamdet._engine.engine import Engine

log = logging.getLogger("streamdet")


def train(engine: Engine, config: Config, registry: Registry) -> None:
    assert config.positive is not None
    labelled = attacks = 0
    with Intake(config.train, config, registry) as intake:
        for piece in intake:
            for batch in piece.batches:
                if "label" in batch.fields.columns:
                    marks = is_attack(batch, config.positive)
                    engine.train(_in_order_of_names(batch), marks)
                    labelled += len(batch)
                    attacks += int(marks.sum())
        intake.require_records()
    files = ", ".join(config.train)
    if not labelled:
        raise UsageError(
            f'--label: {files} has no field "{config.label}"; `streamdet inspect` lists its fields.'
        )
    if not attacks:
        raise UsageError(f'--positive: "{config.positive.pattern}" matches no {config.label} in {files}.')
    log.info("training on %s, of which %s are attacks", counted(labelled, "labelled record"), f"{attacks:,}")


def _in_order_of_names(batch: Batch) -> Batch:
    """A table's first batch fixes the order of its features, on which the detectors' random draws depend."""
    if batch.table is None or not batch.table.width:
        return batch
    names = sorted(batch.table.columns, key=lambda name: (simplify(name), name))
    return replace(batch, table=batch.table[names])


def is_attack(batch: Batch, positive: re.Pattern[str]) -> np.ndarray:
    """Which records have a label that `positive` is found in."""
    if "label" not in batch.fields.columns:
        return np.zeros(len(batch), bool)
    labels = batch.fields["label"]
    matching = [label for label in labels.drop_nulls().unique() if positive.search(label)]
    return labels.is_in(matching).fill_null(False).to_numpy()
