from streamdet._views.html.charts import time_ticks
from streamdet._views.series import series_of
from streamdet._views.wording import step


def test_a_record_stamped_in_2099_does_not_squeeze_the_timeline():
    steps = [(60 * minute, 10, 1.0) for minute in range(100)]
    assert series_of([*steps, (4_070_908_800, 1, 9.0)], 60, 180).records == [10] * 100


def test_a_column_is_a_round_length_of_time():
    series = series_of([(60 * minute, 1, 1.0) for minute in range(7 * 24 * 60)], 60, 180)
    assert (series.step_s, series.records) == (3600, [60] * 7 * 24)


def test_a_narrow_chart_keeps_the_dates_of_its_axis():
    for first in (1, 13):
        series = series_of([(3600 * hour, 1, 1.0) for hour in range(first, first + 66)], 3600, 96)
        assert [label for _, label, is_minor in time_ticks(series) if not is_minor][:2] == [
            "Jan 02",
            "Jan 03",
        ]


def test_a_long_column_is_told_in_a_large_unit():
    assert [step(60 * minutes) for minutes in (85, 2880, 23851)] == ["85 min", "2 days", "17 days"]
