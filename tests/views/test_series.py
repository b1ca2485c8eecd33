from streamdet._views.series import series_of


def test_a_record_stamped_in_2099_does_not_squeeze_the_timeline():
    steps = [(60 * minute, 10, 1.0) for minute in range(100)]
    assert series_of([*steps, (4_070_908_800, 1, 9.0)], 60, 180).records == [10] * 100
