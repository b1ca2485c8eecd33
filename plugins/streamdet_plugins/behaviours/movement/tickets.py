"""Kerberos tickets gathered in order to crack the passwords that seal them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ENOUGH, LATELY, Movement, Spree

# These run under a computer's own account, whose password is random and not worth cracking.
_OF_A_COMPUTER = r"(?i)^(?:krbtgt|cifs|host|ldap|gc|dns|rpcss|termsrv|wsman|restrictedkrbhost)/|\$(?:@|$)|^$"
_WEAK = "(?i)^(?:rc4|des)[-_]"
_BY_ACCOUNT_PRIOR = 1e-3
_CHALLENGE = "PREAUTH_REQUIRED|NEEDED_PREAUTH"


def _for_service_account(records: streamdet.Records) -> np.ndarray:
    granted = (records.text("request") == "TGS") & (records.text("succeeded") == "true")
    return np.asarray(granted.to_numpy() & ~records.matches("service", _OF_A_COMPUTER))


class ManyTickets(Spree):
    """Tickets for many service accounts at once. A person opens services one by one."""

    name, kinds, prior, technique, stage = "many_tickets", ("kerberos",), 1e-3, "T1558.003", "theft"
    reported_as = theme = "ticket_harvest"
    says = "{who} got Kerberos tickets for {value} services from {peer} {when}, such as {service}"
    things = streamdet.Tally("1m", 1 << 12)

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key(records.text("service").str.to_lowercase())

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return _for_service_account(records)


class WeakTickets(ManyTickets):
    """The same in RC4 or DES, which are quick to crack. An old service or two may know nothing better."""

    name, prior, tolerated = "weak_tickets", ENOUGH, 3
    says = (
        "{who} got weakly encrypted Kerberos tickets for {value} services from {peer} {when},"
        " such as {service}"
    )

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(super().shows(records) & records.matches("cipher", _WEAK))


class WeakTicket(Movement):
    """One such ticket. Programs ask for a service on a host, and cracking tools may ask for its account."""

    name, kinds, prior, technique, stage = "weak_ticket", ("kerberos",), 0.3, "T1558.003", "theft"
    reported_as = theme = "ticket_harvest"
    says = "{who} got a weakly encrypted Kerberos ticket for {service} from {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(_for_service_account(records) & records.matches("cipher", _WEAK))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if "/" in record["service"] else _BY_ACCOUNT_PRIOR


class AccountProbing(Movement):
    """Login tickets asked for in many names with no password, to find the accounts that need none.

    Every login begins so, but is followed by one with a password, which cancels it.
    """

    name, kinds, prior, technique, stage = "account_probing", ("kerberos",), ENOUGH, "T1558.004", "theft"
    reported_as = theme = "ticket_harvest"
    tolerated = 8
    says = "{who} asked {peer} for login tickets for {value} accounts {when} without trying a password"
    unanswered, asked = streamdet.Tally("1m", 1 << 14), streamdet.Seen("10m", 1 << 15)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        challenged = records.matches("error", _CHALLENGE)
        # Suricata's refusals name no account, so each counts.
        is_named = challenged & ~records.matches("user", "^(?:<empty>)?$")
        challenged = (challenged & ~is_named) | self.asked.first(
            records, records.key("src", "user"), is_named
        )
        is_login = (records.text("request") == "AS").to_numpy()
        tried = is_login & (records.text("succeeded") == "true").to_numpy()
        tried |= records.matches("error", "PREAUTH_FAILED|SKEW|EXPIRED|TOO_BIG")
        count = self.unanswered.add(records, records.entities, challenged.astype(np.int64) - tried)
        shown = self.practice.is_new_to(records, challenged & (count.value > self.tolerated))
        return streamdet.Count(count.value * shown, count.memory_s)


class UnchallengedLogins(Spree):
    """Login tickets for several accounts that were never asked for a password, and so can be cracked.

    A client may also offer the password unasked, so this needs a companion.
    """

    name, kinds, prior, technique, stage = "unchallenged_logins", ("kerberos",), 3e-3, "T1558.004", "theft"
    reported_as = theme = "ticket_harvest"
    tolerated = 1.5  # the second account, in a tally that fades
    says = (
        "{who} got login tickets for {value} accounts from {peer} {when} without a challenge, such as {user}"
    )
    things, challenges = streamdet.Tally("10s", 1 << 12), streamdet.Tally("1h", 1 << 14)

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key(records.text("user").str.to_lowercase().str.replace("/.*", ""))

    def shows(self, records: streamdet.Records) -> np.ndarray:
        challenged = records.matches("error", _CHALLENGE)
        lately = self.challenges.add(records, records.entities, challenged).value > LATELY
        granted = (records.text("request") == "AS") & (records.text("succeeded") == "true")
        return np.asarray(granted.to_numpy() & ~lately & ~records.matches("user", r"\$(?:/|$)|^$"))
