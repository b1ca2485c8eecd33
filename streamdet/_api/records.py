"""What behaviours read: a batch's fields by name, and what trackers have made of them."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from streamdet.counting._counters import Count
from streamdet.counting._table import Saved

if TYPE_CHECKING:
    import polars as pl

_Result = TypeVar("_Result")


class Records(Protocol):
    """Records of one kind, in order. Everything that it gives has one value for each of them."""

    kind: str
    clock: np.ndarray
    """Seconds of event time since the first record of this kind. It never goes back."""
    position: np.ndarray
    """Each record's number among those of all kinds."""
    is_early: np.ndarray
    """It is among the first of its kind, which are too few for the detectors to score."""
    entities: np.ndarray
    """A key for whom each record is about."""

    def __len__(self) -> int: ...

    def text(self, name: str) -> pl.Series:
        """A field as text, empty where the log does not say."""

    def number(self, name: str, missing: float = 0.0) -> np.ndarray:
        """A field as numbers. True is 1."""

    def matches(self, name: str, pattern: str) -> np.ndarray:
        """Where a regular expression, in the syntax of Rust's regex crate, is found in a field."""

    def key(self, *parts: str | pl.Series | np.ndarray) -> np.ndarray:
        """What to count by: field names, columns of text, or other keys."""

    @property
    def from_inside(self) -> np.ndarray:
        """The source is in the user's network."""

    @property
    def to_inside(self) -> np.ndarray:
        """The destination is in the user's network."""

    @property
    def to_group(self) -> np.ndarray:
        """The destination is a multicast group, or everyone."""

    @property
    def activity(self) -> Count:
        """The entity's records of this kind in the last ten minutes."""

    def tracked(self, tracker: type[Tracker[_Result]]) -> _Result:
        """What a tracker makes of these records. Ask for it in every batch, or it misses some."""

    def note(self, **columns: pl.Series | np.ndarray) -> None:
        """Adds words that sentences may use."""

    def file_under(self, key: np.ndarray, where: np.ndarray, activity: np.ndarray | None = None) -> None:
        """Gathers these records' evidence under a key, and not their entity: an outage under its site."""


class WithCounters:
    """Each instance gets its own copy of the counters that its class declares."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        for name in dir(type(self)):
            if isinstance(declared := getattr(type(self), name, None), Saved):
                setattr(self, name, copy.deepcopy(declared))


def counters_of(owner: WithCounters) -> Iterator[tuple[str, Saved]]:
    return ((name, value) for name, value in vars(owner).items() if isinstance(value, Saved))


class Tracker(WithCounters, Generic[_Result]):
    """Counting that several behaviours share. Each kind has one instance, which sees each batch once."""

    name: ClassVar[str]
    """Its counters are saved under this."""
    across_kinds: ClassVar[bool] = False
    """All kinds share one instance. It gets the batches of a stretch of time in their kinds' `order`, each
    whole, so it should give a record only what had been logged before its `position`."""

    def measure(self, records: Records) -> _Result:
        raise NotImplementedError
