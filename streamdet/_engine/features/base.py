"""What the engine needs from a set of features."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from streamdet._api.alert import Reason
from streamdet._api.detector import Feature
from streamdet._api.format import Batch


@dataclass(frozen=True)
class Rows:
    """A batch as numbers."""

    matrix: np.ndarray
    clock: np.ndarray
    entities: np.ndarray
    """A key per row; all the same where the log has no entity."""
    subjects: np.ndarray
    """A key for whom the entity was dealing with: for flows, the destination and port."""
    activity: np.ndarray
    """How many records the row's entity has made lately."""
    concern: np.ndarray
    """From 0 to 1: how much the row's surprise counts as evidence."""

    def __getitem__(self, part: slice) -> "Rows":
        return Rows(*(column[part] for column in vars(self).values()))


@dataclass(frozen=True)
class Theme:
    """A sort of behaviour. An entity's evidence is kept by theme, so that one sort cannot mask another."""

    name: str
    concern: float = 1.0
    """How much it counts as evidence."""
    by_subject: bool = False
    """The same behaviour towards another subject is another incident."""


@dataclass(frozen=True)
class Story:
    behaviour: str
    theme: Theme
    summary: str
    reasons: tuple[Reason, ...]


class FeatureSet(Protocol):
    features: tuple[Feature, ...]
    themes: tuple[Theme, ...]
    """One for each feature."""

    def extract(self, batch: Batch) -> Rows:
        """Describe each record by itself and those before it."""

    def tell(self, fields: dict[str, Any], row: np.ndarray, usual: np.ndarray, leading: list[int]) -> Story:
        """Put into words a record with these common fields, whose score the `leading` features drove."""
