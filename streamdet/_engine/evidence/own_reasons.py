"""What detectors say for themselves. A plugin's slip here must not cost the alert."""

import logging
import math
from itertools import islice

import numpy as np

from streamdet._api.alert import Reason
from streamdet._api.detector import Detector
from streamdet._engine.models.ensemble import Ensemble, FittedDetector, Surprises

_LEAST_SURPRISE = 1.0
_MAX_PER_DETECTOR = 3
_MAX_CHARS = 200

_log = logging.getLogger("streamdet")


def own_cause(
    ensemble: Ensemble, surprises: Surprises, specialist: FittedDetector | None, row: int, values: np.ndarray
) -> int | None:
    """The column that the specialist names, or else a calibrated detector that decided the row's score."""
    deciding = (
        one
        for one in ensemble.members
        if not (one.votes or one.specialist) and surprises.detectors[one.name][row] >= surprises.general[row]
    )
    if (member := specialist or next(deciding, None)) is None:
        return None
    try:
        cause = member.model.cause(values.copy())
        return None if cause is None else [feature.name for feature in ensemble.features].index(cause)
    except Exception as error:
        _log.warning("detector %s could not name its cause: %r", member.name, error)
        return None


def own_reasons(ensemble: Ensemble, surprises: Surprises, row: int, values: np.ndarray) -> tuple[Reason, ...]:
    """From the detectors that found the row strange."""
    reasons: list[Reason] = []
    for member in ensemble.members:
        gives_reasons = type(member.model).reasons is not Detector.reasons
        if gives_reasons and surprises.detectors[member.name][row] >= _LEAST_SURPRISE:
            try:
                reasons += [
                    _plain(one) for one in islice(member.model.reasons(values.copy()), _MAX_PER_DETECTOR)
                ]
            except Exception as error:
                _log.warning("detector %s could not give its reasons: %r", member.name, error)
    return tuple(reasons)


def _plain(reason: Reason) -> Reason:
    return Reason(
        feature=str(reason.feature)[:_MAX_CHARS], value=_value(reason.value), usual=_value(reason.usual)
    )


def _value(value: float | str | None) -> float | str | None:
    """As JSON can hold it: no numpy scalar, no NaN."""
    if value is None or isinstance(value, str):
        return value and value[:_MAX_CHARS]
    return float(f"{float(value):.7g}") if math.isfinite(value) else None
