"""The public face of a plan: which column is which field, and the batches that follow from that."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from streamdet._api.format import Parsed, Roles
from streamdet.parsing import _aliases as aliases
from streamdet.parsing._asked_fields import text_key
from streamdet.parsing._batches import add_batch
from streamdet.parsing._column_types import plan_from_sample
from streamdet.parsing._events import Text
from streamdet.parsing._guessed_plan import guess_plan
from streamdet.parsing._lines import Cells, Lines
from streamdet.parsing._options import SpellingOptions
from streamdet.parsing._plan import (
    FLOW_KINDS,
    Holds,
    Plan,
    Spelling,
    behind_proxies,
    fixed_plan,
    meanings_of,
    with_asked,
)

# What a flow that got no answer may lack, and so a sample of such flows too.
_OFTEN_ABSENT = ("src_port", "dst_port", "duration", "bytes_out", "bytes_in", "packets_in")
_HOLDS = {
    **{"time": Holds.TIMES, "address": Holds.ADDRESSES, "number": Holds.AMOUNTS},
    **{"text": Holds.CATEGORIES, "id": Holds.IDS},
}


class BatchMaker:
    """Turns cells of text into batches of one kind. It heeds the roles, and adds what plugins ask for.

    `sources` gives the column behind each field, and `names` all the columns of the log. In a `sparse` log,
    as in JSON, a record may have columns that are not among `names`.
    """

    def __init__(
        self,
        kind: str,
        sources: Mapping[str, str],
        names: Sequence[str],
        roles: Roles,
        *,
        timezone: str = "UTC",
        sparse: bool = False,
    ) -> None:
        meanings = meanings_of(kind)
        plan = fixed_plan(kind, {one: sources[one] for one in sources if one in meanings}, names, roles)
        own = {one: (sources[one],) for one in sources if one not in meanings}
        self._adopt(with_asked(plan, own, names, roles, sparse=True), names, roles, sparse)
        self._spelling = Spelling(timezone=timezone)

    @classmethod
    def of_log(
        cls, log: str, usual: Mapping[str, str], names: Sequence[str], roles: Roles, *, sparse: bool = False
    ) -> Self | None:
        """For a log that a `Kind` names, else None. `usual` gives the columns that a sensor's logs share."""
        if (kind := roles.requests.kinds.get(log)) is None:
            return None
        if kind in FLOW_KINDS:
            return cls(kind, usual, names, roles, sparse=sparse)
        # The kind's own column for a field, such as DHCP's client, comes before the usual one.
        own = roles.requests.fields.get(kind, {})
        both = {one: (*own[one], usual[one]) for one in usual if one in own and one != "time"}
        sources = {one: name for one, name in usual.items() if one not in both and (sparse or name in names)}
        plan = fixed_plan(kind, sources, names, roles)
        if "entity" in own and roles.entity is None and "src" in sources:
            both["src"] = (plan.sources.pop("src"),)
            del plan.sources["entity"]
        maker = cls.__new__(cls)
        maker._adopt(with_asked(plan, both, names, roles, sparse=sparse), names, roles, sparse)
        return maker

    @classmethod
    def from_types(
        cls, kind: str, types: Mapping[str, str], roles: Roles, *, table: bool = False, sparse: bool = False
    ) -> Self:
        """Finds the fields by their usual names. Each type is `time`, `address`, `number`, `text` or `id`."""
        columns = {name: _holds(name, type_) for name, type_ in types.items()}
        maker = cls.__new__(cls)
        maker._adopt(guess_plan(columns, roles, kind=kind, as_table=table), list(types), roles, sparse)
        return maker

    @classmethod
    def from_sample(
        cls,
        sample: Mapping[str, Sequence[str]],
        roles: Roles,
        options: SpellingOptions,
        format_name: str,
        *,
        sparse: bool = False,
    ) -> Self:
        """Guesses the kind, the fields and the spelling from some cells of each column.

        Raises `UsageError` where they can be read in two ways, naming the option that settles it.
        """
        plan, spelling = plan_from_sample(sample, roles, options, format_name)
        if sparse and plan.kind == "flow":
            named = aliases.candidates(sample)
            late = {one: aliases.ALIASES[one] for one in _OFTEN_ABSENT if one not in named}
            plan = replace(plan, sources=plan.sources | {one: one for one in late}, spellings=late)
        maker = cls.__new__(cls)
        maker._adopt(plan, list(sample), roles, sparse)
        maker._spelling = spelling
        return maker

    @property
    def columns(self) -> list[str]:
        """The columns that `add` reads. The others need not be cut out of the lines."""
        asked = self._plan.asked_columns
        return list(
            dict.fromkeys([*self._plan.columns, *asked, *map(text_key, asked if self._sparse else ())])
        )

    @property
    def text_columns(self) -> list[str]:
        """The `columns` that reach plugins as they are spelled: categories, and what is asked for."""
        categories = (name for name, holds in (self._plan.table or {}).items() if holds is Holds.CATEGORIES)
        return list(dict.fromkeys([*categories, *self._plan.asked_columns]))

    @property
    def number_columns(self) -> set[str]:
        """The `columns` that are read only as numbers, and which `add` also takes as Float64."""
        return self._plan.numbers - set(self._plan.asked_columns) if self.decimal == "." else set()

    @property
    def decimal(self) -> str:
        """The log's decimal mark."""
        return self._spelling.decimal

    def add(
        self,
        parsed: Parsed,
        lines: Lines,
        cells: Cells,
        record: Callable[[int], dict[str, Any]],
        text: Text | None = None,
    ) -> None:
        """Accounts for each line in `parsed`: as a record, or as rejected for its time or its addresses.

        `record` builds one by its index in `lines`. `text` reads a column in a format with escapes of its
        own; without it, padding is dropped, and markers such as `-` and `N/A` are null.
        """
        add_batch(parsed, self._plan, lines, cells, record, self._spelling, text)

    def _adopt(self, plan: Plan, names: Sequence[str], roles: Roles, sparse: bool) -> None:
        asked = roles.requests.fields_of(plan.kind, is_table=plan.table is not None)
        self._plan = behind_proxies(with_asked(plan, asked, names, roles, sparse=sparse), names, roles)
        self._spelling, self._sparse = Spelling(), sparse


def _holds(name: str, type_: str) -> Holds:
    if type_ != "time" and aliases.is_row_id(name):
        return Holds.IDS
    return Holds.CATEGORIES if type_ == "number" and aliases.is_code(name) else _HOLDS[type_]
