"""What the user can set in the engine, with the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from typing import Any, Generic, Literal, TypeVar

from streamdet._api.behaviour import Behaviour
from streamdet._api.detector import Detector
from streamdet._api.kind import Kind

_Plugin = TypeVar("_Plugin")


@dataclass(frozen=True)
class Span:
    amount: float
    unit: Literal["records", "seconds"]


@dataclass(frozen=True)
class Choice(Generic[_Plugin]):
    cls: type[_Plugin]
    options: Any = None


@dataclass(frozen=True)
class Plugins:
    detectors: Sequence[Choice[Detector]]
    kinds: Sequence[Choice[Kind]] = ()
    behaviours: Sequence[Choice[Behaviour]] = ()
    """In the order of their features."""
    switched_off: frozenset[str] = frozenset()
    """The names of the other behaviours."""


@dataclass(frozen=True)
class Settings:
    fusion: str = "minavg"
    window: Span = Span(7 * 86400, "seconds")
    """A week, or each Monday would be judged by a Sunday."""
    refit_every: Span | None = None
    """None refits often at first and less as the stream grows."""
    threshold: float | None = None
    """A fused rank. None lets the budget decide."""
    budget_per_day: float = 10
    group: bool = True
    home_nets: tuple[IPv4Network | IPv6Network, ...] = ()
    """Empty works out the inside from the stream."""
    seed: int = 0
    offences: bool = False
    """Whether a sink wants them."""
    leaders: int = 0
    """How many of the most suspicious entities to remember, alerted or not."""
