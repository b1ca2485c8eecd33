"""Names each remote procedure call as Zeek does, whichever sensor logged it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import streamdet
from streamdet.counting import Table

if TYPE_CHECKING:
    import polars as pl

_EFS = {0: "EfsRpcOpenFileRaw", 4: "EfsRpcEncryptFileSrv"}
# The interfaces that signs ask about, each with its UUID and those operations, by number.
INTERFACES: dict[str, tuple[str, dict[int, str]]] = {
    "svcctl": (
        "367abb81-9844-35f1-ad32-98f038001003",
        {11: "ChangeServiceConfigW", 12: "CreateServiceW", 23: "ChangeServiceConfigA", 24: "CreateServiceA"}
        | {44: "CreateServiceWOW64A", 45: "CreateServiceWOW64W", 60: "CreateWowService"},
    ),
    "atsvc": ("1ff70682-0a51-30e8-076d-740be8cee98b", {0: "NetrJobAdd"}),
    "ITaskSchedulerService": ("86d35949-83c9-4044-b424-db363231fd0c", {1: "SchRpcRegisterTask"}),
    "IWbemServices": (
        "9556dc99-828c-11cf-a37e-00aa003240c7",
        {18: "CreateInstanceEnum", 20: "ExecQuery", 21: "ExecQueryAsync"}
        | {24: "ExecMethod", 25: "ExecMethodAsync"},
    ),
    "IDispatch": ("00020400-0000-0000-c000-000000000046", {6: "Invoke"}),
    "IRemoteSCMActivator": ("000001a0-0000-0000-c000-000000000046", {4: "RemoteCreateInstance"}),
    "IActivation": ("4d9f4ab8-7d1c-11cf-861e-0020af6e7c57", {0: "RemoteActivation"}),
    "winreg": (
        "338cd001-2244-31f1-aaaa-900038001003",
        {20: "BaseRegSaveKey", 22: "BaseRegSetValue", 31: "BaseRegSaveKeyEx"},
    ),
    "drsuapi": (
        "e3514235-4b06-11d1-ab04-00c04fc2dcd2",
        {3: "DRSGetNCChanges", 5: "DRSReplicaAdd", 12: "DRSCrackNames", 16: "DRSDomainControllerInfo"},
    ),
    "netlogon": (
        "12345678-1234-abcd-ef00-01234567cffb",
        {5: "NetrServerAuthenticate", 15: "NetrServerAuthenticate2", 26: "NetrServerAuthenticate3"},
    ),
    "lsarpc": ("12345778-1234-abcd-ef00-0123456789ab", {43: "LsarRetrievePrivateData"}),
    "efsrpc": ("df1941c5-fe89-4e79-bf10-463657acf44d", _EFS),
    "efsrpc2": ("c681d488-d850-11d0-8c52-00c04fd90f7e", _EFS),
    "netdfs": ("4fc742e0-4a10-11cf-8273-00aa004ae673", {12: "NetrDfsAddStdRoot", 13: "NetrDfsRemoveStdRoot"}),
    "spoolss": ("12345678-1234-abcd-ef00-0123456789ab", {89: "RpcAddPrinterDriverEx"}),
    "IRemoteWinspool": ("76f03f96-cdfd-44fc-a22c-64950a001209", {39: "RpcAsyncAddPrinterDriver"}),
    "srvsvc": ("4b324fc8-1670-01d3-1278-5a47bf6ee188", {12: "NetrSessionEnum", 15: "NetrShareEnum"}),
    "wkssvc": ("6bffd098-a112-3610-9833-46c3f87e345a", {2: "NetrWkstaUserEnum"}),
    "samr": (
        "12345778-1234-abcd-ef00-0123456789ac",
        {11: "SamrEnumerateGroupsInDomain", 13: "SamrEnumerateUsersInDomain", 25: "SamrGetMembersInGroup"}
        | {33: "SamrGetMembersInAlias", 40: "SamrQueryDisplayInformation"}
        | {48: "SamrQueryDisplayInformation2", 51: "SamrQueryDisplayInformation3"},
    ),
}
_ENDPOINTS = ["", *INTERFACES]
_PLACES = {key: at for at, (name, (uuid, _)) in enumerate(INTERFACES.items(), 1) for key in (name, uuid)}
_OPERATIONS = {
    f"{name} {number}": operation
    for name, (_, operations) in INTERFACES.items()
    for number, operation in operations.items()
}
_UNNAMED = "unknown-"  # Zeek puts this before a UUID or a number that it has no name for
_UNSAID = -1


@dataclass(frozen=True)
class Calls:
    endpoint: pl.Series
    """Empty unless it is one of `INTERFACES`."""
    operation: pl.Series

    def are(self, pattern: str) -> np.ndarray:
        """Where the operation of a known interface begins so."""
        return ((self.endpoint != "") & self.operation.str.contains(f"^(?:{pattern})")).to_numpy()


class NamedCalls(streamdet.Tracker[Calls]):
    """Some versions of Suricata give the interface only when it is bound, and not with the calls to it."""

    name = "named_calls"
    bound = Table(1 << 15, 1)

    def measure(self, records: streamdet.Records) -> Calls:
        import polars as pl

        from streamdet_plugins.behaviours.movement.bindings import carry_on

        # A record has Zeek's field or Suricata's, and the other is empty.
        said = records.text("endpoint").str.strip_prefix(_UNNAMED) + records.text("interface")
        places = said.replace_strict({**_PLACES, "": _UNSAID}, default=0).to_numpy().astype(np.int64)
        by_number = (records.text("endpoint") == "").to_numpy()
        if by_number.any():
            connections = records.key("src", "src_port", "dst", "dst_port")
            carry_on(self.bound.rows, connections, records.clock, by_number, places)
        endpoint = pl.Series(_ENDPOINTS).gather(places.clip(0))
        operation = records.text("operation").str.strip_prefix(_UNNAMED) + records.text("opnum")
        named = (endpoint + " " + operation).replace_strict(_OPERATIONS, default=operation)
        records.note(call=named)
        return Calls(endpoint, named)
