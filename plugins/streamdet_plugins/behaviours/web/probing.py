"""Looking for a way into a site."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.web.visits import Visit, Visits, WebBehaviour

# A crawler meets dead links among many live ones.
_MISSES_CANCELLED_BY_A_PAGE = 0.25


def net_misses(visit: Visit) -> np.ndarray:
    return np.asarray(visit.is_new_miss - _MISSES_CANCELLED_BY_A_PAGE * visit.is_new_page)


class MissingPaths(WebBehaviour):
    """Different paths that were missing or refused."""

    name, reported_as, theme, tolerated = "missing_paths", "path_probing", "scan", 10
    stage, technique = "discovery", "T1595.003"
    says = "{who} probed {value} paths that are missing or refused {when}, such as {path}"
    misses = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        return self.misses.add(records, visit.key, net_misses(visit)).where(visit.is_missing)


class LoginRequests(WebBehaviour):
    """Posts to a login page, and requests that were refused for want of a password."""

    name, reported_as, theme, tolerated = "login_requests", "password_guessing", "login", 12
    stage, technique = "access", "T1110"
    says = "{who} may be guessing passwords: {value} login attempts {when}, at {path}"
    attempts = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        return self.attempts.add(records, visit.key, visit.is_login).where(visit.is_login)
