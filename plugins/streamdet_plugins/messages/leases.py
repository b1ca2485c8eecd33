"""The addresses that DHCP servers give out."""

from __future__ import annotations

import streamdet

_ADDRESS, _DEVICE = r"(?P<leased_address>[0-9.]+)", r"(?P<device>[0-9a-fA-F]{2}(?::[0-9a-fA-F]{2}){5})"


class Leases(streamdet.MessageParser):
    """The leases of dnsmasq, ISC dhcpd and Kea."""

    name, program, kind = "leases", ("dnsmasq*", "pihole-FTL", "dhcpd", "kea-dhcp4"), "lease"
    pattern = (
        rf"^(?:[0-9]+ )?DHCPACK\([^ ]+\) {_ADDRESS} {_DEVICE}(?: (?P<device_name>[^ ]+))?",
        rf"^DHCPACK on {_ADDRESS} to {_DEVICE}(?: \((?P<device_name>[^()]+)\))?",
        rf"^[^=]*DHCP4_LEASE_ALLOC \[hwtype=1 {_DEVICE}\].*: lease {_ADDRESS} has been allocated",
    )
