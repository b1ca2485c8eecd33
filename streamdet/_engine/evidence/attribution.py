"""Which features drove a score, found by asking the models themselves.

Each feature is tried twice: set back to its typical value in the strange row, and planted alone in a
typical row. The first finds what the score needs; the second, what is enough when others overlap with it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from streamdet._api.detector import Feature

MAX_REASONS = 3
_LEAST_SHARE = 0.2
_PROBES_PER_CALL = 8192
_CELLS_PER_CALL = 1 << 21
# A probe costs as much as a row is wide. Of a wider table, only the values farthest from typical are tried.
_MAX_TRIED = 128


def leading_features(
    score: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    typical: np.ndarray,
    spread: np.ndarray,
    plausible: np.ndarray,
    on_theme: np.ndarray,
) -> list[list[int]]:
    """For each row, up to three columns that `plausible` marks, strongest first.

    One of the theme that the evidence was gathered under leads, if it has a real effect: a scan's ports
    are all rare, but that is not the news.
    """
    width = rows.shape[1]
    distance = abs(rows - typical) / spread
    tried = np.lexsort((-distance, ~plausible))[:, :_MAX_TRIED]
    step = max(min(_PROBES_PER_CALL, _CELLS_PER_CALL // width) // (2 * tried.shape[1] + 2), 1)
    effects = np.full(rows.shape, -np.inf)
    for at in range(0, len(rows), step):
        part = slice(at, at + step)
        np.put_along_axis(effects[part], tried[part], _effects(score, rows[part], typical, tried[part]), 1)
    leading = []
    for effect, allowed, themed in zip(effects, plausible, on_theme, strict=True):
        if (effect[allowed] > 0).any():
            effect = np.where(allowed, effect, -np.inf)
        order = np.argsort(-effect, kind="stable").tolist()
        strong = [column for column in order if effect[column] > max(_LEAST_SHARE * effect[order[0]], 0)]
        leader = next((column for column in strong if themed[column]), order[0])
        leading.append([leader, *(column for column in strong if column != leader)][:MAX_REASONS])
    return leading


def beyond_usual(rows: np.ndarray, usual: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    """Where a value could be offered as a reason: not context, and not a count that is low."""
    one_sided = np.array([feature.one_sided for feature in features])
    context = np.array([feature.context for feature in features])
    return np.asarray(~context & np.where(one_sided, rows > usual, rows != usual))


def _effects(
    score: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, typical: np.ndarray, tried: np.ndarray
) -> np.ndarray:
    size, columns = rows.shape
    # The last line of the mask changes nothing, and so gives the two baselines.
    changed = np.pad(tried, ((0, 0), (0, 1)), constant_values=-1)[:, :, None] == np.arange(columns)
    removed = np.where(changed, typical, rows[:, None, :])
    planted = np.where(changed, rows[:, None, :], typical)
    without, alone = score(np.concatenate([removed, planted]).reshape(-1, columns)).reshape(2, size, -1)
    return np.asarray((without[:, -1:] - without[:, :-1]) + (alone[:, :-1] - alone[:, -1:]))
