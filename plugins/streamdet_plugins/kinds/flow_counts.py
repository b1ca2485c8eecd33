"""What each source has been doing. All flow behaviours share one pass over the tables, for speed."""

from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet.counting import Table
from streamdet_plugins.kinds.connections import Connections

# DNS, DHCP, NTP, NetBIOS, SNMP, syslog, DHCPv6, SSDP, mDNS and LLMNR: chatty and regular by design.
_HOUSEKEEPING_UDP_PORTS = (53, 67, 68, 123, 137, 138, 161, 162, 514, 546, 547, 1900, 5353, 5355)
# FTP, SSH, Telnet, POP3, IMAP, SMB, SQL Server, MySQL, RDP, PostgreSQL, VNC and WinRM.
_LOGIN_TCP_PORTS = (21, 22, 23, 110, 143, 445, 1433, 3306, 3389, 5432, 5900, 5985)
_MAX_BYTES = 1e18


@dataclass(frozen=True)
class Flows:
    counts: dict[str, streamdet.Count]
    """By the names of the kernel's results."""
    service: np.ndarray
    """A number for the destination port and protocol."""
    failed: np.ndarray
    uploaded: np.ndarray
    """Bytes sent beyond those received."""
    is_housekeeping: np.ndarray
    is_login: np.ndarray


class FlowCounts(streamdet.Tracker[Flows]):
    name = "flow_counts"

    sources = Table(1 << 17, 6)
    services = Table(1 << 17, 6)
    """By source and destination port."""
    pairs = Table(1 << 18, 3)
    channels = Table(1 << 18, 5)
    """By source, destination and port."""
    ports = Table(1 << 16, 2)
    hosts = Table(1 << 17, 2)
    bursts = Table(1 << 16, 6)

    def measure(self, records: streamdet.Records) -> Flows:
        from streamdet_plugins.kinds import flow_kernel

        port, protocol = records.number("dst_port", -1), records.text("proto")
        udp, tcp = (protocol == "udp").to_numpy(), (protocol == "tcp").to_numpy()
        service = 4 * port.astype(np.int64) + 2 * tcp + udp + 8
        # Nobody answers a multicast, and that is no failure.
        failed = records.number("failed") * ~records.to_group
        sent, received = (records.number(name).clip(0, _MAX_BYTES) for name in ("bytes_out", "bytes_in"))
        uploaded = np.maximum(sent - received, 0)
        portless = (protocol != "").to_numpy() & (port < 0)
        is_housekeeping = records.to_group | portless | (udp & np.isin(port, _HOUSEKEEPING_UDP_PORTS))
        is_login = ~udp & np.isin(port, _LOGIN_TCP_PORTS)
        tables = self.sources, self.services, self.pairs, self.channels, self.ports, self.hosts, self.bursts
        ends = records.key("src"), records.key("dst"), service
        joined = records.tracked(Connections)
        counts = flow_kernel.count(
            tuple(table.rows for table in tables),
            (
                records.clock,
                records.number("time"),
                *ends,
                failed,
                sent,
                uploaded,
                records.to_inside,
                is_login,
                joined.is_call,
                joined.turn * ~records.to_group,
            ),
        )
        return Flows(counts, service, failed, uploaded, is_housekeeping, is_login)
