"""Checks an estimator's parameters when it is fitted. scikit-learn's own way of doing so is private."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


class ParameterError(ValueError, TypeError):
    """Both, like the error that scikit-learn's estimators raise."""


@dataclass(frozen=True)
class Allowed:
    """One kind of value that a parameter may have."""

    description: str
    admits: Callable[[Any], bool]


def check_parameters(estimator: object, allowed: Mapping[str, Sequence[Allowed]]) -> None:
    for name, kinds in allowed.items():
        value = getattr(estimator, name)
        if not any(kind.admits(value) for kind in kinds):
            raise ParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{' or '.join(kind.description for kind in kinds)}. Got {value!r} instead."
            )


def one_of(*words: str) -> Allowed:
    listed = ", ".join(map(repr, words))
    return Allowed(
        listed if len(words) == 1 else f"one of {listed}",
        lambda value: isinstance(value, str) and value in words,
    )


def integer_from(least: int) -> Allowed:
    return _within(Integral, f"an integer of at least {least}", lambda value: value >= least)


def _within(kind: type, description: str, holds: Callable[[Any], bool]) -> Allowed:
    return Allowed(description, lambda value: isinstance(value, kind) and holds(value))


NONE = Allowed("None", lambda value: value is None)
BOOLEAN = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
LABEL = Allowed("a number, a string or a boolean", lambda value: isinstance(value, Real | str | np.bool_))
POSITIVE = _within(Real, "a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = _within(Real, "a finite number of at least 0", lambda value: 0 <= value < math.inf)
SHARE = _within(Real, "a number in [0, 1]", lambda value: 0 <= value <= 1)
OPEN_SHARE = _within(Real, "a number in (0, 1)", lambda value: 0 < value < 1)
RANDOM_STATE = (
    _within(Integral, "an integer in [0, 2**32)", lambda value: 0 <= value < 1 << 32),
    Allowed("a numpy.random.RandomState", lambda value: isinstance(value, np.random.RandomState)),
    NONE,
)
