"""What a line format or a message parser declares, and what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from streamdet._api.kind import columns_by_field
from streamdet._api.text_parser import TextParser
from streamdet._lazy import pl
from streamdet.parsing._json_text import text_of

PAIRS = "pairs"


@dataclass(frozen=True)
class Pattern:
    regex: str
    groups: tuple[str, ...]
    constants: Mapping[str, str | None]


def patterns_of(parser: TextParser | type[TextParser]) -> list[Pattern]:
    """Raises ValueError for a bad one."""
    given = [parser.pattern] if isinstance(parser.pattern, str | re.Pattern) else parser.pattern
    patterns = []
    for regex in given:
        constants = given[regex] if isinstance(given, Mapping) else {}
        if not (isinstance(regex, str) and isinstance(constants, Mapping)):
            raise ValueError("`pattern` should be a string, a list of them, or a dict of them to constants")
        texts = {name: text_of(value) for name, value in constants.items()}
        patterns.append(Pattern(regex, groups_of(regex), texts))
    return patterns


@cache
def groups_of(regex: str) -> tuple[str, ...]:
    """The named groups. Raises ValueError for a bad expression."""
    try:
        empty = pl.Series([""])
        empty.str.contains(regex)
        names = empty.str.extract_groups(regex).struct.fields if "<" in regex else []
    except pl.exceptions.PolarsError as error:
        reasons = re.findall(r"^error: (.*)", str(error), re.MULTILINE) or str(error).splitlines()
        raise ValueError(f"the pattern {regex[:60]!r} is not valid: {reasons[0]}") from None
    return tuple(name for name in names if name and not name.isdigit())


def defines(cls: type[TextParser], method: str) -> bool:
    return getattr(cls, method) is not getattr(TextParser, method)


def has_method(cls: type[TextParser]) -> bool:
    return defines(cls, "read") or defines(cls, "read_many")


def mistake_in(cls: type[TextParser]) -> str | None:
    """Why the class cannot work, if it shows. Loads Polars."""
    try:
        patterns, fields = patterns_of(cls), columns_by_field(cls.fields)
        groups_of(getattr(cls, "skip", ""))
    except (ValueError, TypeError) as error:
        return str(error)
    columns = {name for one in patterns for name in (*one.groups, *one.constants)}
    if not isinstance(getattr(cls, "kind", None), str):
        return 'it has no `kind`, such as "flow" or "dns"'
    if not patterns and not has_method(cls):
        return "it has no `pattern`, and does not define `read`"
    if has_method(cls) or PAIRS in columns:
        return None if fields else "it has no `fields` to say what its method or its `pairs` give"
    missing = (name for name, sources in fields.items() if columns.isdisjoint(sources))
    return next((f'no pattern has a group for the field "{name}"' for name in missing), None)
