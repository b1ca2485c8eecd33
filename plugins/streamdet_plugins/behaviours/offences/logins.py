"""Failed logins, as a host or a sensor reports them."""

from __future__ import annotations

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.attempts import outcomes_of
from streamdet_plugins.behaviours.login.guesses import NOTHING, SUCCESS
from streamdet_plugins.behaviours.offences.actors import Actors
from streamdet_plugins.behaviours.offences.strikes import NAMELESS, TOLERATED, Strikes, Tries, Trust

# A client's text may stand before or after its address. A line that names two, or that may have been cut
# short of the true one, does not say whose it is.
_AMBIGUOUS = r'(?s)rhost=.*rhost=|rip=.*rip=|Client ".*Client "|^.{900}'


class LoginFailures(streamdet.Offence):
    """Failed logins within an hour, less those as an account that the source then logged in as."""

    name, reported_as, tolerated = "login_failures", "password_guessing", TOLERATED
    kinds = ("login", "syslog", "ssh", "vnc", "ftp", "ntlm")  # not Kerberos, which may come by UDP
    says = "{who} failed to log in {value} times or more within an hour"
    tries, strikes, echoes, trust, nameless_trust = Tries(), Strikes(), Strikes(), Trust(), Trust()

    def measure(self, records: streamdet.Records) -> np.ndarray:
        outcomes, times = outcomes_of(records)
        if (outcomes == NOTHING).all():
            return np.zeros(len(records))
        actor, is_sure = records.tracked(Actors).key, (self.offender(records) != "").to_numpy()
        # PAM and the server that asks it may differ over an account's domain.
        user = records.text("user").str.to_lowercase().str.replace(r"(.)@.*", "$1")
        account, is_named = records.key(actor, user), (user != "").to_numpy()
        succeeded = is_sure & (outcomes == SUCCESS)
        times = times * (is_sure & (outcomes != NOTHING) & ~succeeded)
        # PAM leaves out a name that is no account's, which sshd may then give.
        is_echo = (records.text("login") == "pam_failure").to_numpy() & ~is_named
        tries = self.tries.new(records, account, outcomes, times * ~is_echo)
        is_excused = np.where(
            is_named,
            self.trust.excuses(records, account, succeeded, tries),
            self.nameless_trust.excuses(records, actor, succeeded, times * ~is_named),
        )
        counts = (
            counter.add(
                records, actor, failures * ~is_excused - succeeded, np.where(is_named, account, NAMELESS)
            )
            for counter, failures in ((self.strikes, tries), (self.echoes, times * is_echo))
        )
        return np.asarray(np.maximum(*counts))

    def offender(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Actors).where(~records.matches("message", _AMBIGUOUS))
