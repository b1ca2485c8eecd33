from streamdet._views.series import series_of


def test_a_record_stamped_in_2099_does_not_squeeze_the_timeline():
    steps = [(60 * minute, 10, 1.0) for minute in range(100)]
    assert series_of([*steps, (4_070_908_800, 1, 9.0)], 60, 180).records == [10] * 100


def test_a_column_is_a_round_length_of_time():
    series = series_of([(60 * minute, 1, 1.0) for minute in range(7 * 24 * 60)], 60, 180)
    assert (series.step_s, series.records) == (3600, [60] * 7 * 24)
