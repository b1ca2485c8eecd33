"""Which year a date without one gets."""

import json
from datetime import date, timedelta

import polars as pl
import pytest

from streamdet_plugins.formats.syslog_years import Years


def days(first, count, lines=3):
    return [date.fromisoformat(first) + timedelta(n // lines) for n in range(count * lines)]


def read(dates, reference, piece=1 << 20):
    """With a restart before each piece."""
    found, state = [], {}
    for at in range(0, len(dates), piece):
        (years := Years(date.fromisoformat(reference))).restore(json.loads(json.dumps(state)))
        stamps = pl.Series([f"{one:%b} {one.day:2}" for one in dates[at : at + piece]])
        found += map(date.fromisoformat, years.dates(stamps, stamps.clear(len(stamps))))
        state = years.state()
    return found


@pytest.mark.parametrize("stray", [date(2000, 1, 1), date(2000, 12, 20), date(2000, 9, 1)], ids=str)
@pytest.mark.parametrize("burst", [1, 5])
@pytest.mark.parametrize(
    ("first", "reference"),
    [("2026-07-13", "2026-07-20"), ("2026-12-25", "2026-12-26"), ("2026-01-20", "2026-12-29")],
)
def test_a_wrong_clock_moves_no_other_line(first, reference, stray, burst):
    sound = days(first, 12)
    log = [one for day in sound for one in (day, *[stray] * burst)]
    assert read(log, reference)[:: burst + 1] == sound
    assert read(log, reference, piece=17) == read(log, reference)


@pytest.mark.parametrize("first", ["2026-02-10", "2026-07-13", "2026-12-20"])
def test_nor_does_one_that_comes_first(first):
    sound = days(first, 20)
    assert read([date(2000, 1, 1)] * 5 + sound, first)[5:] == sound


def test_a_log_runs_on_for_years_past_the_reference_and_through_silences():
    log = days("2024-12-01", 40, 1) + days("2025-03-20", 700, 1)
    assert read(log, "2024-12-01") == log


def test_the_month_that_an_earlier_release_saved_is_taken_up():
    (years := Years(date(2025, 6, 1))).restore({"latest_month": 2025 * 12 + 11})
    assert years.dates(pl.Series(["Jan  2"]), pl.Series([None], dtype=pl.String)).to_list() == ["2026-01-02"]


def test_another_reference_takes_effect_after_a_restart():
    stamp, no_year = pl.Series(["Jul 13"]), pl.Series([None], dtype=pl.String)
    (before := Years(date(2026, 8, 1))).dates(stamp, no_year)
    (years := Years(date(2015, 8, 1))).restore(before.state())
    assert years.dates(stamp, no_year).to_list() == ["2015-07-13"]
