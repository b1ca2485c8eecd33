"""Password guessing, and the login that follows it."""

import streamdet
from streamdet_plugins.behaviours.syslog.tries import Failures, LoginTries

# A format may give logins as `syslog` records.
KINDS = ("login", "syslog")
_TYPOS = 3


class _Guessing(streamdet.Behaviour):
    kinds, reported_as, theme = KINDS, "password_guessing", "login"


class FailedLogins(_Guessing):
    """Failed logins from one source."""

    name, tolerated = "failed_logins", 8
    says = "{who} may be guessing passwords: {value} failed logins on {host} {when}"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tries = records.tracked(LoginTries)
        return tries.recent.where(tries.failed)


class UsersTried(_Guessing):
    """Different users that one source failed as."""

    name, tolerated = "users_tried", 4
    says = "{who} may be guessing passwords: it failed as {value} different users on {host} {when}"
    users = streamdet.Tally("6h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tries = records.tracked(LoginTries)
        return self.users.add(records, records.entities, tries.is_new_user).where(tries.failed)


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
    # It is one record, so it cannot gain from many of them agreeing.
    theme, concern = "break_in", 3.0
    failures, trusted = Failures("6h"), streamdet.Seen("7d", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        # Whoever has logged in from there before has only mistyped.
        stranger = self.trusted.first(records, records.entities, records.text("login") == "success")
        return self.failures.count(records).where(stranger)
