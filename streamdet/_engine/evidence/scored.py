"""Rows with their surprises."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from streamdet._api.format import Batch
from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.features.rows import Rows
from streamdet._engine.features.stories import Narrator
from streamdet._engine.models.ensemble import Ensemble, FittedDetector, Surprises

OWN, FAILED, ORDINARY = range(3)

_LEAST_SHARE = 0.5


@dataclass(frozen=True)
class ScoredRows:
    """A run of a batch's rows that one ensemble scored."""

    batch: Batch
    offset: int
    first_index: int
    rows: Rows
    feature_set: FeatureSet
    ensemble: Ensemble
    surprises: Surprises

    @property
    def place(self) -> slice:
        return slice(self.offset, self.offset + len(self.rows.clock))

    def themes(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A key and the concern of these rows' themes."""
        feature_set, (chosen, share) = self.feature_set, self._chief_features(at)
        by_subject = np.array([theme.by_subject for theme in feature_set.themes])
        concerns = np.array([theme.concern for theme in feature_set.themes])
        keys = feature_set.theme_numbers[chosen] + by_subject[chosen] * self.rows.subjects[at]
        return keys, concerns[chosen] * share

    def on_theme(self, at: np.ndarray) -> np.ndarray:
        """For each of these rows, which features have its theme."""
        numbers = self.feature_set.theme_numbers
        return np.asarray(numbers[self._chief_features(at)[0], None] == numbers)

    def remoteness(self, at: np.ndarray) -> np.ndarray:
        """How far each of these strange rows is from the deed itself: `OWN`, `FAILED` or `ORDINARY`.

        While a host scans, a count of all its failures makes its every row strange. The scan's own rows
        stand out as well in a count by their port or peer.
        """
        is_scoped = np.array([bool(self.feature_set.scopes.get(name)) for name in self.feature_set.names])
        on_theme = self.on_theme(at)
        deviations = self.ensemble.deviations(self.rows.matrix[at]) * on_theme
        stands_out = (deviations * is_scoped).max(axis=1) >= _LEAST_SHARE * deviations.max(axis=1)
        failed = np.zeros(len(at), bool)
        if "failed" in self.batch.fields.columns:
            failed = self.batch.fields["failed"][self.offset + at].eq_missing(True).to_numpy()
        return np.select([stands_out | ~(on_theme & is_scoped).any(axis=1), failed], [OWN, FAILED], ORDINARY)

    def narrator(self, row: int) -> Narrator:
        features, usual = self.rows.matrix[row], self.ensemble.usual
        return Narrator(self.feature_set, self.batch, self.rows, self.offset + row, features, usual)

    def _chief_features(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's most deviant feature, allowing for concern, and how far it accounts for the row.

        A row that is strange for its rare address must not count as an upload for sending a little.
        """
        deviations = self.ensemble.deviations(self.rows.matrix[at])
        weights = np.array([min(theme.concern, 1) for theme in self.feature_set.themes], np.float32)
        chosen = (deviations * weights).argmax(axis=1)
        own, largest = deviations[np.arange(len(at)), chosen], deviations.max(axis=1)
        return chosen, np.where(own < largest, own.clip(0) / largest.clip(1e-9), 1)

    def episode_key(self, specialist: FittedDetector | None, episode: int) -> Hashable:
        return self.batch.kind, specialist and specialist.name, episode
