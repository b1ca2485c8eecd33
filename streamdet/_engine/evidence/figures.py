"""Keeps an episode's sentence up to date. Findings come only as evidence grows, but the count goes on."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamdet._engine.checkpoint.store import as_key
from streamdet._engine.evidence.findings import Finding
from streamdet._engine.evidence.scored import ScoredRows
from streamdet._engine.features.amounts import amounts
from streamdet.counting._table import Saved

_MAX_EPISODES = 256


class Figure(NamedTuple):
    value: float = 0.0
    summary: str = ""


class Figures(Saved):
    def __init__(self) -> None:
        self._highest: OrderedDict[Hashable, dict[str, Figure]] = OrderedDict()

    def follow(
        self, episode: Hashable, findings: Sequence[Finding], scored: ScoredRows, rows: np.ndarray
    ) -> dict[str, Figure]:
        """Given an episode's new findings and rows: the highest figure of each feature that has told it."""
        highest = self._highest.pop(episode, {})
        first_lines = dict.fromkeys(highest, -1)
        for finding in findings:
            first_lines.setdefault(finding.alert.reasons[0].feature, finding.line)
        feature_set, lines = scored.feature_set, scored.batch.lines[scored.offset + rows]
        for feature in [name for name in first_lines if name in feature_set.scopes]:
            column, best = feature_set.names.index(feature), highest.setdefault(feature, Figure())
            at = rows[(lines >= first_lines[feature]) & (scored.rows.matrix[rows, column] > 0)]
            values = amounts(
                scored.rows.measured[column - feature_set.first_behaviour], scored.offset + at
            ).value
            if len(at) and values.max() > best.value:
                summary = scored.narrator(int(at[values.argmax()])).summary(column)
                highest[feature] = Figure(float(values.max()), summary)
        self._highest[episode] = highest
        if len(self._highest) > _MAX_EPISODES:
            self._highest.popitem(last=False)
        return dict(highest)

    def state(self) -> list[Any] | None:
        return list(self._highest.items()) or None

    def restore(self, state: list[Any]) -> None:
        for episode, figures in state:
            self._highest[as_key(episode)] = {name: Figure(*plain) for name, plain in figures.items()}
