"""A behaviour: what to count, over which records, and the sentence that tells it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from streamdet._api.kind import Fields
from streamdet._api.options import Component, Options
from streamdet._api.records import Records, WithCounters
from streamdet.counting._counters import Count

if TYPE_CHECKING:
    import polars as pl


Stage = Literal["discovery", "access", "delivery", "control", "persistence", "movement", "theft", "impact"]


class BehaviourOptions(Options):
    enabled: bool = True
    minimum: float = Field(0, ge=0, description="Values below this count as nothing")


class Behaviour(WithCounters, Component):
    """Measures each record, and detectors get that as the feature `name`. Only high values are suspicious.

    Each kind of record has an instance. Its counters are saved and restored under their declared names.
    """

    Options: ClassVar[Any] = BehaviourOptions

    kinds: ClassVar[Sequence[str]] = ()
    """The kinds of record that it reads. `table` stands for every log that is read as a table."""
    fields: ClassVar[Fields] = ()
    """The columns that it reads besides those that its kinds have, as in `Kind.fields`."""

    says: ClassVar[str] = ""
    """A sentence, in which `{who}`, `{value}`, `{when}`, `{s}` for a plural, and the record's fields are
    filled in. `{NAME:count}`, `{NAME:bytes}` and `{NAME:seconds}` word a number."""
    usually: ClassVar[str] = "usually no more than {usual}"
    """Follows it in brackets, unless this is empty."""
    unit: ClassVar[Literal["count", "bytes", "seconds"]] = "count"
    reported_as: ClassVar[str] = ""
    """The `behaviour` field of its alerts. By default its name."""
    cites: ClassVar[Sequence[str]] = ()
    """Other behaviours whose values are among its alert's reasons."""
    gives_way_to: ClassVar[Sequence[str]] = ()
    """Behaviours of which it is a side effect. One that is ten times its usual tells the alert instead."""

    tolerated: ClassVar[float] = 0.0
    """Values up to this are all alike: the feature is log(value / tolerated), or zero."""
    step: ClassVar[float] = 1.0
    """Without `tolerated`, the feature is log(1 + value / step)."""
    resolution: ClassVar[float] = 0.15
    """Smaller differences in the feature mean nothing. 0.7 is a doubling."""
    context: ClassVar[bool] = False
    apart: ClassVar[bool] = False
    """These two are as in `Feature`."""

    theme: ClassVar[str] = ""
    """One entity's behaviours of one theme are one incident. By default `reported_as`."""
    concern: ClassVar[float] = 1.0
    """How much its surprise counts as evidence."""
    by_subject: ClassVar[bool] = False
    """The same towards another subject, such as another server, is another incident."""
    scope: ClassVar[Sequence[str]] = ()
    """The fields that it is counted by, besides the entity. An `ok` verdict excuses only those values."""

    stage: ClassVar[Stage | None] = None
    """The part of an intrusion that it would be. Different stages on one host reinforce one another."""
    technique: ClassVar[str] = ""
    """Its number in MITRE ATT&CK, such as `T1046`."""
    check: ClassVar[str] = ""
    """What to check first, in a line. By default that of its stage."""
    alerts_alone: ClassVar[bool] = True
    """False for what only adds to a host's case."""

    def __init_subclass__(cls) -> None:
        # Every behaviour can be switched off, whatever its own options derive from.
        if issubclass(cls.Options, Options) and not issubclass(cls.Options, BehaviourOptions):
            bases = (BehaviourOptions,) if cls.Options is Options else (cls.Options, BehaviourOptions)
            cls.Options = type("Options", bases, {"__module__": cls.__module__})
        for name in ("kinds", "cites", "gives_way_to", "scope", "rated_by", "confirms"):
            if isinstance(one := getattr(cls, name, ()), str):  # ("dns") is an easy slip
                setattr(cls, name, (one,))

    def measure(self, records: Records) -> Count | np.ndarray | pl.Series:
        """A number for each record, from it and those before it. True is 1."""
        raise NotImplementedError

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        """Whether what the detectors found in this record only adds to its host's case."""
        return not self.alerts_alone

    def sentence(self, record: Mapping[str, Any]) -> str:
        """Chooses the words, given the record's fields and its behaviours' values. Put no log text in it."""
        return self.says
