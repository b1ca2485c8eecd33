"""Asking hosts for their users, groups, sessions and shares."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, Sweep
from streamdet_plugins.behaviours.movement.calls import NamedCalls
from streamdet_plugins.behaviours.movement.execution import Call

# Logging in looks up single names and the list of domains, and none of these.
_PEOPLE = (
    "SamrEnumerate(?:Users|Groups)|SamrQueryDisplayInformation|SamrGetMembersIn"
    "|NetrSessionEnum|NetrWkstaUserEnum"
)


class AccountListing(Call):
    """A host's accounts, a group's members or those who are logged in, listed from another host."""

    name, prior, technique, stage = "account_listing", 5e-3, "T1087", "discovery"
    reported_as, theme = "enumeration", ADMINISTRATION
    operations = _PEOPLE
    says = "{who} listed accounts or sessions on {peer} ({call})"


class ListingSweep(Sweep):
    """Hosts whose accounts, sessions or shares one host listed."""

    name, kinds, prior, technique = "listing_sweep", ("rpc",), 1e-4, "T1135"
    reported_as = theme = "enumeration"
    says = "{who} listed the accounts, sessions or shares of {value} hosts {when} ({call})"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(NamedCalls).are(f"{_PEOPLE}|NetrShareEnum")
