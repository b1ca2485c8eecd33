"""Helpers for formats: from lines to cells of text, and from cells to a `Batch`.

Importing this loads neither Polars nor numpy. `pl` and `np` stand for them, and load them on first use.
"""

from typing import TYPE_CHECKING

from streamdet._lazy import lazy_names, np, pl

if TYPE_CHECKING:
    from streamdet._text.durations import parse_duration
    from streamdet.parsing._aliases import find_fields
    from streamdet.parsing._batch_maker import BatchMaker
    from streamdet.parsing._calendar_words import MONTHS
    from streamdet.parsing._csv import CsvRows
    from streamdet.parsing._flows import is_reply
    from streamdet.parsing._json_rows import JsonRows
    from streamdet.parsing._lines import Lines, extract
    from streamdet.parsing._messages import Messages
    from streamdet.parsing._options import SpellingOptions, ZoneOptions
    from streamdet.parsing._roles import check_roles
    from streamdet.parsing._sampling import SampledFormat
    from streamdet.parsing._times import read_time
    from streamdet.parsing._values import map_cells, read_address, read_value, unescape

__all__ = [
    "MONTHS",
    "BatchMaker",
    "CsvRows",
    "JsonRows",
    "Lines",
    "Messages",
    "SampledFormat",
    "SpellingOptions",
    "ZoneOptions",
    "check_roles",
    "extract",
    "find_fields",
    "is_reply",
    "map_cells",
    "np",
    "parse_duration",
    "pl",
    "read_address",
    "read_time",
    "read_value",
    "unescape",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "MONTHS": "._calendar_words",
        "BatchMaker": "._batch_maker",
        "CsvRows": "._csv",
        "JsonRows": "._json_rows",
        "Messages": "._messages",
        "SampledFormat": "._sampling",
        "check_roles": "._roles",
        "find_fields": "._aliases",
        "is_reply": "._flows",
        "parse_duration": "streamdet._text.durations",
        "read_time": "._times",
        **dict.fromkeys(("Lines", "extract"), "._lines"),
        **dict.fromkeys(("SpellingOptions", "ZoneOptions"), "._options"),
        **dict.fromkeys(("map_cells", "read_address", "read_value", "unescape"), "._values"),
    },
)
