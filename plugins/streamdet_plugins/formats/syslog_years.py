"""Gives a year to syslog's dates, which have none."""

from __future__ import annotations

from datetime import date, timedelta

from streamdet.parsing import (
    MONTHS,
    map_cells,
    np,
    pl,
)

# Zones and wrong clocks put a line a little ahead of the reference.
_SLACK = timedelta(days=2)
# A log goes on after a silence of months, but a straggler is never that late.
_MOST_MONTHS_BACK = 2


class Years:
    """The first date is the latest that is not after the reference. Each other follows the one before."""

    def __init__(self, reference: date, latest_month: int | None = None) -> None:
        self._reference = reference + _SLACK
        self.latest_month = latest_month
        """Counted from January of year 0."""

    def dates(self, days: pl.Series, years: pl.Series) -> pl.Series:
        """ISO dates for days such as `Mar  2`. `years` is null but where the line has one."""
        months = map_cells(days, lambda day: str(_month(day) - 1)).cast(pl.Int64).to_numpy()
        if self.latest_month is None:
            is_ahead = (months[0] + 1, int(days[0].split()[1])) > (self._reference.month, self._reference.day)
            self.latest_month = (self._reference.year - int(is_ahead)) * 12 + int(months[0])
        steps = (np.diff(months, prepend=self.latest_month % 12) + _MOST_MONTHS_BACK) % 12 - _MOST_MONTHS_BACK
        counted = self.latest_month + np.cumsum(steps)
        self.latest_month = int(counted[-1])
        years = years.zip_with(years.is_not_null(), pl.Series(counted // 12).cast(pl.String))
        return map_cells(years + " " + days, _iso_date)


def _month(day: str) -> int:
    return MONTHS[day.split()[0].lower().rstrip(".")]


def _iso_date(text: str) -> str:
    year, month, day = text.split()
    # Under a wrongly guessed year, a leap day must not lose its lines.
    if (_month(month), day) == (2, "29") and int(year) % 4:
        day = "28"
    return f"{year}-{_month(month):02}-{day:0>2}"
