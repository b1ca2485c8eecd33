"""Probing and guessing that end in success."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import NOTHING, SUCCESS, TYPOS, Guesses
from streamdet_plugins.behaviours.login.guessing import prior_of_break_in
from streamdet_plugins.behaviours.web.answers import Answers, SiteSign
from streamdet_plugins.behaviours.web.probing import net_misses
from streamdet_plugins.behaviours.web.visits import Visits

_MISSES = 10
# The front page, and what sites publish for robots.
_FOR_EVERYONE = r"^/*(?:index\.[a-z]+|[a-z_-]+\.(?:txt|xml))?$|^/\.well-known/"
# Hidden files, backups, dumps and keys.
_PRIVATE = r"(?i)/\.[a-z]|(?:\.(?:bak|old|orig|save|swp|sql|sqlite|db|dump|pem|key)(?:\.gz)?|~)$"
_REFUSED, _REDIRECTED = (401, 422), (302, 303)


class ProbeAnswered(SiteSign):
    """Among a visitor's misses, a file that nobody had been served before."""

    name, theme, stage, technique, prior = "probe_answered", "scan", "discovery", "T1595.003", 0.01
    says = (
        "{who} was served {path}, which nobody else has fetched, after {misses:count} paths that are missing"
    )
    misses = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, answer = records.tracked(Visits), records.tracked(Answers)
        misses = self.misses.add(records, visit.key, net_misses(visit)).value
        found = (misses > _MISSES) & answer.is_first & answer.is_unlike & visit.is_page
        if not found.any():
            return np.asarray(found)
        found &= ~answer.file.str.contains(_FOR_EVERYONE).to_numpy()
        records.note(misses=misses.round())
        # The engine tells a sign again when its value doubles, so a private file is heard after a public one.
        return np.asarray(found * np.where(answer.file.str.contains(_PRIVATE).to_numpy(), 2, 1))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-4 if record["value"] > 1 else self.prior


class WebLoginAfterGuessing(SiteSign):
    """A run of refusals that ends in an answer, or a login form that at last sends its visitor on."""

    name, reported_as, theme = "web_login_after_guessing", "login_after_failures", "break_in"
    stage, technique, tolerated, prior, learns = "access", "T1110", TYPOS, 1e-4, False
    says = "{who} logged in at {path} after {value} failed attempts"
    refusals, forms, tried = Guesses(), Guesses(), streamdet.Tally("1d")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, answer, status = records.tracked(Visits), records.tracked(Answers), records.number("status")
        door = records.key(visit.key, answer.target, "method")
        form = visit.is_login_form & ~visit.is_browsing
        refused = visit.is_login & ~visit.is_browsing & np.isin(status, _REFUSED)
        passed = (status >= 200) & (status < 400) & (self.tried.add(records, door, refused).value > 0)
        guesses, once = np.zeros(len(records)), np.ones(len(records))
        for counter, failed, succeeded in (
            (self.refusals, refused, passed),
            (self.forms, form & (status == 200), form & np.isin(status, _REDIRECTED)),
        ):
            outcomes = np.select([succeeded, failed], [SUCCESS, 0], NOTHING)
            guessed = counter.of(records.clock, door, door, outcomes, once, ~form)
            guesses = np.maximum(guesses, guessed.guesses * succeeded)
        records.note(is_form=form)
        return guesses

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # With no user's name, it may be a program whose token had expired.
        return prior_of_break_in(record["value"]) if record["is_form"] or "user" in record else 0.03
