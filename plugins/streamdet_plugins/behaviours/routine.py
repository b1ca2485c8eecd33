"""What the Internet does to every server stops being news once a few addresses have done it to this one."""

from collections.abc import Mapping

import numpy as np

import streamdet
from streamdet.counting import Saved

_FEW_SOURCES = 3.5
_STEP = 4.0  # so many times louder is another matter
_MAX_STEPS = 3


class Routine(Saved):
    def __init__(self) -> None:
        self._sources, self._crowds = streamdet.Seen("30d", 1 << 15), streamdet.Tally("30d", 1 << 12)

    def parts(self) -> Mapping[str, Saved]:
        return {"sources": self._sources, "crowds": self._crowds}

    def covers(
        self, records: streamdet.Records, loudness: np.ndarray, target: np.ndarray | None = None
    ) -> np.ndarray:
        """Where an outsider is no louder than several others have lately been, at the same `target`.

        `loudness` is a multiple of what is tolerated. An inside host is never routine.
        """
        if not (loud := loudness > 1).any():
            return loud
        loud &= ~records.from_inside & (records.text("src") != "").to_numpy()
        steps = np.minimum(np.log(np.maximum(loudness, 1)) // np.log(_STEP), _MAX_STEPS).astype(np.int64) + 1
        crowd = records.key(steps, steps if target is None else target)
        is_new = self._sources.first(records, records.key(crowd, "entity"), loud)
        return np.asarray(loud & (self._crowds.add(records, crowd, is_new).value > _FEW_SOURCES))
