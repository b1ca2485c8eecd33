"""The loop of `Guesses`. A pair is one source with one account."""

import math

import numpy as np

from streamdet.counting import FIRST_COLUMN, kernel, touch
from streamdet_plugins.behaviours.login.guesses import (
    BEYOND_A_PERSON,
    FEW_ACCOUNTS,
    FORGETFUL,
    SORTS,
    SUCCESS,
)

_TRUSTED_UNTIL, _FAILED_AT, _COUNTED, _GIVEN, _PEAK, _FAILURES = range(FIRST_COLUMN, FIRST_COLUMN + 6)
_RATES = _FAILURES + SORTS
_KEPT_UNTIL, _GUESSES, _ECHOES, _ACCOUNTS, _SERVED = range(FIRST_COLUMN, FIRST_COLUMN + 5)

_TRUST_S = _GRUDGE_S = 30 * 86400.0
_RUN_S = 86400.0  # a pair's failures are one run until they pause for so long
_SOURCE_S = 86400.0
_RATE_S = 120.0
# Failures in two minutes that are innocent, with no excuse, one and two. One excuse is that the account has
# logged in from there before, and the other that a program may be trying a saved password again.
_INNOCENT_RATES = (0.0, 15.0, 40.0)
_JOB_RATE = 4.0  # a job that runs every minute stays below this


@kernel
def follow(
    pairs: np.ndarray,
    sources: np.ndarray,
    keys: tuple[np.ndarray, np.ndarray],
    clock: np.ndarray,
    outcomes: np.ndarray,
    times: np.ndarray,
    flags: np.ndarray,
    out: np.ndarray,
) -> None:
    """Writes each row's guesses, accounts, rate, and whether the guesses are rough."""
    for row in range(len(clock)):
        if outcomes[row] < 0:
            continue
        now = clock[row]
        pair = pairs[touch(pairs, keys[0][row], now)[0]]
        slot, idle = touch(sources, keys[1][row], now)
        source = sources[slot]
        if source[_KEPT_UNTIL] <= now:
            _fade(source[_GUESSES:], -idle / _SOURCE_S)
        if now - pair[_FAILED_AT] > (_GRUDGE_S if pair[_COUNTED] > BEYOND_A_PERSON else _RUN_S):
            pair[_FAILED_AT:] = 0.0
        if outcomes[row] == SUCCESS:
            _succeed(pair, source, now, out[:, row])
        else:
            _fail(pair, source, now, outcomes[row], times[row], flags[:, row], out[:, row])


@kernel
def _fail(
    pair: np.ndarray,
    source: np.ndarray,
    now: float,
    sort: int,
    times: float,
    flags: np.ndarray,
    out: np.ndarray,
) -> None:
    is_saved, is_echo = flags[0], flags[1]
    is_first, is_known = pair[_PEAK] == 0, pair[_TRUSTED_UNTIL] > now
    _fade(pair[_RATES:], (pair[_FAILED_AT] - now) / _RATE_S)
    pair[_FAILED_AT] = now
    pair[_FAILURES + sort] += times
    pair[_RATES + sort] += times
    pair[_PEAK] = max(pair[_PEAK], pair[_RATES + sort])
    failures, innocent = 0.0, _INNOCENT_RATES[int(is_known) + int(is_saved)]
    for column in range(_FAILURES, _RATES):
        failures = max(failures, pair[column])
    # What is typed is not tried again by itself, so it need only be quicker than a job.
    keeps_on = not is_saved and failures > innocent and pair[_PEAK] > _JOB_RATE
    if pair[_COUNTED] or pair[_PEAK] > innocent or keeps_on:
        pair[_COUNTED] = failures
    given = max(pair[_COUNTED], 1.0)
    source[_ECHOES if is_echo else _GUESSES] += given - pair[_GIVEN]
    source[_ACCOUNTS] += is_first and not is_echo
    pair[_GIVEN] = given
    out[0], out[1], out[2] = _guesses(pair, source), source[_ACCOUNTS] - source[_SERVED], pair[_PEAK]
    out[3] = out[0] > given
    if out[0] > BEYOND_A_PERSON:
        source[_KEPT_UNTIL] = now + _GRUDGE_S


@kernel
def _fade(values: np.ndarray, exponent: float) -> None:
    for at in range(len(values)):
        values[at] *= math.exp(exponent)


@kernel
def _succeed(pair: np.ndarray, source: np.ndarray, now: float, out: np.ndarray) -> None:
    out[0] = pair[_COUNTED]
    if pair[_TRUSTED_UNTIL] <= now:
        # A few quick tries may be a program's or an intruder's, and count for no more than a person's would.
        out[0] = max(_guesses(pair, source), min(pair[_PEAK], FORGETFUL))
        out[1] = source[_ACCOUNTS] - source[_SERVED]
        out[3] = round(out[0]) != pair[_COUNTED]
        source[_KEPT_UNTIL] = 0.0
    if out[0] <= FORGETFUL and out[1] <= FEW_ACCOUNTS:
        source[_GUESSES] = max(source[_GUESSES] - pair[_GIVEN], 0.0)
        source[_ACCOUNTS] = max(source[_ACCOUNTS] - (pair[_PEAK] > 0), 0.0)
        source[_SERVED] += pair[_TRUSTED_UNTIL] < now + _TRUST_S - _SOURCE_S or not pair[_TRUSTED_UNTIL]
    pair[_TRUSTED_UNTIL] = now + _TRUST_S
    pair[_FAILED_AT:] = 0.0


@kernel
def _guesses(pair: np.ndarray, source: np.ndarray) -> float:
    """A gateway's failures are shared among the accounts that it serves."""
    return float(max(pair[_COUNTED], max(source[_GUESSES], source[_ECHOES]) / (1 + source[_SERVED])))
