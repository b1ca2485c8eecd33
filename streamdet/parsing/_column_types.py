"""Learns from a sample of rows what each column holds, and how dates and numbers are spelled."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence

from streamdet._api.errors import UsageError
from streamdet._api.format import Roles
from streamdet.parsing import _aliases as aliases
from streamdet.parsing import _times as times
from streamdet.parsing import _values as values
from streamdet.parsing._guessed_plan import guess_plan
from streamdet.parsing._options import SpellingOptions
from streamdet.parsing._plan import Holds, Plan, Spelling
from streamdet.parsing._roles import check_roles, find_column

Sample = Mapping[str, Sequence[str]]
"""Each column's cells."""

_CLOCK_ONLY = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
_YYYYMMDD = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d")
_DAYS_2000_TO_2050 = (36_526, 54_789)
_YEARS_1990_TO_2100 = (631_152_000, 4_102_444_800)


def plan_from_sample(
    sample: Sample, roles: Roles, options: SpellingOptions, format_name: str
) -> tuple[Plan, Spelling]:
    """Raises `UsageError` where the sample can be read in two ways, naming the option that settles it."""
    check_roles(roles, list(sample))
    present = {name: [c.strip() for c in cells if not values.is_missing(c)] for name, cells in sample.items()}
    columns = _classify(present, roles, options)
    plan = guess_plan(columns, roles, as_table=options.as_table)
    if plan.table == {}:
        raise UsageError("no column is left to learn from, only times, ids, labels and ignored ones.")
    for end in ("src", "dst") if plan.is_flow else ():
        if f"{end}_port" not in plan.sources and _mostly(present[plan.sources[end]], values.SOCKET.fullmatch):
            plan.sources[f"{end}_port"] = plan.sources[end]
    setting = f"--set formats.{format_name}"
    stamps = present.get(plan.sources.get("time", ""), [])
    if "date" in plan.sources and _mostly(stamps, _CLOCK_ONLY.fullmatch):
        stamps = present[plan.sources["date"]]
    else:
        plan.sources.pop("date", None)
    if stamps and all(times.seconds_of(cell, None, options.timezone) == times.UNREADABLE for cell in stamps):
        name = plan.sources["time"]
        if advice := times.unknown_zone(stamps[0]):
            raise UsageError(f"{stamps[0][:40]!r} {advice}, as in {setting}.timezone=Asia/Shanghai.")
        raise UsageError(
            f"{stamps[0][:40]!r} in column {name!r} is not a date and time from 1970 on; "
            f"name the right column with --time, or do without with --ignore {name!r}."
        )
    order = options.date_order or _date_order(stamps, plan, setting)
    table = plan.table or {name: holds for name, holds in columns.items() if plan.kind != "flow"}
    numeric = [name for name in plan.columns if table.get(name, Holds.AMOUNTS) is Holds.AMOUNTS]
    counts = {name for meaning, name in plan.sources.items() if meaning.startswith(("bytes", "packets"))}
    marks = {"point": ".", "comma": ",", None: None}
    decimal = marks[options.decimal] or _decimal({name: present[name] for name in numeric}, counts, setting)
    numeric_time = options.numeric_time or _numeric_time(stamps, setting)
    return plan, Spelling(order, options.timezone, decimal, numeric_time)


def is_date(cell: str) -> bool:
    return values.number(cell) is None and times.seconds_of(cell) < times.UNREADABLE


def is_recent_epoch(cell: str) -> bool:
    return _YEARS_1990_TO_2100[0] <= times.seconds_of(cell) < _YEARS_1990_TO_2100[1]


def _mostly(cells: Sequence[str], test: Callable[[str], object], share: float = 0.5) -> bool:
    return sum(bool(test(cell)) for cell in cells) > share * len(cells)


def _classify(present: Sample, roles: Roles, options: SpellingOptions) -> dict[str, Holds]:
    columns = {name: _holds(name, cells) for name, cells in present.items()}
    flow = aliases.names_flows(present)
    named = aliases.candidates(present)
    for name in named.get("time", []):
        if options.numeric_time or _may_be_the_time(present[name], flow):
            columns[name] = Holds.TIMES
            break
    if roles.time is not None and (chosen := find_column(roles.time, present)):
        columns[chosen] = Holds.TIMES
    return columns


