"""The plan for a log whose format does not say what its columns mean."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping

from streamdet._api.format import Roles
from streamdet.parsing import _aliases as aliases
from streamdet.parsing import _flows as flows
from streamdet.parsing._plan import Holds, Plan, fixed_plan
from streamdet.parsing._roles import find_column
from streamdet.parsing._second_labels import without_second_labels


def guess_plan(
    columns: Mapping[str, Holds], roles: Roles, *, kind: str | None = None, as_table: bool = False
) -> Plan:
    """Without a `kind`, the columns' names show what the records are."""
    entity, time, label = (
        None if wanted is None else find_column(wanted, columns)
        for wanted in (roles.entity, roles.time, roles.label)
    )
    hidden = {label, *(find_column(name, columns) for name in roles.ignore)}
    usable = {
        name: holds for name, holds in columns.items() if name not in hidden and not aliases.is_label(name)
    }
    sources = _by_name(usable)
    is_flow = not as_table and "src" in sources and "dst" in sources
    time = time or sources.get("time") or _first(usable, Holds.TIMES)
    if not as_table and (told := kind or aliases.event_kind(usable)) in aliases.EVENT_ALIASES:
        found = aliases.candidates(usable, aliases.EVENT_ALIASES[told])
        parts = {"time": time, "date": _date_beside(time, usable)}
        named = {part: name for part, name in parts.items() if name is not None}
        named |= {meaning: names[0] for meaning, names in found.items()}
        return fixed_plan(told, named, list(columns), roles)
    entity = entity or sources.get("src") or _only_address(usable, sources)
    if not is_flow:
        sources = {}
    if time is None or not sources.keys().isdisjoint(flows.DURATIONS):
        sources.pop("end", None)
    parts = {"time": time, "date": _date_beside(time, usable), "entity": entity, "label": label}
    sources |= {part: name for part, name in parts.items() if name is not None}
    if is_flow:
        return Plan("flow", sources, None, frozenset(roles.ignore) | _fields_behind(hidden, columns))
    usable = without_second_labels(usable, roles, sources.values())
    table: dict[str, Holds] = {
        name: holds
        for name, holds in usable.items()
        if holds not in (Holds.TIMES, Holds.IDS) and name not in sources.values()
    }
    if not table and entity is not None:
        table = {entity: Holds.ADDRESSES}
    return Plan((as_table and kind) or _table_kind(usable), sources, table, frozenset())


def _fields_behind(hidden: set[str | None], columns: Iterable[str]) -> set[str]:
    """A field goes with its best column: ignoring `orig_bytes` must not bring in `orig_ip_bytes`."""
    meanings = (meaning for meaning, names in aliases.candidates(columns).items() if names[0] in hidden)
    return {"duration" if meaning in flows.DURATIONS else meaning for meaning in meanings}


def _by_name(columns: Mapping[str, Holds]) -> dict[str, str]:
    def fits(meaning: str, name: str) -> bool:
        if meaning in ("time", "end"):
            return columns[name] is Holds.TIMES
        return columns[name] is Holds.ADDRESSES or not aliases.is_vague(name)

    fitting = {
        meaning: [name for name in names if fits(meaning, name)]
        for meaning, names in aliases.candidates(columns).items()
    }
    return {meaning: names[0] for meaning, names in fitting.items() if names}


def _first(columns: Mapping[str, Holds], wanted: Holds) -> str | None:
    return next((name for name, holds in columns.items() if holds is wanted), None)


def _only_address(columns: Mapping[str, Holds], sources: Mapping[str, str]) -> str | None:
    found = [
        name for name, holds in columns.items() if holds is Holds.ADDRESSES and name != sources.get("dst")
    ]
    return found[0] if len(found) == 1 else None


def _date_beside(time: str | None, columns: Mapping[str, Holds]) -> str | None:
    """Some logs give the day and the time of day a column each."""
    if time is None or aliases.simplify(time) != "time":
        return None
    return next((name for name in columns if aliases.simplify(name) == "date"), None)


def _table_kind(names: Iterable[str]) -> str:
    signature = " ".join(sorted(map(aliases.simplify, names)))
    return f"table-{hashlib.sha256(signature.encode()).hexdigest()[:8]}"
