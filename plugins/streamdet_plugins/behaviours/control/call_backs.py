"""A server that calls its own client, as it does when an exploit opens a shell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import FEW_HOSTS
from streamdet_plugins.behaviours.control.ports import SPARE_WEB_PORTS

_FIRST_USER_PORT = 1024
_FIRST_DYNAMIC_PORT = 49152  # where Windows' own calls back go, and many peer-to-peer programs'
# Sessions, databases, queues and directories, which two servers use in both directions.
_SERVICE_PORTS = (1433, 1521, 2049, 3128, 3268, 3269, 3306, 3389, 5432, 5672, 5900, 5985, 5986, 6379, 9389)
# Long enough to type a command, or large enough to hold a program.
_LEAST_S, _LEAST_BYTES = 30, 100_000


class CallBack(streamdet.Sign):
    """An inside server opens a connection, on a port of no common service, to a host that was its client."""

    name, kinds, reported_as, theme = "call_back", ("flow",), "reverse_shell", "port"
    stage, technique, prior = "control", "T1571", 1e-4
    says = "{who} called its own client {peer} back on {port}, as a reverse shell does"
    visits, callers, ports = (streamdet.Tally(memory, 1 << 15) for memory in ("1h", "7d", "1d"))
    called, used = streamdet.Seen("7d", 1 << 15), streamdet.Seen("1d", 1 << 15)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port, got = records.number("dst_port"), records.number("bytes_in")
        is_tcp = (records.text("proto") == "tcp").to_numpy() & (records.number("failed") == 0) & (got > 0)
        to_service = (port < _FIRST_USER_PORT) | np.isin(port, (*SPARE_WEB_PORTS, *_SERVICE_PORTS))
        is_visit = is_tcp & to_service & records.to_inside
        is_call = is_tcp & ~to_service & records.from_inside & (port < _FIRST_DYNAMIC_PORT)
        # From a low port it is FTP's data, or a flow whose start was missed and whose ends are swapped.
        is_call &= records.number("src_port") >= _FIRST_USER_PORT
        pair = np.where(is_visit, records.key("src", "dst"), records.key("dst", "src"))
        visits = self.visits.add(records, pair, is_visit, is_visit | is_call).value
        service = records.key("dst", "dst_port")
        is_first = self.called.first(records, records.key("src", service), is_call)
        is_new_port = self.used.first(records, records.key("src", "dst_port"), is_call)
        records.note(
            others_calling=self.callers.add(records, service, is_first, is_call).value,
            own_ports=self.ports.add(records, records.key("src"), is_new_port, is_call).value,
        )
        is_used = (records.number("duration") >= _LEAST_S) | (got >= _LEAST_BYTES)
        return np.asarray(is_call & is_used & (visits > 1 / np.e))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        """Agents call their management server back, and a peer-to-peer program calls anyone on any port."""
        crowd = max(record["others_calling"], record["own_ports"] / FEW_HOSTS, 1)
        return float(self.prior * crowd**4)
