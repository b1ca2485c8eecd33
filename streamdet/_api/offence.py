"""An offence: what gets an outsider blocked, whether or not it is news."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from streamdet._api.behaviour import Behaviour
from streamdet._api.records import Records

if TYPE_CHECKING:
    import polars as pl


class Offence(Behaviour):
    """A record from outside is one where `measure` gives more than `tolerated`, and it has an `offender`.

    It is no feature and raises no alert. It goes to the sinks that have `takes_offences`, whatever the
    budget, and is not measured if there is none.
    """

    usually: ClassVar[str] = ""

    confirms: ClassVar[Sequence[str]] = ()
    """An incident of one of these behaviours is an offence too, at a record that has an `offender`."""

    def offender(self, records: Records) -> pl.Series:
        """The address or network that is surely behind each record. Empty where it may be somebody else."""
        raise NotImplementedError
