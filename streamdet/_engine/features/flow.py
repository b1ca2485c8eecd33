"""Features of network flows: the flow itself, and its source's recent behaviour."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import Any

import numpy as np
import polars as pl

from streamdet._api.detector import Feature
from streamdet._api.format import Batch
from streamdet._engine.clock import Clock
from streamdet._engine.features import behaviour
from streamdet._engine.features.base import Rows, Story, Theme
from streamdet._engine.features.direction import Direction
from streamdet._engine.features.flow_stories import SCOPES, tell_flow, theme_of
from streamdet.counting._keys import as_bytes, numbers, text_keys

# Detectors see log(1 + value), so a resolution of 0.7 means that less than doubling is no news.
FEATURES = (
    Feature("duration", one_sided=True, resolution=1.5),
    Feature("bytes_sent", one_sided=True, resolution=1.5),
    Feature("bytes_received", one_sided=True, resolution=2.0),
    Feature("port_rarity", one_sided=True, resolution=1.0),
    Feature("source_rarity", one_sided=True, resolution=1.0),
    Feature("host_rarity", one_sided=True, resolution=1.5),
    Feature("flows", one_sided=True, resolution=2.0),
    Feature("new_hosts", one_sided=True, resolution=2.0),
    Feature("failures", one_sided=True, resolution=1.5),
    Feature("dead_ends", one_sided=True, resolution=1.0),
    Feature("new_hosts_on_port", one_sided=True, resolution=1.5),
    Feature("inside_hosts_on_port", one_sided=True, resolution=0.25),
    Feature("failures_on_port", one_sided=True, resolution=1.0),
    Feature("dead_hosts_on_port", one_sided=True, resolution=0.5),
    Feature("ports_on_host", one_sided=True, resolution=1.0),
    Feature("closed_ports_on_host", one_sided=True, resolution=0.5),
    Feature("upload_to_host", one_sided=True, resolution=0.3),
    Feature("repeats", one_sided=True, resolution=1.5),
    Feature("login_attempts", one_sided=True, resolution=0.25),
    Feature("regular_calls", context=True),
    Feature("period", context=True),
    Feature("host_callers", context=True),
    Feature("failed_percent_on_port", context=True),
    Feature("inbound", context=True),
    Feature("housekeeping", context=True),
)

# DNS, DHCP, NTP, NetBIOS, SNMP, syslog, DHCPv6, SSDP, mDNS and LLMNR: chatty and regular by design.
_HOUSEKEEPING_UDP_PORTS = (53, 67, 68, 123, 137, 138, 161, 162, 514, 546, 547, 1900, 5353, 5355)
# FTP, SSH, Telnet, POP3, IMAP, SMB, SQL Server, MySQL, RDP, PostgreSQL, VNC and WinRM.
_LOGIN_TCP_PORTS = (21, 22, 23, 110, 143, 445, 1433, 3306, 3389, 5432, 5900, 5985)
# Uploads are counted in tens of megabytes, so that the logarithm leaves small ones near zero.
_UPLOAD_UNIT = 1e7
# These are counted in sixes, and from the second six: a few in ten minutes is ordinary work.
_COUNTED_IN_FEWS = ("login_attempts", "inside_hosts_on_port")
_A_FEW = 6.0
_MAX_AMOUNT = 1e18
# Anything on the Internet is knocked on all day; it matters more once the door opens.
_INBOUND_CONCERN = 0.4
_KNOCK_CONCERN = 0.2
# One connection can carry off everything, so each tenfold past this counts as if ten records agreed.
_LARGE_UPLOAD = 1e8


class FlowFeatures:
    features: tuple[Feature, ...] = FEATURES
    themes: tuple[Theme, ...] = tuple(theme_of(feature.name) for feature in FEATURES)
    scopes = SCOPES

    def __init__(self, home_nets: Sequence[IPv4Network | IPv6Network]) -> None:
        self._clock = Clock()
        self._direction = Direction(home_nets)
        self._tables = behaviour.new_tables()

    def extract(self, batch: Batch) -> Rows:
        fields = batch.fields
        times = numbers(fields, "time")
        clock = self._clock.advance(times)
        addresses = as_bytes(fields["src"]), as_bytes(fields["dst"])
        src, dst = (text.keys() for text in addresses)
        own_entity = "entity" in fields.columns and not fields["entity"].equals(fields["src"])
        port = numbers(fields, "dst_port", -1).astype(np.int64)
        udp, tcp = _uses(fields, "udp"), _uses(fields, "tcp")
        service = 4 * port + 2 * tcp + udp + 8
        failed = numbers(fields, "failed", 0)
        duration, sent, received = (
            numbers(fields, name, 0).clip(0, _MAX_AMOUNT) for name in ("duration", "bytes_out", "bytes_in")
        )
        src_inside, dst_inside, to_group = self._direction.classify(fields, *addresses)
        # Nobody answers a multicast, and that is no failure.
        failed[to_group] = 0
        uploaded = np.maximum(sent - received, 0)

        counts = np.empty((len(batch), behaviour.COLUMNS), np.float32)
        behaviour.describe(
            self._tables,
            clock,
            np.where(np.isnan(times), 0.0, times),
            src,
            dst,
            service,
            failed,
            uploaded / _UPLOAD_UNIT,
            dst_inside,
            counts,
        )
        portless = fields["proto"].is_not_null().to_numpy() & (port < 0) if "proto" in fields else False
        housekeeping = to_group | portless | (udp & np.isin(port, _HOUSEKEEPING_UDP_PORTS))
        repeats = counts[:, behaviour.REPEATS]
        logins = repeats * (~udp & np.isin(port, _LOGIN_TCP_PORTS))
        columns = {
            "duration": duration,
            "bytes_sent": sent,
            "bytes_received": received,
            "port_rarity": counts[:, behaviour.PORT_RARITY],
            "source_rarity": counts[:, behaviour.SOURCE_RARITY],
            "host_rarity": counts[:, behaviour.HOST_RARITY],
            "flows": counts[:, behaviour.FLOWS],
            "new_hosts": counts[:, behaviour.NEW_HOSTS],
            "failures": counts[:, behaviour.FAILURES],
            "dead_ends": counts[:, behaviour.DEAD_ENDS],
            "new_hosts_on_port": counts[:, behaviour.NEW_HOSTS_ON_PORT],
            "inside_hosts_on_port": counts[:, behaviour.INSIDE_HOSTS_ON_PORT] * ~housekeeping,
            "failures_on_port": counts[:, behaviour.FAILURES_ON_PORT],
            "dead_hosts_on_port": counts[:, behaviour.DEAD_HOSTS_ON_PORT],
            "ports_on_host": counts[:, behaviour.PORTS_ON_HOST],
            "closed_ports_on_host": counts[:, behaviour.CLOSED_PORTS_ON_HOST],
            "upload_to_host": counts[:, behaviour.SENT_TO_HOST],
            "repeats": repeats * ~housekeeping,
            "login_attempts": logins,
            "regular_calls": counts[:, behaviour.REGULAR_CALLS],
            "period": counts[:, behaviour.PERIOD],
            "host_callers": counts[:, behaviour.HOST_CALLERS],
            "failed_percent_on_port": 100 * counts[:, behaviour.FAILED_SHARE_ON_PORT],
            "inbound": ~src_inside,
            "housekeeping": housekeeping,
        }
        columns |= {name: np.maximum(columns[name] / _A_FEW - 1, 0) for name in _COUNTED_IN_FEWS}
        by_feature = np.array([columns[feature.name] for feature in FEATURES], np.float32)
        return Rows(
            matrix=np.ascontiguousarray(np.log(by_feature + 1).T),
            clock=clock,
            entities=text_keys(fields["entity"]) if own_entity else src,
            subjects=dst + service,
            activity=counts[:, behaviour.FLOWS].astype(np.float64),
            concern=np.where(
                src_inside,
                1 + np.log10(np.maximum(uploaded / _LARGE_UPLOAD, 1)),
                np.where(failed > 0, _KNOCK_CONCERN, _INBOUND_CONCERN),
            ),
        )

    def tell(self, fields: dict[str, Any], row: np.ndarray, usual: np.ndarray, leading: list[int]) -> Story:
        names = [feature.name for feature in FEATURES]
        values, usuals = (dict(zip(names, np.expm1(logs).tolist(), strict=True)) for logs in (row, usual))
        for amounts in (values, usuals):
            amounts["upload_to_host"] *= _UPLOAD_UNIT
            amounts |= {name: (amounts[name] + 1) * _A_FEW for name in _COUNTED_IN_FEWS}
        return tell_flow(fields, values, usuals, [names[column] for column in leading])


def _uses(fields: pl.DataFrame, protocol: str) -> np.ndarray:
    if "proto" not in fields.columns:
        return np.zeros(len(fields), np.bool_)
    return fields["proto"].eq_missing(protocol).to_numpy()
