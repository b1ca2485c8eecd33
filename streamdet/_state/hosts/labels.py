"""What is written beside an address: its name, its owner and its country."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from streamdet._state.database import Database
from streamdet._state.hosts.own_names import OwnNames
from streamdet._state.hosts.owners import Owners
from streamdet._text.addresses import addresses_in, labelled

_FACT = "labels"
_MAX_HOSTS = 20


class Labels:
    def __init__(self, own_names: Mapping[str, str], geoip: Iterable[str]) -> None:
        self.own_names, self.owners = OwnNames(own_names), Owners(geoip)

    @classmethod
    def of_latest_run(cls, database: Database) -> Labels:
        return cls(**database.fact(_FACT, {"own_names": {}, "geoip": []}))

    def fields(self, summary: str, addresses: Sequence[str], seen: Mapping[str, str]) -> dict[str, Any]:
        """Those of an alert. `seen` has the names that logs have given."""
        names, owners = {}, {}
        for address in addresses:
            own, network = self.own_names.of(address)
            if name := own or seen.get(address) or network:
                names[address] = name
            if any((owner := self.owners.of(address)).values()):
                owners[address] = owner
        return {"summary": labelled(summary, names, owners), "names": names, "owners": owners}


def save_settings(database: Database, own_names: Mapping[str, str], geoip: Sequence[str]) -> None:
    """For the commands that are given only the directory."""
    database.set_fact(_FACT, {"own_names": own_names, "geoip": geoip})


def mentioned(summary: str, entity: str | None, hosts: Sequence[str]) -> list[str]:
    return addresses_in(" ".join([entity or "", *hosts[:_MAX_HOSTS], summary]))
