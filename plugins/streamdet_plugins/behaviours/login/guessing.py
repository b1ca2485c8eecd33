"""Guessing from inside, and guessing from anywhere that ends in a login."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.attempts import Attempts, LoginSign
from streamdet_plugins.behaviours.login.guesses import FEW_ACCOUNTS, FORGETFUL, TYPOS

_BEYOND_A_PERSON = 20


def prior_of_break_in(guesses: float) -> float:
    return 1e-6 if guesses > _BEYOND_A_PERSON else 1e-4 if guesses > FORGETFUL else 0.03


class LoginAfterGuessing(LoginSign):
    """A login with a password, from a source that has been guessing."""

    name, reported_as, theme = "login_after_guessing", "login_after_failures", "break_in"
    stage, technique, tolerated, prior, learns = "access", "T1110", TYPOS, 1e-4, False
    says = '{who} logged in to {peer} as "{user}" after {value} failed attempts'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        records.note(accounts_tried=attempt.guessed.accounts)
        return np.asarray(attempt.guessed.guesses * attempt.succeeded)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-6 if record["accounts_tried"] > FEW_ACCOUNTS else prior_of_break_in(record["value"])

    def sentence(self, record: Mapping[str, Any]) -> str:
        says = self.says if "user" in record else self.says.replace(' as "{user}"', "")
        return says + " on {accounts_tried:count} accounts" * bool(record["accounts_tried"] > 1)


class GuessingInside(LoginSign):
    """An inside host that keeps guessing. The Internet's bots do so all day, and are no news."""

    name, reported_as, theme = "guessing_inside", "password_guessing", "login"
    stage, technique, tolerated = "access", "T1110.001", FORGETFUL
    says = "{who} may be guessing passwords: {value} failed logins, the latest on {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        records.note(guess_rate=attempt.guessed.rate)
        return np.asarray(attempt.guessed.guesses * (attempt.failed & attempt.is_inside))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # A job with a wrong password fails as often, but slowly.
        return 1e-4 if record["guess_rate"] > FORGETFUL and record["value"] > 2 * FORGETFUL else 0.03


class Spraying(LoginSign):
    """An inside host that fails as one account after another."""

    name, reported_as, theme = "password_spraying", "password_guessing", "login"
    stage, technique, tolerated, prior = "access", "T1110.003", FEW_ACCOUNTS, 1e-4
    says = '{who} may be spraying passwords: it failed as {value} accounts, such as "{user}" on {peer}'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        return np.asarray(attempt.guessed.accounts * (attempt.failed & attempt.is_inside))

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says if "user" in record else "{who} failed to log in to {value} servers, such as {peer}"
