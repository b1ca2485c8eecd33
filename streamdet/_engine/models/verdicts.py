"""What the operator's verdicts do to a lane.

Every verdict's examples train the supervised detectors. An `ok` also excuses: in later rows of the same
behaviour, the values that it covers are set back to typical before scoring. Whatever else is strange
about such a row still counts in full, as does the same behaviour on a much larger scale. The window
sees the excused rows, so a backup that is excused does not teach it that large uploads are normal.

Examples hold their features by name, and so outlive a change in the feature set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.features.rows import Rows
from streamdet._engine.models.ensemble import Ensemble

_SLACK_SPREADS = 2.0
_SLACK_SHARE = 0.25
# Older verdicts know these kinds by the name of the one that they were a part of.
_SPLIT_FROM = {"login": "syslog"}


@dataclass(frozen=True)
class Verdict:
    incident: str
    bad: bool
    examples: Sequence[dict[str, Any]]


def example_of(
    kind: str, feature_set: FeatureSet, row: np.ndarray, leader: str, entity_key: int, fields: dict[str, Any]
) -> dict[str, Any]:
    return {
        "kind": kind,
        "features": dict(zip(feature_set.names, row.tolist(), strict=True)),
        "leader": leader,
        "entity_key": entity_key,
        "scope": {name: fields.get(name) for name in feature_set.scopes.get(leader, ())},
    }


@dataclass(frozen=True)
class _Excuse:
    leader: int
    scope: dict[str, Any]
    entity_key: int
    rows: np.ndarray
    """NaN for a feature that did not exist when the verdict was given."""


class Verdicts:
    def __init__(self, kind: str, feature_set: FeatureSet, verdicts: Sequence[Verdict] = ()) -> None:
        names = feature_set.names
        self._one_sided = np.array([feature.one_sided or feature.context for feature in feature_set.features])
        self._context = np.array([feature.context for feature in feature_set.features])
        self._entity_wide = np.array([not feature_set.scopes.get(name) for name in names])
        own = [(one, example) for one in verdicts for example in one.examples if _is_of(example, kind, names)]
        values = [[example["features"].get(name, np.nan) for name in names] for _, example in own]
        self.rows = np.array(values, np.float32).reshape(-1, len(names))
        self.is_attack = np.array([one.bad for one, _ in own], bool)

        alike: dict[tuple[Any, ...], list[int]] = {}
        for at, (one, example) in enumerate(own):
            if not one.bad and example["leader"] in names:
                key = (example["leader"], example["entity_key"], tuple(example["scope"].items()))
                alike.setdefault(key, []).append(at)
        self._excuses = [
            _Excuse(names.index(leader), dict(scope), entity_key, self.rows[members])
            for (leader, entity_key, scope), members in alike.items()
        ]

    def excused(self, rows: Rows, fields: pl.DataFrame, ensemble: Ensemble) -> Rows:
        """`fields` are the common fields of these rows."""
        if not self._excuses:
            return rows
        matrix = rows.matrix.copy()
        for excuse in self._excuses:
            covered, low, high = self._envelope(excuse, ensemble)
            leading = rows.matrix[:, excuse.leader]
            at = np.flatnonzero((leading > low[excuse.leader]) & (leading <= high[excuse.leader]))
            # What the behaviour adds to its entity's totals shows in that entity's other rows too.
            own = np.flatnonzero(rows.entities == excuse.entity_key)
            for chosen, columns in (
                (_in_scope(fields, at, excuse.scope), covered),
                (own, covered & self._entity_wide),
            ):
                values = matrix[chosen]
                matrix[chosen] = np.where(
                    columns & (values > low) & (values <= high), ensemble.typical, values
                )
        return replace(rows, matrix=matrix)

    def _envelope(self, excuse: _Excuse, ensemble: Ensemble) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which features the excuse covers, and over what range."""
        typical = ensemble.typical
        rows = np.where(np.isnan(excuse.rows), typical, excuse.rows)
        lowest, highest, farthest = rows.min(axis=0), rows.max(axis=0), abs(rows - typical).max(axis=0)
        slack = np.maximum(_SLACK_SPREADS * ensemble.spread, _SLACK_SHARE * farthest)
        covered = np.where(self._one_sided, highest > ensemble.usual, farthest > slack) & ~self._context
        covered[excuse.leader] = True
        # A leading context feature is a tally, such as a beacon's calls, which grows for ever.
        high = np.where(self._context, np.inf, highest + slack)
        return covered, np.where(self._one_sided, typical, lowest - slack), high


def _is_of(example: dict[str, Any], kind: str, names: Sequence[str]) -> bool:
    return bool(
        example["kind"] == kind or (example["kind"] == _SPLIT_FROM.get(kind) and example["leader"] in names)
    )


def _in_scope(fields: pl.DataFrame, at: np.ndarray, scope: dict[str, Any]) -> np.ndarray:
    for name, value in scope.items():
        if len(at) and name in fields.columns:
            at = at[fields[name].gather(at).eq_missing(value).to_numpy()]
    return at
