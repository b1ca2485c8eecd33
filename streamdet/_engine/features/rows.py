"""A batch as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamdet._engine.features.hits import Hits
from streamdet._engine.features.offences import Offences
from streamdet._engine.features.parties import Parties
from streamdet.counting._counters import Count

_PER_ROW = ("matrix", "clock", "entities", "subjects", "activity", "concern", "passed_on")


@dataclass(frozen=True)
class Rows:
    matrix: np.ndarray
    clock: np.ndarray
    entities: np.ndarray
    """A key per row; all the same where the log has no entity."""
    subjects: np.ndarray
    """A key for whom the entity was dealing with."""
    activity: np.ndarray
    """How many records the row's entity has made lately."""
    concern: np.ndarray
    """How much the row's surprise counts as evidence."""
    passed_on: np.ndarray
    """The row's entity only did it for a client."""
    parties: Parties
    measured: Sequence[Count] = ()
    """Each column in the log's own units. This and what follows are for the whole batch, even in a slice."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    hits: Hits | None = None
    offences: Sequence[Offences] = ()

    def __getitem__(self, part: slice) -> Rows:
        return replace(self, **{name: getattr(self, name)[part] for name in _PER_ROW})