def _may_be_the_time(cells: Sequence[str], flow: bool) -> bool:
    """A column called `time` can also hold "Lunch", or how long a request took."""
    numbers = [value for value in map(values.number, cells) if value is not None]
    if len(numbers) * 2 > len(cells):
        rising = len(set(numbers)) > 2 and numbers == sorted(numbers)
        dated = any(_mostly(cells, test) for test in (is_recent_epoch, _YYYYMMDD.fullmatch))
        return flow or rising or dated or _mostly(cells, _may_be_spreadsheet_day, share=0.9)
    return not cells or _mostly(cells, re.compile(r"\d").search)


def _holds(name: str, cells: Sequence[str]) -> Holds:
    if aliases.is_row_id(name):
        return Holds.IDS
    if _mostly(cells, values.read_address):
        return Holds.ADDRESSES
    if not cells:
        return Holds.CATEGORIES if aliases.is_code(name) else Holds.UNKNOWN
    if _mostly(cells, lambda cell: values.number(cell) is not None):
        if aliases.is_timely(name) and _mostly(cells, is_recent_epoch):
            return Holds.TIMES
        coded = aliases.is_code(name) or _mostly(cells, re.compile(r"0[0-9]+$|0x").match, share=0.2)
        return Holds.CATEGORIES if coded else Holds.AMOUNTS
    return Holds.TIMES if _mostly(cells, is_date) else Holds.CATEGORIES


def _date_order(stamps: Sequence[str], plan: Plan, setting: str) -> str | None:
    readable = {
        order: sum(math.isfinite(times.seconds_of(cell, order)) for cell in stamps)
        for order in ("dmy", "mdy")
    }
    if readable["dmy"] != readable["mdy"]:
        return max(readable, key=readable.__getitem__)
    if aliases.simplify(plan.sources.get("duration_us", "")) == "flowduration":
        return "dmy"  # CICFlowMeter writes the day first.
    for cell in stamps:
        if times.seconds_of(cell) == times.AMBIGUOUS:
            raise UsageError(
                f"the date {cell!r} could have the day or the month first; "
                f"say which with {setting}.date_order=dmy or {setting}.date_order=mdy."
            )
    return None


def _numeric_time(stamps: Sequence[str], setting: str) -> str:
    if _mostly(stamps, _YYYYMMDD.fullmatch, share=0.9):
        return "yyyymmdd"
    if _mostly(stamps, _may_be_spreadsheet_day, share=0.9):
        raise UsageError(
            f"the time {stamps[0]!r} could be a spreadsheet's count of days or a count of seconds; "
            f"say which with {setting}.numeric_time=spreadsheet or {setting}.numeric_time=epoch."
        )
    return "epoch"


def _may_be_spreadsheet_day(cell: str) -> bool:
    return _DAYS_2000_TO_2050[0] <= (values.number(cell) or 0) < _DAYS_2000_TO_2050[1]


def _decimal(columns: Sample, counts: set[str], setting: str) -> str:
    """`counts` names the columns that hold whole numbers, where 1.234 can only be thousands."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for name, cells in columns.items():
        for cell in cells:
            mark = max(votes, key=cell.rfind)
            if mark not in cell or (as_point := values.number(cell, ".")) is None:
                continue
            either_way = as_point != values.number(cell, ",")
            # An export may write a whole number with three zeros for decimals.
            if either_way and (name not in counts or cell.endswith("000")):
                doubtful = doubtful or ((name, cell) if mark == "," else None)
            elif cell.count(mark) == 1 and not either_way:
                votes[mark] += 1
            else:
                votes["." if mark == "," else ","] += 1
    if doubtful and not any(votes.values()):
        raise UsageError(
            f"the comma in {doubtful[1]!r} (column {doubtful[0]!r}) could mark thousands or decimals; "
            f"name the decimal mark with {setting}.decimal=point or {setting}.decimal=comma."
        )
    return max(votes, key=votes.__getitem__)
