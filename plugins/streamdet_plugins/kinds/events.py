"""Lookups, requests and messages."""

from collections.abc import Mapping
from typing import Any

import streamdet


class Dns(streamdet.Kind):
    """A DNS query or its answer."""

    name = "dns"


class _ToSite(streamdet.Kind):
    def words(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"site": record.get("name") or record.get("dst")}


class Http(_ToSite):
    """A web request, as a sensor sees it on the wire."""

    name = "http"


class Tls(_ToSite):
    """A TLS handshake."""

    name = "tls"


class Access(streamdet.Kind):
    """A request in a web server's own log."""

    name = "access"


class Syslog(streamdet.Kind):
    """A line of a system log, which may be about a login."""

    name = "syslog"


class Other(streamdet.Kind):
    """A record that says nothing about a host, such as a sensor's statistics. It is only counted."""

    name = "other"
