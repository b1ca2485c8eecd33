"""The clocks that counters and incidents go by, when a sender's own is wrong."""

import json

import numpy as np
import pytest

from streamdet._engine.clock import Clock

T0, HOUR, DAY = 1.78e9, 3600, 86400
TRUE = T0 + np.arange(0, DAY, 5.0)
ROWS = np.arange(len(TRUE))
WRONG = {
    "stuck in 2099": lambda times: np.full(len(times), 4.07e9),
    "stuck in 1970": lambda times: np.zeros(len(times)),
    "stuck nine hours on": lambda times: np.full(len(times), T0 + 9 * HOUR + 1),
    "running from 1970": lambda times: times - T0,
    "running in 2099": lambda times: times + 2.3e9,
    "five hours ahead": lambda times: times + 5 * HOUR,
    "five hours behind": lambda times: times - 5 * HOUR,
    "months behind": lambda times: times - 190 * DAY,
}
SHARES = {
    "single rows": ROWS % 60 == 59,
    "every other row": ROWS % 2 == 1,
    "bursts": ROWS % 100 >= 96,
    "rare bursts": ROWS % 2000 >= 1990,
    "the first row": ROWS % 60 == 0,
    "the first burst": ROWS % 100 < 10,
}


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("wrong", WRONG)
def test_a_wrong_clock_moves_no_other(wrong, share):
    is_off = SHARES[share]
    readings = Clock().read(np.where(is_off, WRONG[wrong](TRUE), TRUE))
    sound = ~is_off & (ROWS > 20)
    assert np.ptp((readings.shared - TRUE)[sound]) < 600
    assert (np.diff(readings.paced) >= 0).all()
    # Counters cannot take back the first burst of a clock that runs hours ahead, which looks like a lull.
    once = 5 * HOUR if wrong == "five hours ahead" and "burst" in share else 0
    assert np.ptp((readings.paced - TRUE)[sound]) < 600 + once


@pytest.mark.parametrize("step_s", [5, 40])
@pytest.mark.parametrize(
    "skews", [(0, 0, 0), (0, 1, 2), (2, 1, 0), (0, 6, -5), (0, 0.2, -0.7), (0, 5e5, -4e5)]
)
def test_an_hour_that_comes_in_three_chunks_counts_once(skews, step_s):
    hour = np.arange(0, HOUR, float(step_s))
    chunks = [T0 + hour + (number + skew) * HOUR for number in range(30) for skew in skews]
    shared = Clock().read(np.concatenate(chunks)).shared.reshape(30, -1)[:, -1]
    assert shared[-1] - shared[5] == pytest.approx(24 * HOUR, abs=HOUR)


@pytest.mark.parametrize("beside", [None, "stuck in 2099", "five hours ahead", "months behind"])
@pytest.mark.parametrize(
    ("lull_s", "counts_s"), [(2 * HOUR, 2 * HOUR), (9 * HOUR, 9 * HOUR), (30 * DAY, 2 * DAY)]
)
def test_a_true_lull_counts(lull_s, counts_s, beside):
    times = TRUE + lull_s * (ROWS >= 9000)
    readings = Clock().read(np.where(ROWS % 3 == 1, WRONG[beside](times), times) if beside else times)
    for clock in (readings.shared, readings.paced):
        assert clock[9030] - clock[8970] == pytest.approx(counts_s + 300, abs=60)
        assert clock[-1] - clock[9030] == pytest.approx(TRUE[-1] - TRUE[9030], abs=60)


def test_a_sparse_log_keeps_time_and_has_no_strays():
    times = T0 + np.cumsum(np.random.default_rng(0).exponential(2 * HOUR, 2000))
    readings = (clock := Clock()).read(times)
    for reading in (readings.shared, readings.paced):
        assert reading[-1] == pytest.approx(times[-1] - T0, abs=DAY)
    assert not clock.strays()


def test_a_long_silence_counts_after_the_clock_has_stepped_back():
    times = np.concatenate([1.7e9 + np.arange(300), 1.6e9 + np.arange(300), 1.6e9 + 7200 + np.arange(300)])
    readings = Clock().read(times)
    for clock in (readings.shared, readings.paced):
        assert clock[-1] - clock[599] == pytest.approx(7200, abs=5)


def test_random_times_in_a_tenth_of_the_rows_move_nothing():
    junk = np.random.default_rng(0).uniform(0, 4e9, len(TRUE))
    readings = Clock().read(np.where(ROWS % 10 == 9, junk, TRUE))
    assert readings.shared[-1] == readings.paced[-1] == pytest.approx(DAY, abs=20)


def test_cuts_and_restarts_change_no_reading():
    rng = np.random.default_rng(0)
    times = TRUE + np.repeat(rng.choice([0, 0, 0, 3 * HOUR, -DAY, 2e9, np.nan], len(TRUE) // 6), 6)
    parts, clock = [], Clock()
    for part in np.split(times, np.sort(rng.integers(len(times), size=100))):
        parts.append(clock.read(part))
        saved, clock = json.dumps(clock.state()), Clock()
        clock.restore(json.loads(saved))
    assert np.array_equal(np.concatenate(parts, axis=1), Clock().read(times))


def test_the_clock_of_an_earlier_release_goes_on():
    (clock := Clock()).restore({"now": 500.0, "latest": T0, "ahead": 0, "left_offset": np.inf})
    readings = clock.read(np.array([T0 + 10]))
    assert readings.shared[0] == readings.paced[0] == 510
