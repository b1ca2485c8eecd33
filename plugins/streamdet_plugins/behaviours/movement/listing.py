"""Asking hosts for their users, groups, sessions and shares, and the directory for weak accounts."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, ENOUGH, Movement, Sweep
from streamdet_plugins.behaviours.movement.calls import NamedCalls
from streamdet_plugins.behaviours.movement.execution import Call

# Logging in looks up single names and the list of domains, and none of these.
_PEOPLE = (
    "SamrEnumerate(?:Users|Groups)|SamrQueryDisplayInformation|SamrGetMembersIn"
    "|NetrSessionEnum|NetrWkstaUserEnum"
)
# Accounts with a service's name, without pre-authentication, trusted to delegate, or with a LAPS password.
_WEAK_ACCOUNTS = (
    r"(?i)\(servicePrincipalName=\*\)|userAccountControl[^()]*=(?:4194304|524288|16777216)\)"
    r"|\((?:msDS-AllowedToDelegateTo|ms-Mcs-AdmPwd|msLAPS-Password)=\*\)"
)


class AccountListing(Call):
    """A host's accounts, a group's members or those who are logged in, listed from another host."""

    name, prior, technique, stage = "account_listing", 5e-3, "T1087", "discovery"
    reported_as, theme = "enumeration", ADMINISTRATION
    operations = _PEOPLE
    says = "{who} listed accounts or sessions on {peer} ({call})"


class ListingSweep(Sweep):
    """Hosts whose accounts, sessions or shares one host listed."""

    name, kinds, prior, technique = "listing_sweep", ("rpc",), ENOUGH, "T1135"
    reported_as = theme = "enumeration"
    says = "{who} listed the accounts, sessions or shares of {value} hosts {when} ({call})"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(NamedCalls).are(f"{_PEOPLE}|NetrShareEnum")


class WeakAccountSearch(Movement):
    """A directory search for the accounts whose passwords or tickets are easiest to take."""

    name, kinds, prior, technique, stage = "weak_account_search", ("ldap",), 1e-3, "T1087.002", "discovery"
    reported_as = theme = "enumeration"
    says = "{who} searched the directory on {peer} for accounts that are open to attack: {filter}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return records.matches("filter", _WEAK_ACCOUNTS)
