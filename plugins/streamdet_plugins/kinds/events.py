"""Lookups, requests and messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.kinds.front_ends import FrontEnds
from streamdet_plugins.kinds.order import HANDSHAKES, LEASES, LOOKUPS, REQUESTS
from streamdet_plugins.kinds.peers import CONNECTION, Peers
from streamdet_plugins.kinds.relays import Proxies, Relays


class Dns(streamdet.Kind):
    """A DNS query or its answer."""

    name, order, trackers, is_relayed = "dns", LOOKUPS, (Peers,), True
    fields = {"answers": ("answers", "dns.grouped.A", "dns.rdata"), "ipv6_answers": "dns.grouped.AAAA"}  # noqa: RUF012

    def passed_on(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(Relays)


class Lease(streamdet.Kind):
    """An address that DHCP has given to a device, which then keeps its history."""

    name, logs, order = "lease", ("dhcp",), LEASES
    fields = {  # noqa: RUF012
        "device": ("mac", "dhcp.client_mac"),
        "leased_address": ("assigned_addr", "assigned_ip", "dhcp.assigned_ip"),
        "device_name": ("host_name", "dhcp.hostname"),
    }


class _ToSite(streamdet.Kind):
    def passed_on(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(Proxies)

    def words(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"site": record.get("name") or record.get("dst")}


class Http(_ToSite):
    """A web request, as a sensor sees it on the wire."""

    name, order, trackers = "http", REQUESTS, (Peers,)
    fields = CONNECTION | {
        "referrer": ("referrer", "http.http_refer"),
        "sent_files": "orig_filenames",
        "content": ("resp_mime_types", "http.http_content_type"),
    }


class Tls(_ToSite):
    """A TLS handshake."""

    name, order, trackers = "tls", HANDSHAKES, (Peers,)
    fields = CONNECTION | {
        "dst_port": ("id.resp_p", "dest_port"),
        "history": "ssl_history",
        "subject": ("subject", "tls.subject"),
        "issuer": ("issuer", "tls.issuerdn"),
        "name_matches": "sni_matches_cert",
        "validation": "validation_status",
        "certificate": ("cert_chain_fps", "cert_chain_fuids"),
    }


class Access(streamdet.Kind):
    """A request in a web server's own log."""

    name, has_visitors, trackers = "access", True, (FrontEnds,)
    fields = {  # noqa: RUF012
        "referrer": ("referer", "referrer", "http_referer", "cs(Referer)"),
        "query_string": "cs-uri-query",
        "forwarded_for": ("forwarded_for", "http_x_forwarded_for"),
    }


class Syslog(streamdet.Kind):
    """A line of a system log that no message parser has made more of."""

    name, has_visitors = "syslog", True


class Other(streamdet.Kind):
    """A record that says nothing about a host, such as a sensor's statistics. It is only counted."""

    name = "other"
