"""Labelled rows for supervised detectors: a bounded sample of each class of history, and verdicts."""

import numpy as np

from streamdet._engine.models.window import lottery

_ROWS_PER_CLASS = 2048


class Examples:
    def __init__(self, columns: int, seed: int) -> None:
        self._seed = seed
        self._seen = 0
        self._numbers = [np.empty(0), np.empty(0)]
        self._history = [np.empty((0, columns), np.float32)] * 2
        self._verdicts = list(self._history)

    def add(self, matrix: np.ndarray, is_attack: np.ndarray) -> None:
        drawn, _ = lottery(self._seed, self._seen, len(matrix))
        self._seen += len(matrix)
        for label in (0, 1):
            numbers = np.concatenate([self._numbers[label], drawn[is_attack == label]])
            lowest = np.argsort(numbers)[:_ROWS_PER_CLASS]
            self._numbers[label] = numbers[lowest]
            self._history[label] = np.concatenate([self._history[label], matrix[is_attack == label]])[lowest]

    def set_verdicts(self, matrix: np.ndarray, is_attack: np.ndarray) -> None:
        """NaN stands for a feature that is newer than the verdict."""
        by_class = [matrix[is_attack == label] for label in (0, 1)]
        self._verdicts = [rows[:: len(rows) // _ROWS_PER_CLASS + 1] for rows in by_class]

    def beside(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The examples and the window, which is presumed normal, with which rows are attacks."""
        normal, attacks = (np.concatenate(parts) for parts in zip(self._history, self._verdicts, strict=True))
        rows = np.concatenate([window, normal, attacks])
        rows = np.where(np.isnan(rows), np.median(window, axis=0), rows)
        return rows, np.arange(len(rows)) >= len(window) + len(normal)
