"""What became of each request in one client's visit to one site."""

from dataclasses import dataclass

import numpy as np

import streamdet

FEW_CLIENTS = 12

# What a browser fetches by itself.
_ASSET = r"(?i)\.(?:css|m?js|map|png|jpe?g|gif|ico|svg|webp|avif|woff2?|ttf|eot|ts|m4s)(?:\?|$)"
LOGIN_PATH = (
    r"(?i)^[^?]*(?:log-?[io]n|sign[-_]?in|auth(?:enticate)?\b|sessions?/?$|passw|xmlrpc|security_check)"
)
# The time in milliseconds, which a page adds to each poll to keep it from being cached.
_CACHE_BUSTER = r"[?&](?:_=)?[12][0-9]{12}$"
_PASSWORD_IN_QUERY = r"[?&](?i:pass(?:wd|word)?|pwd)=[^&]"
_MISSING_STATUSES = (400, 403, 404, 405, 444)
_UNAUTHORISED = 401


@dataclass(frozen=True)
class Visit:
    site: np.ndarray
    key: np.ndarray
    """For the client and the site."""
    is_browsing: np.ndarray
    """An inside host is using somebody else's site."""
    is_page: np.ndarray
    is_missing: np.ndarray
    is_new_miss: np.ndarray
    is_served: np.ndarray
    is_new_page: np.ndarray
    is_login: np.ndarray
    is_login_form: np.ndarray
    is_error: np.ndarray
    """The client's own trouble: neither probing, nor guessing, nor an outage."""
    is_outage: np.ndarray
    failed_clients: streamdet.Count


class Visits(streamdet.Tracker[Visit]):
    name = "visits"
    missed, fetched = streamdet.Seen("1h"), streamdet.Seen("1h", 1 << 18)
    failed, failed_clients = streamdet.Seen("10m", 1 << 16), streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> Visit:
        # A server's own log is one site.
        site = records.key("dst", "name") if records.kind == "http" else np.ones(len(records), np.int64)
        visit, status = records.key("entity", site), records.number("status")
        target = records.key(visit, records.text("path").str.replace(_CACHE_BUSTER, ""))
        page = ~records.matches("path", _ASSET)
        missing = page & np.isin(status, _MISSING_STATUSES)
        served = page & (status >= 200) & (status < 300)
        posted = (records.text("method") == "POST").to_numpy()
        form = (posted & records.matches("path", LOGIN_PATH)) | records.matches("path", _PASSWORD_IN_QUERY)
        login = (status == _UNAUTHORISED) | form
        new_miss, new_page = (
            self.missed.first(records, target, missing),
            self.fetched.first(records, target, served),
        )
        broken = status >= 500
        clients = self.failed_clients.add(records, site, self.failed.first(records, visit, broken))
        outage = broken & (clients.value > FEW_CLIENTS)
        # A missing icon is nobody's fault.
        error = (broken | ((status >= 400) & page & ~new_miss & ~login)) & ~outage
        answers = missing, new_miss, served, new_page, login, form, error, outage
        return Visit(site, visit, _browsing(records), page, *answers, clients)


def _browsing(records: streamdet.Records) -> np.ndarray:
    if records.kind != "http":
        return np.zeros(len(records), bool)
    leaves = ~records.to_inside & (records.text("dst") != "").to_numpy()
    by_proxy = records.matches("path", "^https?://") | (records.text("method") == "CONNECT").to_numpy()
    return np.asarray(records.from_inside & (leaves | by_proxy))


class WebBehaviour(streamdet.Behaviour):
    kinds = ("access", "http")
