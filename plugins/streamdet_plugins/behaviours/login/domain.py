"""Moving about a Windows domain, as its hosts' own events show it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.attempts import Attempts, LoginSign
from streamdet_plugins.behaviours.login.guesses import FEW_ACCOUNTS, TRYING
from streamdet_plugins.behaviours.login.sessions import does

# The keys of computers and of the ticket service are random, and cannot be cracked.
_UNCRACKABLE = r"(?i)\$$|^krbtgt|^$"
_RC4 = ("0x17", "0x18")


class ServiceTickets(LoginSign):
    """Tickets for many services that run as users. Each can be cracked for that user's password."""

    name, kinds, reported_as = "service_tickets_issued", ("login",), "kerberoasting"
    stage, technique, tolerated = "theft", "T1558.003", 3
    says = '{who} got tickets for {value} service accounts from {peer} {when}, such as "{item}"'
    seen, services = streamdet.Seen("1d", 1 << 15), streamdet.Tally("10m", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        wanted = does(records, "ticket") & ~records.matches("item", _UNCRACKABLE)
        is_new = self.seen.first(records, records.key("entity", "user", "item"), wanted)
        return self.services.add(records, records.key("entity", "user"), is_new).where(is_new)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # RC4 is asked for because it cracks fastest. Nobody's morning needs a dozen services.
        return 1e-4 if record.get("cipher") in _RC4 or record["value"] > 4 * self.tolerated else self.prior


class BorrowedAccounts(LoginSign):
    """One user who gives the passwords of many others."""

    name, kinds, theme = "borrowed_accounts", ("login",), "login"
    stage, technique, tolerated, prior = TRYING, "T1110.003", FEW_ACCOUNTS, 1e-4
    says = '{who} had "{actor}" try the credentials of {value} other accounts {when}, such as "{user}"'
    seen, accounts = streamdet.Seen("1d", 1 << 15), streamdet.Tally("10m", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        # The system does so for everyone who logs in.
        wanted = does(records, "run_as") & ~records.matches("actor", r"\$$|^$|service$|^system$")
        borrower = records.key("host", "actor")
        is_new = self.seen.first(records, records.key(borrower, "user"), wanted)
        return self.accounts.add(records, borrower, is_new).where(is_new)

    def host(self, records: streamdet.Records) -> pl.Series:
        # The address in this event is that of the other end.
        return records.text("host")


class LoginsToManyHosts(LoginSign):
    """One account that logs in from one place to several hosts that it has not used lately."""

    name, kinds = "logins_to_many_hosts", ("login",)
    stage, technique, tolerated, prior = "movement", "T1021", 5, 0.03
    says = '{who} logged in as "{user}" to {value} new hosts {when}, such as {peer}'
    seen, hosts = streamdet.Seen("7d", 1 << 16), streamdet.Tally("10m", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        account = records.key("entity", "user")
        is_new = self.seen.first(records, records.key(account, "host"), records.tracked(Attempts).succeeded)
        return self.hosts.add(records, account, is_new).where(is_new)
