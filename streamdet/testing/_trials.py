"""Rows to try a detector on: usual ones, and groups of planted ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from streamdet._api.detector import Feature

_WINDOW_ROWS = 600
_USUAL_ROWS = 100
_PLANTED_ROWS = 20


@dataclass(frozen=True)
class Trial:
    features: tuple[Feature, ...]
    window: np.ndarray
    usual: np.ndarray
    """Like the window, and not in it."""
    planted: dict[str, np.ndarray]
    """By what is odd about them. Supervised detectors learn the even rows; the odd ones are scored."""
    any_will_do: bool = False


def table_trial(features: Sequence[Feature] | None) -> Trial:
    features = tuple(features or (Feature(f"x{column}") for column in range(6)))
    rng = np.random.default_rng(0)
    spread = np.array([max(1.0 + column % 3, feature.resolution) for column, feature in enumerate(features)])

    def rows(count: int, shift: Sequence[float] | float = 0.0) -> np.ndarray:
        return np.asarray(spread * (20 + rng.normal(size=(count, len(features))) + shift), np.float32)

    high = [0 if feature.context else 8 for feature in features]
    low = [0 if feature.context or feature.one_sided else -8 for feature in features]
    shifts = {"far above the usual": high, "far below the usual": low}
    planted = {what: rows(2 * _PLANTED_ROWS, shift) for what, shift in shifts.items() if any(shift)}
    return Trial(features, rows(_WINDOW_ROWS), rows(_USUAL_ROWS), planted)


@cache
def flow_trial() -> Trial:
    """The demo's attacks in a smaller network, through the real parser and features."""
    from streamdet._api.format import Roles
    from streamdet._commands import synthetic
    from streamdet._daemon.config.load import load_config
    from streamdet._daemon.plugins.registry import Registry
    from streamdet._engine.features.feature_set import FeatureSet
    from streamdet._engine.settings import Settings

    log = synthetic.zeek_log(synthetic.ordinary(hosts=8) + synthetic.attacks(), labelled=True)
    registry = Registry.installed()
    parser = registry.formats["zeek"](roles=Roles(label="label"))
    parsed = parser.parse(log, 1)
    parsed.extend(parser.finish())
    feature_set = FeatureSet(parsed.batches[0], Settings(), load_config(registry).plugins(registry))
    matrix = np.vstack([feature_set.extract(batch).matrix for batch in parsed.batches])
    labels = np.concatenate([batch.fields["label"].to_numpy() for batch in parsed.batches])
    benign = np.random.default_rng(0).permutation(matrix[labels == synthetic.BENIGN])
    attacks = sorted(set(labels) - {synthetic.BENIGN})
    planted = {
        f"from the {name.replace('_', ' ')}": matrix[labels == name][-2 * _PLANTED_ROWS :] for name in attacks
    }
    return Trial(
        feature_set.features, benign[:_WINDOW_ROWS], benign[-_USUAL_ROWS:], planted, any_will_do=True
    )
