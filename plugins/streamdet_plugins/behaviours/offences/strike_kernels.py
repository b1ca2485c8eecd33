"""The loops of `Strikes` and `Tries`."""

import numpy as np

from streamdet.counting import FIRST_COLUMN, find, kernel, touch
from streamdet_plugins.behaviours.offences.strikes import MOST, NAMELESS

_HOUR_S = 3600.0
_CONNECTION_S = 120.0  # the time that sshd gives a client to log in


@kernel
def count_strikes(
    actors: np.ndarray, keys: np.ndarray, clocks: np.ndarray, strikes: np.ndarray, out: np.ndarray
) -> None:
    """A slot holds `MOST` times, of which 0 is none, and then their accounts."""
    for row in range(len(out)):
        if strikes[row] == 0 or (strikes[row] < 0 and find(actors, keys[0, row]) < 0):
            continue
        slot, now, account = touch(actors, keys[0, row], clocks[0, row])[0], clocks[1, row], keys[1, row]
        left = strikes[row]
        for at in range(FIRST_COLUMN, FIRST_COLUMN + MOST):
            is_cancelled = left < 0 and actors[slot, at + MOST] in (float(account), float(NAMELESS))
            if is_cancelled or abs(now - actors[slot, at]) > _HOUR_S:
                actors[slot, at] = 0.0
            if left > 0 and actors[slot, at] == 0:
                actors[slot, at], actors[slot, at + MOST] = now, account
                left -= 1
            out[row] += strikes[row] > 0 and actors[slot, at] != 0


@kernel
def keep_new(
    accounts: np.ndarray, keys: np.ndarray, clock: np.ndarray, sorts: np.ndarray, tries: np.ndarray
) -> None:
    for row in range(len(keys)):
        if tries[row] == 0:
            continue
        slot, idle = touch(accounts, keys[row], clock[row])
        before = 0.0
        for at in range(FIRST_COLUMN, accounts.shape[1]):
            accounts[slot, at] *= idle <= _CONNECTION_S
            before = max(before, accounts[slot, at])
        accounts[slot, FIRST_COLUMN + sorts[row]] += tries[row]
        tries[row] = max(accounts[slot, FIRST_COLUMN + sorts[row]] - before, 0.0)
