"""A password that has got about. These go on the server's case, as its visitors are many."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.attempts import Attempts, LoginSign, network_of, server


class _OfServer(LoginSign):
    stage, technique = "access", "T1078"

    def host(self, records: streamdet.Records) -> pl.Series:
        return server(records)

    def peer(self, records: streamdet.Records) -> pl.Series:
        return pl.repeat("", len(records), eager=True)


def _from_outside(records: streamdet.Records) -> np.ndarray:
    attempt = records.tracked(Attempts)
    return np.asarray(attempt.succeeded & ~attempt.is_inside)


class LoginsFromManyNetworks(_OfServer):
    """One account that logs in by password from many outside networks."""

    name, kinds = "logins_from_many_networks", ("login", "syslog", "ssh")
    tolerated = 5  # home, work, a phone, and a day's travel
    says = '{who} let "{user}" in from {value} outside networks {when}, such as that of {src}'
    seen, networks = streamdet.Seen("1d", 1 << 15), streamdet.Tally("6h", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        if not (logins := _from_outside(records)).any():
            return logins
        account, network = records.key(server(records), "user"), network_of(records)
        is_new = self.seen.first(records, records.key(account, network), logins)
        return self.networks.add(records, account, is_new).where(is_new)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # Without names, these may be as many people.
        return 1e-4 if "user" in record and record["value"] > 2 * self.tolerated else 0.01

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says if "user" in record else self.says.replace('let "{user}" in', "accepted logins")


class ChangingClientSoftware(_OfServer):
    """One outside address that logs in under one client's name after another."""

    name, kinds = "changing_client_software", ("ssh",)
    tolerated = 4  # an office behind one address has a few
    says = '{who} let {src} in under {value} different names of client software {when}, such as "{agent}"'
    seen, names = streamdet.Seen("1d", 1 << 15), streamdet.Tally("6h", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        channel = records.key("src", "dst")
        is_new = self.seen.first(records, records.key(channel, "agent"), _from_outside(records))
        return self.names.add(records, channel, is_new).where(is_new)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-4 if record["value"] > 2 * self.tolerated else 0.01
