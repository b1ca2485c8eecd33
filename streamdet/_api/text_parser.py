"""What a line format and a message parser share: how a line of text becomes a record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from streamdet._api.kind import Fields
from streamdet._api.options import Component

if TYPE_CHECKING:
    import polars as pl

Patterns = str | Sequence[str] | Mapping[str, Mapping[str, object]]


class TextParser(Component):
    """Give a `pattern`, or define `read` or `read_many`. With both, the method gets the lines that match."""

    kind: ClassVar[str]
    """The kind of record that it makes, such as `dns` or `firewall`."""
    pattern: ClassVar[Patterns] = ()
    """A regular expression, or several, of which the first that is found in the text counts. As the keys of a
    dict, each has constants: `{"denied (?P<src>\\S+)": {"failed": True}}`.

    Each named group is a column, and one named like a field is that field. A group named `pairs` is split
    into `key=value` columns. Matching takes linear time, so there is no look-around or back-reference."""
    fields: ClassVar[Fields] = ()
    """The fields that come from a method or from `pairs`, or whose columns have other names:
    `("src", "user")`, or `{"src": "srcip"}`."""

    def read(self, text: str) -> Mapping[str, Any] | None:
        """The columns of one line, or None if it is not for this parser."""
        raise NotImplementedError

    def read_many(self, rows: pl.DataFrame) -> Mapping[str, pl.Series]:
        """Like `read`, but quicker, for many lines. A row that is all null is not for this parser.

        `rows` has the column `text`, the pattern's groups, and a message's `host`, `program` and `pid`.
        """
        raise NotImplementedError
