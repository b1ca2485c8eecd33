"""Gives a year to syslog's dates, which have none.

A date is in the twelve months up to the reference, unless it runs on from dates that the log has shown.
Those are kept as runs of days, so a device whose clock is wrong has a run of its own and moves no other.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass
from datetime import UTC, date, datetime
from typing import Any

from streamdet.parsing import (
    MONTHS,
    map_cells,
    np,
    pl,
)

# Zones and wrong clocks put a line a little ahead of the reference.
_SLACK_DAYS = 2
# A log may pass the reference in a silence. A date that is further off is likelier a wrong clock's.
_SILENCE_DAYS = 92
_STEP_DAYS = 7
_MAX_RUNS = 8


@dataclass
class _Run:
    latest: int
    """As `date.toordinal` gives it."""
    days: int = 0
    """How often it has moved on, which a stuck clock never does."""


class Years:
    def __init__(self, reference: date | None) -> None:
        """With no reference, today is."""
        self._reference = reference
        self._runs: list[_Run] = []
        """The longest first, and then the oldest."""

    def state(self) -> dict[str, Any]:
        runs = [list(astuple(run)) for run in self._runs]
        return {"runs_of_days": runs, "reference": str(self._reference)}

    def restore(self, state: dict[str, Any]) -> None:
        if state.get("reference", str(self._reference)) == str(self._reference):  # another must take effect
            self._runs = [_Run(*plain) for plain in state.get("runs_of_days", ())]
        if (month := state.get("latest_month")) is not None:  # from an earlier release
            self._runs = [_Run(_ordinal(min(month // 12, self._today().year + 1), month % 12 + 1, 28))]

    def dates(self, days: pl.Series, years: pl.Series) -> pl.Series:
        """ISO dates for days such as `Mar  2`. `years` is null but where the line has one."""
        if len(at := years.is_null().arg_true()):
            codes = map_cells(days.gather(at), _code).cast(pl.Int64).to_numpy()
            starts = np.flatnonzero(np.diff(codes, prepend=-1))
            guessed = np.repeat(self._years_of(codes[starts].tolist()), np.diff(starts, append=len(codes)))
            years = years.clone().scatter(at, pl.Series(guessed).cast(pl.String))
        return map_cells(years + " " + days, _iso_date)

    def _today(self) -> date:
        return self._reference or datetime.now(UTC).date()

    def _years_of(self, codes: list[int]) -> list[int]:
        reference, years, known = self._today().toordinal(), [], dict[int, int]()
        for code in codes:
            if (year := known.get(code)) is None:
                month, day = divmod(code, 100)
                year = self._year_of(month, day, reference)
                if self._note(_ordinal(year, month, day)):
                    known.clear()
                else:
                    known[code] = year
            years.append(year)
        return years

    def _year_of(self, month: int, day: int, reference: int) -> int:
        last = max(reference, self._runs[0].latest if self._runs else 0) + _SLACK_DAYS
        year = date.fromordinal(last).year
        year -= _ordinal(year, month, day) > last
        this, next_ = _ordinal(year, month, day), _ordinal(year + 1, month, day)
        for run in self._runs:
            if min(abs(this - run.latest), abs(next_ - run.latest)) <= _SILENCE_DAYS:
                return year + (abs(next_ - run.latest) <= _SILENCE_DAYS and year < date.max.year - 2)
        return year

    def _note(self, day: int) -> bool:
        """Whether that changes anything."""
        run = next((one for one in self._runs if abs(day - one.latest) <= _STEP_DAYS), None)
        if run is None:
            self._runs[_MAX_RUNS - 1 :] = [_Run(day)]
        elif day > run.latest:
            run.latest, run.days = day, run.days + 1
            self._runs.sort(key=lambda one: -one.days)
        else:
            return False
        return True


def _ordinal(year: int, month: int, day: int) -> int:
    """Also for a day that the month lacks."""
    return date(year, month, 1).toordinal() + min(day, 31) - 1


def _month(day: str) -> int:
    return MONTHS[day.split()[0].lower().rstrip(".")]


def _code(day: str) -> str:
    return str(_month(day) * 100 + int(day.split()[1]))


def _iso_date(text: str) -> str:
    year, month, day = text.split()
    # Under a wrongly guessed year, a leap day must not lose its lines.
    if (_month(month), day) == (2, "29") and int(year) % 4:
        day = "28"
    return f"{year}-{_month(month):02}-{day:0>2}"
