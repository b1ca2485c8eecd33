"""Probing and guessing that end in success."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import BEYOND_A_PERSON, OWN_NAMES, TRYING, TYPOS
from streamdet_plugins.behaviours.login.guessing import prior_of_break_in
from streamdet_plugins.behaviours.routine import Routine
from streamdet_plugins.behaviours.web.answers import Answers, SiteSign
from streamdet_plugins.behaviours.web.doors import Doors
from streamdet_plugins.behaviours.web.probing import net_misses
from streamdet_plugins.behaviours.web.visits import Visits

_MISSES = 10
# The front page, and what sites publish for robots.
_FOR_EVERYONE = r"^/*(?:index\.[a-z]+|[a-z_-]+\.(?:txt|xml))?$|^/\.well-known/"
# Hidden files, backups, dumps and keys.
PRIVATE = r"(?i)/\.[a-z]|(?:\.(?:bak|old|orig|save|swp|sql|sqlite|db|dump|pem|key)(?:\.gz)?|~)$"


class ProbeAnswered(SiteSign):
    """Among a visitor's misses, a file that nobody had been served before."""

    name, theme, stage, technique, prior = "probe_answered", "scan", "access", "T1595.003", 0.01
    check = "Check whether that file should be public, and change any secret in it."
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
        return np.asarray(found * np.where(answer.file.str.contains(PRIVATE).to_numpy(), 2, 1))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-4 if record["value"] > 1 else self.prior


class WebLoginAfterGuessing(SiteSign):
    """A run of refusals that ends in an answer, or a login form that at last sends its visitor on."""

    name, reported_as, theme = "web_login_after_guessing", "login_after_failures", "break_in"
    stage, technique, tolerated, prior, learns = "access", "T1110", TYPOS, 1e-4, False
    says = "{who} logged in at {path} after {value} failed attempts"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        door = records.tracked(Doors)
        records.note(is_form=door.is_form, names_tried=door.names, is_first_success=door.is_first_success)
        return door.guesses

    def prior_of(self, record: Mapping[str, Any]) -> float:
        if record["names_tried"] > OWN_NAMES:
            return min(1e-4, prior_of_break_in(record["value"]))
        if record["is_form"] or "user" in record:
            return prior_of_break_in(record["value"])
        # With no user's name, it may be a program whose token had expired. That would have got in before.
        return 1e-4 if record["is_first_success"] and record["value"] > BEYOND_A_PERSON else 0.03


class WebGuessing(SiteSign):
    """Attempts to log in, faster than anyone types, in a log that may hold little else."""

    name, reported_as, theme = "web_guessing", "password_guessing", "login"
    stage, technique, tolerated, prior = TRYING, "T1110.001", 2 * BEYOND_A_PERSON, 1e-3
    says = "{who} may be guessing passwords: {value} login attempts {when}, at {path}"
    routine = Routine()

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        door = records.tracked(Doors)
        attempts = door.unanswered.where(door.failed)
        return attempts.where(~self.routine.covers(records, attempts.value / self.tolerated))
