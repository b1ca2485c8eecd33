"""The options that formats share."""

from typing import Literal

import pydantic

from streamdet._api.options import Options
from streamdet.parsing import _times as times


class ZoneOptions(Options):
    """For a format whose times may name no zone."""

    timezone: str = "UTC"
    """The zone of times that name none, such as Europe/Prague or +02:00."""

    @pydantic.field_validator("timezone")
    @classmethod
    def _exists(cls, name: str) -> str:
        times.zone(name)
        return name


class SpellingOptions(ZoneOptions):
    """For a format whose columns are guessed from a sample."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """How to read a date such as 01/02/2026. By default it is worked out from the first rows."""
    numeric_time: Literal["epoch", "spreadsheet", "yyyymmdd"] | None = None
    """What a time that is a bare number means: seconds (or finer) since 1970, days since 1899, or a date."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, which settles 1,234 and 1.234. By default it is worked out from the first rows."""
    as_table: bool = False
    """Learn from every column, even if their names show flows, lookups or web requests."""
