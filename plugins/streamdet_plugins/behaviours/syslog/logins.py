"""Password guessing, and the login that follows it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.attempts import Attempts
from streamdet_plugins.behaviours.login.guesses import FORGETFUL, TRYING, TYPOS
from streamdet_plugins.behaviours.routine import Routine
from streamdet_plugins.behaviours.syslog.tries import Failures, LoginTries

# A format may give logins as `syslog` records.
KINDS = ("login", "syslog")
_TYPOS = 3


class _Guessing(streamdet.Behaviour):
    kinds, reported_as, theme = KINDS, "password_guessing", "login"
    stage, technique = TRYING, "T1110"


class _Targets(streamdet.Tracker[np.ndarray]):
    """A key for each account that is in use here, and one for all the names that are not."""

    name = "login_targets"
    logins = streamdet.Tally("30d", 1 << 14)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        user = records.key("user")
        return np.where(
            self.logins.add(records, user, records.tracked(Attempts).succeeded).value > 0, user, 1
        )


class _OneGuesser(_Guessing):
    routine = Routine()

    def noted(self, records: streamdet.Records, count: streamdet.Count) -> streamdet.Count:
        """Failures that logins cancel, a stale password and the usual bots are no news by themselves."""
        is_guessing = records.tracked(Attempts).guessed.guesses > TYPOS
        loudness = count.value * is_guessing / self.tolerated
        is_routine = self.routine.covers(records, loudness, records.tracked(_Targets))
        records.note(**{f"{self.name}_is_news": is_guessing & ~is_routine})
        return count

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        return not record[f"{self.name}_is_news"]


class FailedLogins(_OneGuesser):
    """Failed logins from one source."""

    name, tolerated = "failed_logins", 8
    says = "{who} may be guessing passwords: {value} failed logins on {host} {when}"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tries = records.tracked(LoginTries)
        return self.noted(records, tries.recent.where(tries.failed))


class UsersTried(_OneGuesser):
    """Different users that one source failed as."""

    name, tolerated = "users_tried", 4
    says = "{who} may be guessing passwords: it failed as {value} different users on {host} {when}"
    users = streamdet.Tally("6h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tries = records.tracked(LoginTries)
        return self.noted(
            records, self.users.add(records, records.entities, tries.is_new_user).where(tries.failed)
        )


class SourcesFailingAsUser(_Guessing):
    """Sources that each failed a few times as one user."""

    name, tolerated, scope = "sources_failing_as_user", 12, ("user",)
    says = '{value} addresses, such as {who}, may be guessing the password of "{user}" {when}'
    sources = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tries, user = records.tracked(LoginTries), records.key("user")
        sources, own = self.sources.add(records, user, tries.is_new_user), tries.recent.value
        spread = tries.is_new_user & (own <= _TYPOS) & (sources.value > own + _TYPOS)
        # Guessing that is spread over many addresses is one incident.
        records.file_under(user, spread)
        return sources.where(spread)


class FailuresBeforeSuccess(streamdet.Behaviour):
    """Failures of a source that then logs in for the first time."""

    name, kinds, reported_as, tolerated = (
        "failures_before_success",
        KINDS,
        "login_after_failures",
        _TYPOS,
    )
    says = '{who} logged in to {host} as "{user}" after {value} failed attempts'
    stage, technique = "access", "T1110"
    # It is one record, so it cannot gain from many of them agreeing.
    theme, concern = "break_in", 3.0
    failures, trusted = Failures("6h"), streamdet.Seen("7d", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        # Whoever has logged in from there before has only mistyped.
        stranger = self.trusted.first(records, records.entities, records.text("login") == "success")
        attempt = records.tracked(Attempts)
        records.note(is_break_in=attempt.succeeded & (attempt.guessed.guesses > FORGETFUL))
        return self.failures.count(records).where(stranger)

    def needs_company(self, record: Mapping[str, Any]) -> bool:
        return not record["is_break_in"]
