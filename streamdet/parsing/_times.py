"""Times in any usual spelling to seconds since 1970 UTC."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

from streamdet._lazy import np, pl
from streamdet.parsing._calendar_words import ZONES, month_of
from streamdet.parsing._lines import FEW
from streamdet.parsing._values import amounts, by_distinct, is_missing, number

UNREADABLE = math.inf
AMBIGUOUS = -math.inf
"""Day and month could be either way round."""

_YEAR_10000 = 253_402_300_800
_YEARS_1980_TO_2286 = (315_532_800, 10_000_000_000)
_SPREADSHEET_1970 = 25_569
_MAX_CHARS = 80
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(z|utc|gmt)?\s*([+-]\d\d?(?::?\d\d)?)?",
    re.ASCII,
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[t_ -]?(\d\d)(\d\d)(\d\d)(?=$|[.z+-])", re.ASCII)
# What Go, JavaScript and Java write after an offset, and so in vain.
_ZONE_REMARK = re.compile(r"(:\d\d\S* ?(?:gmt)?[+-]\d\d:?\d\d|\dz)(?: [a-z]{3,5}| \(.*\)|\[.*\])$")
_ZONE_WORD = re.compile(r"(:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ([a-z]{2,4}t|msk)\b")
_FILLER = re.compile(r"t|at|of|st|nd|rd|th|utc|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_STAMP = re.compile(
    r"(?P<hour>[0-9/.-]{10}[ T][0-9]{2}|[0-9]{2}/[A-Z][a-z]{2}/[0-9]{4}:[0-9]{2}"
    r"|[0-9]{2}-[A-Z][a-z]{2}-[0-9]{4} [0-9]{2})"
    r":[0-5][0-9]:[0-5][0-9](?:[.,][0-9]{1,9})?"
    r"(?P<suffix>(?: ?[AP]M)?(?:Z| [A-Z]{3,4}| ?[+-][0-9:]{2,5})?)"
)
_MAX_LAYOUTS = 12
_YEAR_OF_ZONE_WORDS = 2026


def zone(name: str) -> tzinfo:
    """A zone by its IANA name or as an offset. Raises ValueError."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    if match := re.fullmatch(r"([+-])(\d\d?):?(\d\d)?", name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f'"{name}" is not a time zone such as Europe/Prague or +02:00') from None


def read_times(cells: pl.Series, order: str | None = None, zone_name: str = "UTC") -> np.ndarray:
    """Seconds, NaN where there is no time, and UNREADABLE or AMBIGUOUS where it is of no use."""
    cast = cells.cast(pl.Float64, strict=False)
    seconds = cast.to_numpy(writable=True)
    # What is not plain epoch seconds goes by the rules for text, unless it is a finer epoch.
    odd = ~((seconds >= 0) & (seconds < _YEAR_10000))
    if odd.any() and cast.null_count() < len(cast):
        seconds[odd] = _from_fine_epoch(seconds[odd])
        odd = np.isnan(seconds)
    if odd.any():
        text = cells if odd.all() else cells.filter(pl.Series(odd))
        seconds[odd] = _from_text(text, order, zone_name)
    return seconds


