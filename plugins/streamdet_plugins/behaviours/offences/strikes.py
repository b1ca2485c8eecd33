"""Exact counts over the last hour. A sum that fades would not keep the promise of "ten within an hour"."""

from collections.abc import Mapping

import numpy as np

import streamdet
from streamdet.counting import Saved, Table
from streamdet_plugins.behaviours.login.guesses import SORTS

TOLERATED = 9
MOST = 32
"""A count goes no higher."""
NAMELESS = 0
"""The account of a failure that names none. Any login cancels it."""

_FAST = 15  # failures in two minutes, which no program that retries a stale password reaches
_TRUSTED = 1 / np.e


class Strikes(Saved):
    """The times of each actor's latest strikes, each with the account that it was at."""

    def __init__(self) -> None:
        self._actors = Table(1 << 14, 2 * MOST)

    def parts(self) -> Mapping[str, Saved]:
        return {"actors": self._actors}

    def add(
        self,
        records: streamdet.Records,
        actor: np.ndarray,
        strikes: np.ndarray,
        account: np.ndarray | None = None,
    ) -> np.ndarray:
        """The count at each record that strikes. A negative strike cancels all those at its account."""
        from streamdet_plugins.behaviours.offences.strike_kernels import count_strikes

        out = np.zeros(len(records))
        if (strikes > 0).any() or (self._actors.is_used and strikes.any()):
            keys = np.array([actor, actor if account is None else account])
            # The clock lags after a silence, and so would join bursts that are hours apart.
            times = records.number("time")
            clocks = np.array([records.clock, np.where(times > 0, times, records.clock + 1)])
            count_strikes(self._actors.rows, keys, clocks, strikes.astype(np.int64), out)
        return out


class Tries(Saved):
    """One attempt can leave a line of each sort, so an account's most frequent sort gives its count."""

    def __init__(self) -> None:
        self._accounts = Table(1 << 15, SORTS)

    def parts(self) -> Mapping[str, Saved]:
        return {"accounts": self._accounts}

    def new(
        self, records: streamdet.Records, account: np.ndarray, sorts: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        """The attempts that each record adds. It adds none where `times` is 0."""
        from streamdet_plugins.behaviours.offences.strike_kernels import keep_new

        tries = times.astype(np.float64)
        if tries.any():
            keep_new(self._accounts.rows, np.array(account), records.clock, np.array(sorts), tries)
        return tries


class Trust(Saved):
    """Whoever has logged in from there in the last month has mistyped, or has a stale password saved."""

    def __init__(self) -> None:
        self._logins, self._failures = streamdet.Tally("30d", 1 << 15), streamdet.Tally("2m", 1 << 14)

    def parts(self) -> Mapping[str, Saved]:
        return {"logins": self._logins, "failures": self._failures}

    def excuses(
        self, records: streamdet.Records, account: np.ndarray, succeeded: np.ndarray, failures: np.ndarray
    ) -> np.ndarray:
        is_known = self._logins.add(records, account, succeeded).value > _TRUSTED
        return np.asarray(is_known & (self._failures.add(records, account, failures).value <= _FAST))
