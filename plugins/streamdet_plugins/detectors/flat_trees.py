"""Half-space trees as arrays. They learn and score as river's do, without its slow import."""

from random import Random

import numpy as np

from streamdet.counting import kernel

_PADDING = 0.15  # of a range, at each end, where it is not cut
_THIN_SHARE = 0.1  # of a window; a path ends at a node with fewer rows


class FlatTrees:
    """For rows within 0 and 1. The children of node i are 2i + 1 and 2i + 2."""

    def __init__(self, width: int, n_trees: int, height: int, window_size: int, seed: int) -> None:
        self._height, self._window_size, self._forks = height, window_size, 2**height - 1
        self._columns = np.zeros((n_trees, self._forks), np.uint32)
        self._cuts = np.zeros(self._columns.shape)
        random = Random(seed)
        for tree in range(n_trees):
            self._grow(random, tree, 0, [0.0] * width, [1.0] * width, [1.0] * width)
        self._window = np.empty((0, n_trees), np.uint32)
        """The leaves of the rows that have been learned since the last full window."""
        self._leaf_totals: np.ndarray | None = None

    @property
    def rows_needed(self) -> int:
        """Before it can score."""
        return self._window_size - len(self._window) if self._leaf_totals is None else 0

    def learn(self, rows: np.ndarray) -> None:
        leaves = np.concatenate([self._window, self._leaves(rows)])
        if full := len(leaves) // self._window_size * self._window_size:
            self._leaf_totals = self._totals(leaves[full - self._window_size : full])
        self._window = leaves[full:]

    def score(self, rows: np.ndarray) -> np.ndarray:
        assert self._leaf_totals is not None
        trees, totals = len(self._cuts), np.zeros(len(rows))
        _add_up(self._leaves(rows), self._leaf_totals, totals)
        return np.asarray(1 - totals / (trees * self._window_size * (2 ** (self._height + 1) - 1)))

    def _grow(
        self, random: Random, tree: int, node: int, lows: list[float], highs: list[float], spans: list[float]
    ) -> None:
        if node >= self._forks:
            return
        (column,) = random.choices(range(len(spans)), spans)
        low, high, span = lows[column], highs[column], spans[column]
        cut = random.uniform(low + _PADDING * span, high - _PADDING * span)
        self._columns[tree, node], self._cuts[tree, node] = column, cut
        for child, (start, end) in enumerate(((low, cut), (cut, high)), 2 * node + 1):
            lows[column], highs[column], spans[column] = start, end, end - start
            self._grow(random, tree, child, lows, highs, spans)
        lows[column], highs[column], spans[column] = low, high, span

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        nodes = np.zeros((len(rows), len(self._cuts)), np.uint32)
        _walk(np.ascontiguousarray(rows), self._columns, self._cuts, self._height, nodes)
        nodes -= self._forks
        return nodes

    def _totals(self, leaves: np.ndarray) -> np.ndarray:
        """By tree and leaf, the sum of mass * 2 ** depth down its path, up to the first thin node."""
        masses = np.array([np.bincount(own, minlength=2**self._height) for own in leaves.T], np.float64)
        totals, walking = np.zeros(masses.shape), np.ones(masses.shape, bool)
        for depth in range(self._height + 1):
            level = masses.reshape(len(masses), 2**depth, -1).sum(axis=2)
            level = level.repeat(2 ** (self._height - depth), axis=1)
            totals += walking * level * 2**depth
            walking &= level >= _THIN_SHARE * self._window_size
        return totals


@kernel
def _walk(rows: np.ndarray, columns: np.ndarray, cuts: np.ndarray, height: int, nodes: np.ndarray) -> None:
    for row in range(len(rows)):
        # All trees step together, so the processor can overlap their look-ups.
        for _ in range(height):
            for tree in range(len(columns)):
                node = nodes[row, tree]
                nodes[row, tree] = 2 * node + 1 + (rows[row, columns[tree, node]] >= cuts[tree, node])


@kernel
def _add_up(leaves: np.ndarray, leaf_totals: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(leaves)):
        for tree in range(len(leaf_totals)):
            totals[row] += leaf_totals[tree, leaves[row, tree]]
