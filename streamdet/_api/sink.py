"""Sinks, which deliver alerts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from pydantic import Field

from streamdet._api.alert import Alert, Severity
from streamdet._api.filters import Behaviours, Networks, Sides
from streamdet._api.options import Component, Options


class DeliveryError(Exception):
    """A sink could not deliver. It is tried again, no sooner than `retry_after_s`, unless this is `final`."""

    def __init__(self, message: str, *, final: bool = False, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.final, self.retry_after_s = final, retry_after_s


class _QueueOptions(Options):
    name: str | None = Field(None, pattern=r"^[\w.-]{1,64}$", description="For messages and metrics")
    min_severity: Severity | None = Field(None, description="Replaces --min-severity")
    behaviour: Behaviours = Field((), description="Only alerts of these behaviours")
    side: Sides = Field((), description="Only alerts about inside, or outside, hosts")
    network: Networks = Field((), description="Only alerts about hosts in these networks")
    queue_size: int = Field(10_000, ge=1, le=1_000_000, description="The most alerts kept while it fails")
    patience_s: float = Field(30, ge=0, description="How long a finished run goes on retrying")


class Sink(Component):
    """One instance per `--sink`, with a queue and a thread of its own. The constructor opens nothing."""

    Options: ClassVar[Any] = _QueueOptions
    batch_size: int = 1
    """The most waiting alerts that `send_many` is given at once."""
    repeat_s: float | None = None
    """Send an incident's alert again this often, for as long as the incident grows."""
    local: ClassVar[bool] = False
    """A pipe or a file: as the only sink it sets the run's pace, and a finished run does not retry."""
    takes_offences: ClassVar[bool] = False
    """It is sent each `Offence`, in the form of an alert about the offender, and no other alerts."""

    def __init_subclass__(cls) -> None:
        # Every sink takes the options of its queue, whatever its own options derive from.
        if issubclass(cls.Options, Options) and not issubclass(cls.Options, _QueueOptions):
            bases = (_QueueOptions,) if cls.Options is Options else (cls.Options, _QueueOptions)
            cls.Options = type("Options", bases, {"__module__": cls.__module__})

    def __init__(self, spec: str, options: Any = None) -> None:
        """Raise `UsageError` for a `spec` that cannot work. It may hold a secret, so do not quote it."""
        super().__init__(options)
        self.spec = spec

    @classmethod
    def accepts(cls, spec: str) -> bool:
        """Whether this class writes to `spec`. By default, whether it starts with `NAME://`."""
        return spec.startswith(f"{cls.name}://")

    def open(self) -> None:
        """Acquire what is needed, or raise `UsageError`. Connect in `send`, where a failure is retried."""

    def send(self, alert: Alert) -> None:
        """Deliver one alert before returning. It is tried again, unless the error is final or a bug."""
        raise NotImplementedError

    def send_many(self, alerts: Sequence[Alert]) -> None:
        """Deliver up to `batch_size` alerts. After an exception, all of them are tried again."""
        for alert in alerts:
            self.send(alert)

    def tend(self, is_excused: Callable[[str, str], bool]) -> None:
        """With `takes_offences`: called between sends, first of all, every second, and last of all.

        `is_excused(offender, behaviour)` tells whom to let off. It is a new object when its answers change.
        """

    def reopen(self) -> None:
        """Called between sends, after SIGHUP: files may have been rotated."""

    def check(self) -> None:
        """Called often, on the main thread. Raise `BrokenPipeError` to end the run: the reader has left."""

    def close(self) -> None:
        """Release what `open` acquired."""
