"""Which column plays which part, decided once for each header."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from streamdet._api.format import FIELD_TYPES, Columns, Roles
from streamdet.parsing import _aliases as aliases
from streamdet.parsing import _events as events
from streamdet.parsing import _flows as flows
from streamdet.parsing._forwarded import Proxies
from streamdet.parsing._roles import find_column, hidden_columns

FLOW_KINDS = ("flow", "firewall")


class Holds(Enum):
    """What is in a column."""

    AMOUNTS = auto()
    CATEGORIES = auto()
    ADDRESSES = auto()
    TIMES = auto()
    IDS = auto()
    UNKNOWN = auto()
    """Empty so far, so it may come to hold numbers or text."""


@dataclass(frozen=True)
class Spelling:
    """How a stream writes its dates and numbers."""

    date_order: str | None = None
    timezone: str = "UTC"
    decimal: str = "."
    numeric_time: str = "epoch"


@dataclass(frozen=True)
class Plan:
    kind: str
    sources: dict[str, str]
    """The column behind each meaning: those of the alias table, and `entity`, `label` and `date`."""
    table: dict[str, Holds] | None
    dropped: frozenset[str]
    """Common fields that the user asked to ignore."""
    asked: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The fields that plugins ask for, each with its columns. In each row the first with a value counts."""
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a column that no record has shown yet, the names that it may come under."""
    proxies: Proxies | None = None
    """Set if requests are to be put down to the clients that proxies name."""

    @property
    def is_flow(self) -> bool:
        return self.kind in FLOW_KINDS

    @property
    def columns(self) -> list[str]:
        """The columns that the format itself has a use for."""
        return list(dict.fromkeys([*self.sources.values(), *(self.table or ())]))

    @property
    def asked_columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.asked.values() for name in names))

    @property
    def numbers(self) -> set[str]:
        """A flow's columns that are used only as numbers."""
        as_text = {name for meaning, name in self.sources.items() if meaning not in flows.NUMBERS}
        return set(self.sources.values()) - as_text if self.is_flow else set()


def meanings_of(kind: str) -> frozenset[str]:
    """What goes into the common fields of this kind of record."""
    return frozenset(
        {"time", "date", "entity", *(aliases.ALIASES if kind in FLOW_KINDS else events.MEANINGS)}
    )


def fixed_plan(kind: str, sources: Mapping[str, str], names: Sequence[str], roles: Roles) -> Plan:
    """For a format that knows which of its columns means what."""
    hidden = {find_column(name, names) for name in (*roles.ignore, roles.label) if name is not None}
    kept = {
        meaning: name
        for meaning, name in sources.items()
        if meaning in ("src", "dst") or not (name in hidden or meaning in roles.ignore)
    }
    if "src" in kept:
        kept.setdefault("entity", kept["src"])
    for role, wanted in (("entity", roles.entity), ("time", roles.time), ("label", roles.label)):
        if wanted is not None and (name := find_column(wanted, names) or sources.get(wanted)):
            kept[role] = name
    return Plan(kind, kept, None, frozenset(roles.ignore))


def behind_proxies(plan: Plan, names: Sequence[str], roles: Roles) -> Plan:
    """For an access log: finds X-Forwarded-For among the columns, and whether to go by it."""
    if plan.kind != "access" or "src" not in plan.sources:
        return plan
    if headers := tuple(filter(aliases.is_forwarded_for, names)):
        plan = with_asked(plan, {"forwarded_for": headers}, names, roles, sparse=False)
    entity = plan.sources.get("entity", "")
    by_header = aliases.is_forwarded_for(entity) and roles.entity is not None
    if not (by_header or roles.trusted_proxies):
        return plan
    return replace(plan, proxies=Proxies(roles.trusted_proxies, by_header or entity == plan.sources["src"]))


def with_asked(plan: Plan, asked: Columns, names: Sequence[str], roles: Roles, *, sparse: bool) -> Plan:
    """Adds the fields that the plan does not give already. A `sparse` log may have columns not in `names`."""
    if not asked:
        return plan
    spelled = {aliases.simplify(name): name for name in reversed(names)}
    hidden = hidden_columns(roles, [*names, *(name for columns in asked.values() for name in columns)])
    found = dict(plan.asked)
    for name, columns in asked.items():
        if name in plan.dropped or name in (*roles.ignore, "time", "label"):
            continue
        if name in plan.sources and name in FIELD_TYPES:
            continue
        present = (
            one if one in names else spelled.get(aliases.simplify(one), one if sparse else None)
            for one in (*found.get(name, ()), *columns)
        )
        usable = [one for one in present if one is not None and aliases.simplify(one) not in hidden]
        if usable:
            found[name] = tuple(dict.fromkeys(usable))
    return replace(plan, asked=found)