def spell_out(cells: pl.Series, numeric_time: str) -> pl.Series:
    """Numbers that stand for local dates, written as such."""
    if numeric_time == "yyyymmdd":
        return cells.str.replace(r"^\s*([0-9]{4})([0-9]{2})([0-9]{2})\s*$", "$1-$2-$3")
    if numeric_time == "spreadsheet":
        days = pl.Series(amounts(cells), nan_to_null=True).clip(0, _YEAR_10000 / 86_400 * 2)
        moments = ((days - _SPREADSHEET_1970) * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return moments.dt.to_string("%Y-%m-%d %H:%M:%S%.3f").zip_with(days.is_not_null(), cells)
    return cells


def _from_fine_epoch(numbers: np.ndarray) -> np.ndarray:
    seconds = np.full(len(numbers), np.nan)
    for per_second in (1e3, 1e6, 1e9):
        scaled = numbers / per_second
        fits = (scaled >= _YEARS_1980_TO_2286[0]) & (scaled < _YEARS_1980_TO_2286[1])
        seconds[fits] = scaled[fits]
    return seconds


def _from_text(cells: pl.Series, order: str | None, zone_name: str) -> np.ndarray:
    """Rows share their layout and zone, so each of a few examples serves for all the cells like it."""
    read = partial(seconds_of, order=order, zone_name=zone_name)
    seconds, places = np.empty(len(cells)), np.arange(len(cells))
    for _ in range(_MAX_LAYOUTS):
        known = cells.drop_nulls() if cells.has_nulls() else cells
        examples = known.head(FEW).to_list() if len(known) > FEW else []
        if (example := next(filter(None, map(_STAMP.fullmatch, examples)), None)) is None:
            break
        alike, found = _like(example, cells, read)
        seconds[places[alike]] = found
        if alike.all():
            return seconds
        cells, places = cells.filter(~alike), places[~alike]
    seconds[places] = by_distinct(cells, read, pl.Float64).to_numpy()
    return seconds


def _like(
    example: re.Match[str], cells: pl.Series, read: Callable[[str], float]
) -> tuple[np.ndarray, np.ndarray]:
    """The cells that differ from the example only in digits before its zone, and their times.

    Python reads each hour once, and numpy the minutes and seconds.
    """
    width, hour_end, suffix = len(example[0]), example.end("hour"), example["suffix"]
    alike = cells.str.len_bytes().to_numpy() == width
    joined = (cells if alike.all() else cells.filter(alike)).str.join("").cast(pl.Binary)[0]
    lowest = re.sub("[0-9]", "0", example[0][: example.start("suffix")]) + suffix
    digits = np.frombuffer(joined, np.uint8).reshape(-1, width) - np.frombuffer(lowest.encode(), np.uint8)
    places = np.flatnonzero([char == "0" for char in lowest.removesuffix(suffix)])
    hour, (minutes, seconds) = places[places < hour_end], np.split(places[places > hour_end], [2])
    highest = np.zeros(width, np.uint8)
    highest[places], highest[[minutes[0], seconds[0]]] = 9, 5
    if (wrong := digits > highest).any():
        fits = ~wrong.any(axis=1)
        alike[alike], digits = fits, digits[fits]

    def number_at(columns: np.ndarray) -> np.ndarray:
        return np.asarray(digits[:, columns].astype(float) @ 10.0 ** np.arange(len(columns))[::-1])

    _, firsts, which = np.unique(number_at(hour), return_index=True, return_inverse=True)
    stamps = cells[np.flatnonzero(alike)[firsts]].to_list()
    hours = np.array([read(f"{stamp[:hour_end]}:00{suffix}") for stamp in stamps])
    return alike, hours[which] + (number_at(minutes) * 60 + number_at(seconds) / 10.0 ** (len(seconds) - 2))


def seconds_of(cell: str, order: str | None = None, zone_name: str = "UTC") -> float:
    """One cell, with the results of `read_times`."""
    cell = cell.strip().lower()
    if cell != "nan" and is_missing(cell):
        return math.nan
    seconds = _read_short(cell, order, zone_name) if len(cell) <= _MAX_CHARS else UNREADABLE
    return seconds if seconds == AMBIGUOUS or 0 <= seconds < _YEAR_10000 else UNREADABLE


def unknown_zone(cell: str) -> str:
    """Advice for an unreadable time, if the word for its zone is the likely cause."""
    match = _ZONE_WORD.search(cell.lower())
    if match is None or not math.isfinite(seconds_of(cell.lower().replace(match[0], match[1]))):
        return ""
    return f"could be in several zones called {match[2].upper()}; name yours with the format's timezone"


def read_time(cell: str | None, timezone: str = "UTC") -> float | None:
    """Seconds since 1970, or None if unreadable or ambiguous. `timezone` is for a time that names none."""
    return seconds if math.isfinite(seconds := seconds_of(cell or "", None, timezone)) else None


@lru_cache(maxsize=4096)
def _read_short(cell: str, order: str | None, zone_name: str) -> float:
    if match := _COMPACT.match(cell):
        cell = match.expand(r"\1-\2-\3 \4:\5:\6") + cell[match.end() :]
    elif (epoch := number(cell)) is not None:
        return epoch if epoch < _YEAR_10000 else float(_from_fine_epoch(np.array([epoch]))[0])
    cell = _ZONE_WORD.sub(partial(_without_zone_word, zone_name), _ZONE_REMARK.sub(r"\1", cell))
    clock = _CLOCK.search(cell)
    date = cell if clock is None else f"{cell[: clock.start()]} {cell[clock.end() :]}"
    readings = set()
    for year, month, day in _dates(date, order):
        try:
            readings.add(_instant(datetime(year, month, day), clock, zone_name))
        except (ValueError, OverflowError):
            continue
    return AMBIGUOUS if len(readings) > 1 else next(iter(readings), UNREADABLE)


def _without_zone_word(zone_name: str, match: re.Match[str]) -> str:
    """An offset in its place. The user's own zone settles a word that has several meanings."""
    clock, word = match.groups()
    if word in ZONES or word == "gmt":
        return clock + ZONES.get(word, " gmt")
    seasons = (datetime(_YEAR_OF_ZONE_WORDS, month, 1, tzinfo=zone(zone_name)) for month in (1, 7))
    return next((f"{clock}{day:%z}" for day in seasons if day.tzname() == word.upper()), match[0])


def _dates(text: str, order: str | None) -> list[tuple[int, int, int]]:
    """Each (year, month, day) that the text could mean."""
    words = [word for word in re.findall(r"[0-9]+|[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    digits = [word for word in words if word.isascii() and word.isdigit()]
    named = [month for word in words if (month := month_of(word))]
    if len(words) != 3 or len(digits) + len(named) != 3 or len(named) > 1:
        return []
    if len(digits[0]) == 4 or order == "ymd":
        year, *rest = digits
    else:
        *rest, year = digits
    if len(year) not in (2, 4):
        return []
    full_year = int(year) if len(year) == 4 else 1970 + (int(year) - 70) % 100
    if named:
        return [(full_year, named[0], int(rest[0]))]
    month_first, day_first = (full_year, int(rest[0]), int(rest[1])), (full_year, int(rest[1]), int(rest[0]))
    if len(digits[0]) == 4 or order in ("ymd", "mdy"):
        return [month_first]
    # Nobody writes the month first with dots.
    return [day_first] if order == "dmy" or "." in text else [month_first, day_first]


def _instant(day: datetime, clock: re.Match[str] | None, zone_name: str) -> float:
    if clock is None:
        return day.replace(tzinfo=zone(zone_name)).timestamp()
    hours, minutes, seconds, fraction, half, utc, offset = clock.groups()
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    if int(minutes) > 59 or int(seconds or 0) > 60:
        raise ValueError("no such time of day")
    start = day.replace(hour=hour, tzinfo=zone(offset or ("UTC" if utc else zone_name)))
    return start.timestamp() + (int(minutes) * 60 + float(f"{seconds or 0}.{fraction or 0}"))
