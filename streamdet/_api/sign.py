"""A sign: a behaviour that is weighed by how few hosts show it, from the first record on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from streamdet._api.behaviour import Behaviour
from streamdet._api.records import Records

if TYPE_CHECKING:
    import polars as pl


class Sign(Behaviour):
    """A record shows it where `measure` gives more than `tolerated`. It is no column of the window.

    It weighs -log10 of the share of hosts' days that show it, and one more for each tenfold past
    `tolerated`, up to two. The signs of one host add up, most of all where they concern one peer, and 4 is
    enough to alert. Signs of one `theme` with one peer count once.

    Begin `says` with `{who}` and call the other party `{peer}`, so that sentences can be joined.
    """

    usually: ClassVar[str] = ""

    prior: ClassVar[float] = 0.01
    """The share of ordinary hosts' days that show it. The site's own share replaces it as that is learned."""
    learns: ClassVar[bool] = True
    """False keeps the prior, for what is no less serious where it is common."""
    rated_by: ClassVar[Sequence[str]] = ()
    """Fields or notes for each of whose values the site's share is learned apart, as for a signature."""

    def host(self, records: Records) -> pl.Series:
        """Whose case each record belongs to."""
        return records.text("entity")

    def peer(self, records: Records) -> pl.Series:
        """With whom, by name or address. Empty for a sign that is about the host alone."""
        return records.text("dst")

    def prior_of(self, record: Mapping[str, Any]) -> float:
        """For one record that shows it, given its fields, notes and `value`. Above 1 weighs below 0."""
        return self.prior
