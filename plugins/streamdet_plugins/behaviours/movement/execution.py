"""Calls that run something on another Windows host, or change it."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, ENOUGH, Movement
from streamdet_plugins.behaviours.movement.calls import NamedCalls

_RECONFIGURED_PRIOR = 1e-3  # a management console does this to change how a service starts
_INVENTORY_QUERIES = 3  # an intruder may ask once or twice what is running


class Call(Movement):
    kinds = ("rpc",)
    operations: ClassVar[str]

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(NamedCalls).are(self.operations)


class _Execution(Call):
    reported_as = theme = "remote_execution"


class RemoteService(_Execution):
    """A service created or changed on another host, which runs a program there as the system."""

    name, prior, technique = "remote_service", ENOUGH, "T1569.002"
    operations = "CreateService|CreateWowService|ChangeServiceConfig[AW]"
    says = "{who} created a service on {peer} ({call})"

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if _creates(record) else _RECONFIGURED_PRIOR

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says if _creates(record) else "{who} reconfigured a service on {peer} ({call})"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        # Creating counts double, so that it is still news just after a change.
        return np.asarray(super().measure(records) * (1 + records.tracked(NamedCalls).are("Create")))


class RemoteTask(_Execution):
    """A task scheduled on another host."""

    name, prior, technique = "remote_task", ENOUGH, "T1053.005"
    operations = "SchRpcRegisterTask|NetrJobAdd"
    says = "{who} scheduled a task on {peer} ({call})"


class RemoteMethod(_Execution):
    """A method run on another host by WMI or DCOM, as to start a process.

    An inventory runs methods too, to read the registry, but among many queries.
    """

    name, prior, technique = "remote_method", 1e-3, "T1047"
    operations = "ExecMethod|Invoke$"
    says = "{who} ran a WMI or DCOM method on {peer} ({call})"
    queries = streamdet.Tally("10m", 1 << 14)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        asks = records.tracked(NamedCalls).are("ExecQuery|CreateInstanceEnum")
        queries = self.queries.add(records, records.key("src", "dst"), asks).value
        return np.where(queries <= _INVENTORY_QUERIES, np.asarray(super().measure(records)), False)


class PrinterDriver(_Execution):
    """A printer driver installed on another host, whose spooler loads it as the system."""

    name, prior, technique = "printer_driver", 1e-3, "T1210"
    operations = "Rpc(?:Async)?AddPrinterDriver"
    says = "{who} installed a printer driver on {peer} ({call})"


class RemoteObject(Call):
    """A DCOM object made on another host. Where the rest is encrypted, it is all that shows of WMI."""

    name, prior, technique = "remote_object", 0.03, "T1021.003"
    reported_as, theme = "remote_administration", ADMINISTRATION
    operations = "RemoteCreateInstance|RemoteActivation"
    says = "{who} started a DCOM object on {peer}"


class RegistryChange(Call):
    """A value written to another host's registry."""

    name, prior, technique = "registry_change", 3e-3, "T1112"
    reported_as = theme = "remote_registry"
    operations = "BaseRegSetValue"
    says = "{who} wrote to the registry of {peer}"


class RegistryDump(Call):
    """Part of another host's registry saved to a file, which is how its password hashes are taken."""

    name, prior, technique, stage = "registry_dump", ENOUGH, "T1003.002", "theft"
    reported_as = theme = "remote_registry"
    operations = "BaseRegSaveKey"
    says = "{who} saved a registry hive of {peer}, which may hold password hashes ({call})"


def _creates(record: Mapping[str, Any]) -> bool:
    return str(record.get("call")).startswith("Create")
