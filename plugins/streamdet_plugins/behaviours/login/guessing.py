"""Guessing from inside, and guessing from anywhere that ends in a login."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.attempts import Attempts, LoginSign, network_of
from streamdet_plugins.behaviours.login.guesses import (
    BEYOND_A_PERSON,
    FEW_ACCOUNTS,
    FORGETFUL,
    OWN_NAMES,
    TRYING,
    TYPOS,
)

_SETTLED_S = 3 * 86400.0  # longer than a weekend, so that an account in daily use has been seen


def prior_of_break_in(guesses: float) -> float:
    return 1e-6 if guesses > BEYOND_A_PERSON else 1e-4 if guesses > FORGETFUL else 0.03


def _hedged(says: str, record: Mapping[str, Any]) -> str:
    return says.replace("{value}", "about {value}") if record["is_rough"] else says


class LoginAfterGuessing(LoginSign):
    """A login with a password, from a source that has been guessing."""

    name, reported_as, theme = "login_after_guessing", "login_after_failures", "break_in"
    stage, technique, tolerated, prior, learns = "access", "T1110", TYPOS, 1e-4, False
    says = '{who} logged in to {peer} as "{user}" after {value} failed attempts'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        records.note(accounts_tried=attempt.guessed.accounts, is_rough=attempt.guessed.is_rough)
        return np.asarray(attempt.guessed.guesses * attempt.succeeded)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        accounts = record["accounts_tried"]
        by_accounts = 1e-6 if accounts > FEW_ACCOUNTS else 1e-4 if accounts > OWN_NAMES else 1
        return min(by_accounts, prior_of_break_in(record["value"]))

    def sentence(self, record: Mapping[str, Any]) -> str:
        says = self.says if "user" in record else self.says.replace(' as "{user}"', "")
        several = "user" in record and record["accounts_tried"] > 1
        if (
            several and record["accounts_tried"] > record["value"]
        ):  # a gateway's failures have been shared out
            return says.replace("{value} failed attempts", "failing as about {accounts_tried:count} accounts")
        return _hedged(says, record) + " on {accounts_tried:count} accounts" * bool(several)


class LoginToGuessedAccount(LoginSign):
    """A stranger's login to an account that others have been guessing, as when a botnet shares the work."""

    name, kinds, reported_as = "login_to_guessed_account", ("login", "syslog"), "login_after_failures"
    stage, technique, prior, learns = "access", "T1110", 0.03, False
    says = (
        '{who} logged in to {peer} as "{user}" from a new network, while others were guessing that password'
    )
    failures, own = streamdet.Tally("1d", 1 << 15), streamdet.Tally("1d", 1 << 15)
    accounts, networks = streamdet.Seen("30d", 1 << 14), streamdet.Seen("30d", 1 << 15)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt, account = records.tracked(Attempts), records.key("host", "user")
        outside = ~attempt.is_inside & (records.text("user") != "").to_numpy()
        own = records.key(account, "entity")
        failed, logs_in = attempt.failed & outside, attempt.succeeded & outside
        by_others = (
            self.failures.add(records, account, failed).value - self.own.add(records, own, failed).value
        )
        if not attempt.succeeded.any():
            return attempt.succeeded
        is_first = self.accounts.first(records, account, attempt.succeeded)
        records.note(is_first_password=is_first & (records.clock > _SETTLED_S))
        is_stranger = self.networks.first(records, records.key(account, network_of(records)), logs_in)
        return np.asarray(is_stranger & (by_others > BEYOND_A_PERSON))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # The Internet guesses root's password all day, also while its owner travels.
        return 1e-4 if record["is_first_password"] else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says + ", which nobody had used lately" * bool(record["is_first_password"])


class GuessingInside(LoginSign):
    """An inside host that keeps guessing. The Internet's bots do so all day, and are no news."""

    name, reported_as, theme = "guessing_inside", "password_guessing", "login"
    stage, technique, tolerated = TRYING, "T1110.001", FORGETFUL
    says = "{who} may be guessing passwords: {value} failed logins, the latest on {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        records.note(guess_rate=attempt.guessed.rate, is_rough=attempt.guessed.is_rough)
        return np.asarray(attempt.guessed.guesses * (attempt.failed & attempt.is_inside))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # A job with a wrong password fails as often, but slowly.
        return 1e-4 if record["guess_rate"] > FORGETFUL and record["value"] > 2 * FORGETFUL else 0.03

    def sentence(self, record: Mapping[str, Any]) -> str:
        return _hedged(self.says, record)


class Spraying(LoginSign):
    """An inside host that fails as one account after another."""

    name, reported_as, theme = "password_spraying", "password_guessing", "login"
    stage, technique, tolerated, prior = TRYING, "T1110.003", FEW_ACCOUNTS, 1e-4
    says = '{who} may be spraying passwords: it failed as {value} accounts, such as "{user}" on {peer}'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        attempt = records.tracked(Attempts)
        return np.asarray(attempt.guessed.accounts * (attempt.failed & attempt.is_inside))

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says if "user" in record else "{who} failed to log in to {value} servers, such as {peer}"
