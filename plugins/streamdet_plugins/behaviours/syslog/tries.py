"""Failed logins, each counted once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet.counting import Saved

_SORTS = ("bad_password", "refused_user", "pam_failure")


class Failures(Saved):
    """One attempt can leave a line of each sort, so the most frequent sort gives the count."""

    def __init__(self, memory: str) -> None:
        self._sorts = {sort: streamdet.Tally(memory) for sort in _SORTS}

    def parts(self) -> Mapping[str, Saved]:
        return self._sorts

    def count(self, records: streamdet.Records) -> streamdet.Count:
        times = np.maximum(records.number("repeats"), 1)
        counts = [
            tally.add(records, records.entities, (records.text("login") == sort).to_numpy() * times)
            for sort, tally in self._sorts.items()
        ]
        values, totals, spans = (
            np.array([getattr(one, part) for one in counts]) for part in ("value", "total", "span_s")
        )
        most = totals.argmax(axis=0), np.arange(len(records))
        return streamdet.Count(values.max(axis=0), counts[0].memory_s, totals[most], spans[most])


@dataclass(frozen=True)
class Tries:
    failed: np.ndarray
    recent: streamdet.Count
    """The source's failures."""
    is_new_user: np.ndarray
    """The source had not failed as this user lately."""


class LoginTries(streamdet.Tracker[Tries]):
    name = "login_tries"
    failures, tried = Failures("1h"), streamdet.Seen("6h")

    def measure(self, records: streamdet.Records) -> Tries:
        failed = records.text("login").is_in(_SORTS).to_numpy()
        named = failed & (records.text("user") != "").to_numpy()
        return Tries(
            failed,
            self.failures.count(records),
            self.tried.first(records, records.key("entity", "user"), named),
        )
