"""The entities with the highest evidence so far, alerted or not."""

from collections.abc import Callable

import numpy as np
import polars as pl

from streamdet._api.alert import Alert
from streamdet.counting._keys import text_keys


class Leaders:
    def __init__(self, size: int) -> None:
        self._size = size
        self._peaks: dict[int, tuple[float, Alert]] = {}

    def contenders(self, keys: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The rows that would change the list: each key's best, if it is good enough."""
        if not self._size:
            return np.empty(0, np.int64)
        full = len(self._peaks) == self._size
        rows = np.flatnonzero(evidence > (min(peak for peak, _ in self._peaks.values()) if full else 0))
        rows = rows[np.argsort(-evidence[rows], kind="stable")]
        best = rows[np.sort(np.unique(keys[rows], return_index=True)[1])[: self._size]]
        return (
            best[[evidence[row] > self._peaks.get(keys[row], (0,))[0] for row in best]] if len(best) else best
        )

    def enter(self, keys: np.ndarray, evidence: np.ndarray, alerts: list[Alert]) -> None:
        if alerts:
            self._peaks |= zip(keys.tolist(), zip(evidence.tolist(), alerts, strict=True), strict=True)
            self._peaks = dict(sorted(self._peaks.items(), key=lambda item: -item[1][0])[: self._size])

    def offer(self, entity: str, evidence: float, tell: Callable[[], Alert]) -> None:
        if self._size:
            keys, weights = text_keys(pl.Series([entity])), np.array([evidence])
            if len(self.contenders(keys, weights)):
                self.enter(keys, weights, [tell()])

    def strongest_first(self) -> list[Alert]:
        return [alert for _, alert in self._peaks.values()]
