"""Zeek's notices. They have no severity, so the stock ones are weighed by what they mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.sensor.base import ENOUGH, KNOCK_PRIOR, Verdict

# About the sensor, the upkeep of hosts and certificates, or a host that was only a target.
_NO_INTRUDER = (
    "^(?:CaptureLoss|PacketFilter|Cluster|Notice|Weird|Conn|Site|Software|SSL|ProtocolDetector|Traceroute"
    "|Spicy)::|^DNS::External_Name$|_Victim$|^$"
)
# Something worked, so these count wherever the source is.
_GOT_IN = {
    "SSH::Login_By_Password_Guesser": 1e-5,
    "Heartbleed::SSL_Heartbeat_Attack_Success": ENOUGH,
    "FTP::Site_Exec_Success": ENOUGH,
    "SSH::Interesting_Hostname_Login": 0.01,
    "SSH::Watched_Country_Login": 0.01,
}
_FROM_INSIDE = {
    "Intel::Notice": ENOUGH,
    "TeamCymruMalwareHashRegistry::Match": ENOUGH,
    "Signatures::Sensitive_Signature": 1e-3,
    "SSH::Password_Guessing": 1e-3,
    "FTP::Bruteforcing": 1e-3,
    "HTTP::SQL_Injection_Attacker": 1e-3,
    "Heartbleed::SSL_Heartbeat_Attack": 1e-3,
}


class Notice(Verdict):
    """A notice of Zeek's about what a host did. One that is not in the tables needs a companion."""

    name, kinds, prior, rated_by = "notice", ("notice",), 0.01, ("note",)
    says = "{who} set off the Zeek notice {note} with {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        records.note(is_inside=records.from_inside)
        return ~records.matches("note", _NO_INTRUDER)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        note = record["note"]
        return _GOT_IN.get(note) or (
            _FROM_INSIDE.get(note, self.prior) if record["is_inside"] else KNOCK_PRIOR
        )

    def sentence(self, record: Mapping[str, Any]) -> str:
        says = self.says if record.get("dst") else self.says.removesuffix(" with {peer}")
        return says + " ({message})" * bool(record.get("message"))
