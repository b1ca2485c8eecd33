"""Attempts to log in to a site. A door is one client's way in: a page, and a method."""

from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import NOTHING, OWN_NAMES, SUCCESS, Guesses
from streamdet_plugins.behaviours.web.answers import Answers
from streamdet_plugins.behaviours.web.visits import Visits

_REFUSED, _REDIRECTED = (401, 422), (302, 303)
_CHALLENGES = 3  # NTLM answers 401 twice before it lets anyone in


@dataclass(frozen=True)
class Door:
    is_form: np.ndarray
    failed: np.ndarray
    unanswered: streamdet.Count
    """The client's recent failures at this site, less the challenges that it went on to meet."""
    guesses: np.ndarray
    """For a success, the guesses that led up to it."""
    names: np.ndarray
    """The different user names that were refused."""
    is_first_success: np.ndarray


class Doors(streamdet.Tracker[Door]):
    name = "doors"
    refusals, forms, tried = Guesses(), Guesses(), streamdet.Tally("7d")
    named, names = streamdet.Seen("1d", 1 << 14), streamdet.Tally("1d", 1 << 14)
    unanswered, admitted = streamdet.Tally("10m", 1 << 14), streamdet.Seen("30d", 1 << 14)

    def measure(self, records: streamdet.Records) -> Door:
        visit, answer, status = records.tracked(Visits), records.tracked(Answers), records.number("status")
        door = records.key(visit.key, answer.target, "method")
        form = visit.is_login_form
        refused = visit.is_login & np.isin(status, _REFUSED)
        tried = self.tried.add(records, door, refused).value
        passed = (status >= 200) & (status < 400) & (tried > 0)
        # A form that is shown again has failed, and one that sends its visitor on has not.
        shown_again, sent_on = form & (status == 200), form & np.isin(status, _REDIRECTED)
        guesses, once, never = np.zeros(len(records)), np.ones(len(records)), np.zeros(len(records), bool)
        for counter, failed, succeeded in (
            (self.refusals, refused, passed),
            (self.forms, shown_again, sent_on),
        ):
            outcomes = np.select([succeeded, failed], [SUCCESS, 0], NOTHING)
            guessed = counter.of(records.clock, door, door, outcomes, once, ~form, never)
            guesses = np.maximum(guesses, guessed.guesses * succeeded)
        named = refused & (records.text("user") != "").to_numpy()
        is_new_name = self.named.first(records, records.key(door, "user"), named)
        names = self.names.add(records, door, is_new_name).value.round()
        is_first = self.admitted.first(records, door, passed)
        # A saved password has one name, so these were guesses however slowly they came.
        guesses = np.maximum(guesses, tried.round() * (is_first & (names > OWN_NAMES)))
        failed = visit.is_login & ~passed
        return Door(
            form,
            failed & ~visit.is_browsing,
            self.unanswered.add(records, visit.key, failed - _CHALLENGES * passed.astype(float)),
            guesses * ~visit.is_browsing,
            names,
            is_first,
        )
