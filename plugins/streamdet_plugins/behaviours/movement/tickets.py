"""Service tickets gathered in order to crack the passwords that seal them."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import Spree

# These run under a computer's own account, whose password is random and not worth cracking.
_OF_A_COMPUTER = r"(?i)^(?:krbtgt|cifs|host|ldap|gc|dns|rpcss|termsrv|wsman|restrictedkrbhost)/|\$(?:@|$)|^$"


class ManyTickets(Spree):
    """Tickets for many service accounts at once. A person opens services one by one."""

    name, kinds, prior, technique, stage = "many_tickets", ("kerberos",), 1e-3, "T1558.003", "theft"
    reported_as = theme = "ticket_harvest"
    says = "{who} got Kerberos tickets for {value} services from {peer} {when}, such as {service}"
    things = streamdet.Tally("1m", 1 << 12)

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key(records.text("service").str.to_lowercase())

    def shows(self, records: streamdet.Records) -> np.ndarray:
        granted = (records.text("request") == "TGS") & (records.text("succeeded") == "true")
        return np.asarray(granted.to_numpy() & ~records.matches("service", _OF_A_COMPUTER))


class WeakTickets(ManyTickets):
    """The same in RC4 or DES, which are quick to crack. An old service or two may know nothing better."""

    name, prior, tolerated = "weak_tickets", 1e-4, 3
    says = (
        "{who} got weakly encrypted Kerberos tickets for {value} services from {peer} {when},"
        " such as {service}"
    )

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(super().shows(records) & records.matches("cipher", "(?i)^(?:rc4|des)[-_]"))
