"""Behaviours of flows and firewall packets. Unless one says otherwise, its feature is log(1 + value)."""

from streamdet_plugins.behaviours.flow import context, logins, rarity, rhythm, scans, sizes, volume
from streamdet_plugins.behaviours.flow.scans import EarlyScan

__all__ = ["BEHAVIOURS", "EarlyScan"]

BEHAVIOURS = (
    *(sizes.Duration, sizes.BytesSent, sizes.BytesReceived),
    *(rarity.PortRarity, rarity.SourceRarity, rarity.HostRarity),
    *(volume.Flows, volume.NewHosts, scans.Failures, scans.DeadEnds),
    *(volume.NewHostsOnPort, scans.InsideHostsOnPort, scans.FailuresOnPort, scans.DeadHostsOnPort),
    *(volume.PortsOnHost, scans.ClosedPortsOnHost, sizes.UploadToHost, volume.Repeats, logins.LoginAttempts),
    *(rhythm.RegularCalls, rhythm.Period),
    *(context.HostCallers, context.FailedPercentOnPort, context.Inbound, context.Housekeeping),
)
