"""Attacks on a domain controller itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ENOUGH, LATELY
from streamdet_plugins.behaviours.movement.calls import NamedCalls
from streamdet_plugins.behaviours.movement.execution import Call

_SETTLED_S = 6 * 3600.0  # controllers at different sites replicate every three hours by default
_UNSURE_PRIOR = 0.01


class Replication(streamdet.Sign):
    """A host that is no domain controller asks one to replicate, and so gets every password hash.

    A controller is a host that has served Netlogon or replication calls. One that has not been seen to yet
    is told from an intruder in two ways: it replicates from the start, and it has no need to look names up.
    """

    name, kinds, prior, technique, stage = "replication", ("rpc",), 1e-6, "T1003.006", "theft"
    says = "{who} is not known as a domain controller, but asked {peer} to replicate the directory ({call})"
    served, lookups = streamdet.Tally("30d", 1 << 12), streamdet.Tally("10m", 1 << 14)
    replicas = streamdet.Seen("30d", 1 << 10)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        calls = records.tracked(NamedCalls)
        asks = calls.are("DRSGetNCChanges|DRSReplicaAdd")
        # A request to replicate reads its source's count, and any other call adds to its server's.
        serves = calls.endpoint.is_in(("netlogon", "drsuapi")).to_numpy() & ~asks
        whose = np.where(asks, records.key("src"), records.key("dst"))
        asks &= self.served.add(records, whose, serves).value < LATELY
        looks_up = calls.are("DRSCrackNames|DRSDomainControllerInfo")
        is_sure = self.lookups.add(records, records.key("src", "dst"), looks_up).value > LATELY
        is_first = self.replicas.first(records, records.entities, asks)
        is_sure |= is_first & (records.clock > _SETTLED_S)
        records.note(is_sure=is_sure)
        return np.asarray(asks * np.where(is_sure, 2, is_first))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if record.get("is_sure") else _UNSURE_PRIOR


class ChannelGuessing(streamdet.Sign):
    """Tries at a Netlogon secure channel. A member needs one or two, and a forged one about 256."""

    name, kinds, prior, technique, stage = "netlogon_guessing", ("rpc",), ENOUGH, "T1210", "movement"
    tolerated = 30
    says = "{who} tried {value} times {when} to open a Netlogon channel to {peer}"
    tries = streamdet.Tally("1m", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        tried = records.tracked(NamedCalls).are("NetrServerAuthenticate")
        return self.tries.add(records, records.key("src", "dst"), tried).where(tried)


class ForcedLogin(Call):
    """Calls that name a path, at which the server then logs in. That login can be relayed or cracked."""

    name, prior, technique, stage = "forced_login", 1e-3, "T1187", "access"
    operations = "EfsRpcOpenFileRaw|EfsRpcEncryptFileSrv|NetrDfs(?:Add|Remove)StdRoot$"
    says = "{who} made a call that can force {peer} to log in elsewhere ({call})"


class StoredSecret(Call):
    """A secret read from another host's security authority, such as the key to a domain's saved passwords."""

    name, prior, technique, stage = "stored_secret", ENOUGH, "T1003.004", "theft"
    operations = "LsarRetrievePrivateData"
    says = "{who} asked {peer} for a stored system secret ({call})"
