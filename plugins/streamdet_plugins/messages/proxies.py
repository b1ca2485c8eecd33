"""The requests that HAProxy, Nginx Proxy Manager, AWS's load balancers and Squid log."""

from __future__ import annotations

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.formats.access import texts
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import (
    ADDRESS,
    Parser,
    local_time,
    picked,
    request_cells,
    site_and_path,
    without_port,
)

_DAY = r"[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[0-9:]{8}"
_SOCKET = r"[0-9a-fA-F.:\[\]]+:[0-9]+"
HAPROXY = rf"{_SOCKET} \[{_DAY}\.[0-9]+\] "
PROXY_MANAGER = rf'\[{_DAY} [+-][0-9]{{4}}\] (?:[^"]+ )?[0-9]{{3}} - [^ "]* [^ "]* [^ "]* "[^"]*" \[Client '
BALANCER = rf"[^ ]+ {_SOCKET} [^ ]+ (?:[0-9.-]+ ){{7}}\""
BALANCER_TIME = r"(?:(?:https?|h2|grpcs?|wss?) )?[0-9-]{10}T[0-9:.]+Z "
SQUID = rf"[0-9]{{10}}\.[0-9]{{3}} +[0-9-]+ {ADDRESS} [A-Z_]+/[0-9]{{3}} [0-9]+ "
_FIELDS = ("time", "src", "name", "method", "path", "status", "bytes_in")
_CAPTURED = r" [0-9]+/[0-9]+ \{([^}]*)\}(?: \{[^}]*\})?$"
_HEADERS = {"host": "name", "user-agent": "agent", "referer": "referrer", "x-forwarded-for": "forwarded_for"}


class Haproxy(Parser):
    """HAProxy's `option httplog` and `option httpslog`."""

    name, kind = "haproxy", "access"
    pattern = rf'^{HAPROXY}[^ ]+ [^ ]+ (?:[0-9+-]+/){{4}}[0-9+-]+ [0-9-]+ [0-9+]+ [^"]*"'
    fields = (*_FIELDS, "agent", "referrer", "forwarded_for")

    class Options(streamdet.Options):
        captures: tuple[str, ...] = ()
        """The headers of `capture request header`, in their order. The log does not name them."""

    def read_many(self, rows: pl.DataFrame) -> Cells:
        # HAProxy escapes the quotes in captured headers and in the request, but nothing in a cookie.
        head, tail = rows["text"].str.splitn(' "', 2).struct.unnest()
        client, time, frontend, backend, _, status, size, rest = head.str.splitn(" ", 8).struct.unnest()
        cells = request_cells(tail.str.splitn('"', 2).struct[0])
        names = [name.lower() for name in self.options.captures]
        if places := {_HEADERS[name]: at for at, name in enumerate(names) if name in _HEADERS}:
            forged = tail.str.contains('} "', literal=True).fill_null(False)
            cells |= picked(rest.set(forged, None).str.extract(_CAPTURED).str.split("|"), places)
        return cells | {
            "time": local_time(rows, time.str.strip_chars("[]")),
            "src": without_port(client),
            "status": status,
            "bytes_in": size.str.strip_prefix("+"),
            "frontend": frontend,
            "backend": backend,
        }


class ProxyManager(Parser):
    """Nginx Proxy Manager's layouts `proxy` and `standard`."""

    name, kind = "nginx_proxy_manager", "access"
    pattern = f"^{PROXY_MANAGER}"
    fields = (*_FIELDS, "agent", "referrer")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        head, path, notes, agent, _, referrer, _ = rows["text"].str.splitn('"', 7).struct.unnest()
        # From the right, since several upstreams may have answered.
        cells = picked(head.str.split(" "), {"status": -6, "method": -4, "name": -2})
        _, _, src, _, size, _ = notes.str.splitn(" ", 6).struct.unnest()
        quoted = {"path": path, "agent": agent, "referrer": referrer, "method": cells["method"]}
        return (cells | {name: texts(column) for name, column in quoted.items()}) | {
            "time": head.str.slice(1, len("02/Mar/2026:10:00:00 +0000")),
            "src": src.str.strip_suffix("]"),
            "bytes_in": size.str.strip_suffix("]"),
        }


class LoadBalancer(Parser):
    """The access logs of AWS's application and classic load balancers."""

    name, kind = "aws_load_balancer", "access"
    pattern = f"^(?:{BALANCER_TIME})?{BALANCER}"
    fields = (*_FIELDS, "agent", "bytes_out")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        head, rest = rows["text"].str.splitn(' "', 2).struct.unnest()
        request, agent = rest.str.splitn('" "', 2).struct.unnest()
        places = {"time": -11, "src": -9, "status": -4, "bytes_out": -2, "bytes_in": -1}
        cells = picked(head.str.split(" "), places) | request_cells(request)
        return cells | {"src": without_port(cells["src"]), "agent": texts(agent.str.splitn('"', 2).struct[0])}


class Squid(Parser):
    """Squid's native layout. Its clients are inside, so these are requests as a sensor would see them."""

    name, kind = "squid", "http"
    pattern = f"^{SQUID}"
    fields = (*_FIELDS, "dst", "user", "content")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        time, rest = rows["text"].str.splitn(" ", 2).struct.unnest()
        words = rest.str.strip_chars_start(" ").str.splitn(" ", 10).struct.unnest()
        _, src, result, size, method, url, user, peer, content, _ = words
        result, status = result.str.splitn("/", 2).struct.unnest()
        route, server = peer.str.splitn("/", 2).struct.unnest()
        # Any other route names a parent proxy, or nothing.
        is_direct = route.str.contains("DIRECT|ORIGINAL_DST") & server.str.contains(f"^{ADDRESS}$")
        cells = {"time": time, "src": src, "result": result, "status": status, "bytes_in": size}
        cells |= {"dst": server.set(~is_direct.fill_null(False), None), "method": texts(method)}
        url = url.set(url.str.starts_with("error:").fill_null(False), None)
        return cells | site_and_path(url) | {"user": texts(user), "content": texts(content)}
