"""Looking for a way into a site."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import TRYING, TYPOS
from streamdet_plugins.behaviours.routine import Routine
from streamdet_plugins.behaviours.web.doors import Doors
from streamdet_plugins.behaviours.web.visits import Visit, Visits, WebBehaviour

# A crawler meets dead links among many live ones.
_MISSES_CANCELLED_BY_A_PAGE = 0.25
_WRITES, _MISSES_CANCELLED_BY_A_WRITE = ("PUT", "DELETE", "MKCOL", "MOVE", "COPY", "PROPPATCH"), 4
_MULTI_STATUS = 207  # WebDAV's answer to a listing


def net_misses(visit: Visit) -> np.ndarray:
    return np.asarray(visit.is_new_miss - _MISSES_CANCELLED_BY_A_PAGE * visit.is_new_page)


class MissingPaths(WebBehaviour):
    """Different paths that were missing or refused."""

    name, reported_as, theme, tolerated = "missing_paths", "path_probing", "scan", 10
    stage, technique = "discovery", "T1595.003"
    says = "{who} probed {value} paths that are missing or refused {when}, such as {path}"
    misses, writes = streamdet.Tally("1h"), streamdet.Tally("1h", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        misses = self.misses.add(records, visit.key, net_misses(visit)).where(visit.is_missing)
        # A client that syncs files meets many that are not there yet, or not any more.
        wrote = visit.is_served & records.text("method").is_in(_WRITES).to_numpy()
        wrote |= visit.is_new_page & (records.number("status") == _MULTI_STATUS)
        writes = self.writes.add(records, visit.key, wrote).value
        records.note(is_syncing=_MISSES_CANCELLED_BY_A_WRITE * writes > misses.value)
        return misses

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        return bool(record["is_syncing"])


class LoginRequests(WebBehaviour):
    """Posts to a login page, and requests that were refused for want of a password."""

    name, reported_as, theme, tolerated = "login_requests", "password_guessing", "login", 12
    stage, technique = TRYING, "T1110"
    says = "{who} may be guessing passwords: {value} login attempts {when}, at {path}"
    attempts, routine = streamdet.Tally("1h"), Routine()

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        attempts = self.attempts.add(records, visit.key, visit.is_login).where(visit.is_login)
        is_guessing = records.tracked(Doors).unanswered.value > TYPOS
        is_routine = self.routine.covers(records, attempts.value * is_guessing / self.tolerated)
        records.note(guessing_is_news=is_guessing & ~is_routine)
        return attempts

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        return not record["guessing_is_news"]
