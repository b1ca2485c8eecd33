"""Features of a web server's access log: probing, scraping, errors and password guessing."""

from collections.abc import Sequence

import numpy as np

from streamdet._engine.features.base import Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._engine.features.counting import HOUR_S, Seen, Tally, joint
from streamdet._engine.features.traits import VOLUME, Events, Trait, TraitFeatures
from streamdet._text.amounts import size
from streamdet.counting._keys import text_keys

_FEW_CLIENTS = 12
_ERRORS = Theme("errors")
_TRAITS = (
    Trait(
        "missing_paths",
        "path_probing",
        Theme("scan"),
        "{who} probed {value} paths that are missing or refused within an hour, such as {path}",
        tolerated=10,
    ),
    Trait(
        "login_requests",
        "password_guessing",
        Theme("login"),
        "{who} may be guessing passwords: {value} login attempts within an hour, at {path}",
        tolerated=12,
    ),
    Trait(
        "pages",
        "scraping",
        Theme("scraping"),
        "{who} may be scraping: it fetched {value} different pages in 10 min",
        tolerated=80,
    ),
    Trait(
        "errors",
        "error_burst",
        _ERRORS,
        "{who} got {value} errors in 10 min, such as {status} for {path}",
        tolerated=25,
    ),
    Trait(
        "clients_with_errors",
        "error_burst",
        _ERRORS,
        "{value} clients got server errors in 10 min, such as {status} to {who} for {path}",
        tolerated=_FEW_CLIENTS,
    ),
    Trait("requests", "burst", VOLUME, "{who} made {value} requests in 10 min", resolution=2.0),
    Trait(
        "downloaded",
        "large_transfer",
        VOLUME,
        "{who} downloaded {value} in 10 min",
        tolerated=1e7,
        resolution=1.0,
        say=size,
    ),
)
# What a browser fetches by itself.
_ASSET = r"(?i)\.(?:css|m?js|map|png|jpe?g|gif|ico|svg|webp|avif|woff2?|ttf|eot|ts|m4s)(?:\?|$)"
_LOGIN_PATH = (
    r"(?i)^[^?]*(?:log-?[io]n|sign[-_]?in|auth(?:enticate)?\b|sessions?/?$|passw|xmlrpc|security_check)"
)
_MISSING_STATUSES = (400, 403, 404, 405, 444)
_UNAUTHORISED = 401
# A crawler meets dead links among many live ones.
_MISSES_CANCELLED_BY_A_PAGE = 0.25
_THE_SITE = 1


class WebFeatures(TraitFeatures):
    def __init__(self, more: Sequence[Trait] = ()) -> None:
        super().__init__((*_TRAITS, *more))
        self._missed, self._fetched = Seen(HOUR_S), Seen(HOUR_S, 1 << 18)
        self._missing, self._logins = Tally(HOUR_S), Tally(HOUR_S)
        self._pages, self._downloaded = Tally(RECENT_S), Tally(RECENT_S)
        self._errors, self._failed_clients = Tally(RECENT_S), Tally(RECENT_S)
        self._failed = Seen(RECENT_S, 1 << 16)

    def measure(self, events: Events) -> dict[str, np.ndarray]:
        return self.measure_at(events, np.full(len(events.clock), _THE_SITE))

    def measure_at(self, events: Events, sites: np.ndarray) -> dict[str, np.ndarray]:
        """`sites` has a key for each request's server."""
        clock, paths, status = events.clock, events.text("path"), events.number("status")
        visit = joint(events.entities, sites)
        target = joint(visit, text_keys(paths))
        page = ~paths.str.contains(_ASSET).to_numpy()
        missing = page & np.isin(status, _MISSING_STATUSES)
        served = page & (status >= 200) & (status < 300)
        posted = (events.text("method") == "POST").to_numpy()
        login = (status == _UNAUTHORISED) | (posted & paths.str.contains(_LOGIN_PATH).to_numpy())
        new_miss, new_page = (
            self._missed.first(target, clock, missing),
            self._fetched.first(target, clock, served),
        )
        # Probing and guessing have features of their own, and a missing icon is nobody's fault.
        broken = status >= 500
        error = broken | ((status >= 400) & page & ~new_miss & ~login)
        clients = self._failed_clients.add(sites, clock, self._failed.first(visit, clock, broken))
        outage = broken & (clients > _FEW_CLIENTS)
        misses = self._missing.add(visit, clock, new_miss - _MISSES_CANCELLED_BY_A_PAGE * new_page)
        values = {
            "missing_paths": misses * missing,
            "login_requests": self._logins.add(visit, clock, login) * login,
            "pages": self._pages.add(visit, clock, new_page) * served,
            "errors": self._errors.add(visit, clock, error & ~outage) * (error & ~outage),
            "clients_with_errors": clients * outage,
            "requests": events.activity,
            "downloaded": self._downloaded.add(events.entities, clock, events.number("bytes_in")),
        }
        # An outage is one incident, however many clients meet it.
        events.entities = np.where(outage, sites, events.entities)
        events.activity = np.where(outage, clients, events.activity)
        return values
