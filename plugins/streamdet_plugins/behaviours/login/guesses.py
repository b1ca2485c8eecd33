"""Tells guesses from a user's typos, and from a program that keeps trying a stale password.

Failures as an account that has logged in from that source before, or with a saved password, are guesses only
if they come fast. A login that follows a few failures cancels them. A source that has guessed in earnest is
remembered for a month.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from streamdet.counting import Saved, Table

NOTHING, SORTS, SUCCESS = -1, 3, 3
"""Outcomes. Those between are sorts of failure, of which one attempt may leave a record each."""
TYPOS = 4
FORGETFUL = 8
"""Someone who has forgotten a password gives up by the third connection, at three tries to each."""
BEYOND_A_PERSON = 20
OWN_NAMES = 2
"""A person who is unsure of their account's name tries no more than this."""
FEW_ACCOUNTS = 4
TRYING: Final = "discovery"
"""The stage of attempts. It is not `access`, so that their case speaks again when one works."""


@dataclass(frozen=True)
class Guessed:
    """For a failure, the figures so far. For a success, those that led up to it."""

    guesses: np.ndarray
    accounts: np.ndarray
    """Those that the source has failed as, less those that it has logged in as."""
    rate: np.ndarray
    """The most failures as this account in about two minutes."""
    is_rough: np.ndarray
    """`guesses` is a fading sum over several accounts, and not one account's own count."""


class Guesses(Saved):
    def __init__(self) -> None:
        self._pairs, self._sources = Table(1 << 16, 5 + 2 * SORTS), Table(1 << 15, 5)

    def parts(self) -> Mapping[str, Saved]:
        return {"pairs": self._pairs, "sources": self._sources}

    def of(
        self,
        clock: np.ndarray,
        pair: np.ndarray,
        source: np.ndarray,
        outcomes: np.ndarray,
        times: np.ndarray,
        is_saved: np.ndarray,
        is_echo: np.ndarray,
    ) -> Guessed:
        """An echo is a failure that names no account. Another record may tell it again, with the name."""
        from streamdet_plugins.behaviours.login.guess_kernel import follow

        out = np.zeros((4, len(clock)))
        if (outcomes != NOTHING).any():
            keys, flags = (np.array(pair), np.array(source)), np.array([is_saved, is_echo])
            follow(self._pairs.rows, self._sources.rows, keys, clock, outcomes, times, flags, out)
        return Guessed(out[0].round(), out[1].round(), out[2], out[3] > 0)
