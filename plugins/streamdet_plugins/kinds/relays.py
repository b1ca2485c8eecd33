"""Resolvers, proxies and mail servers, whose outbound traffic is their clients'."""

from itertools import product

import numpy as np

import streamdet
from streamdet_plugins.kinds.logged import Logged
from streamdet_plugins.kinds.peers import is_proxied

_DAY_S = 86400
_DNS, _SMTP, _SUBMISSION = 53, 25, (25, 465, 587)
_WEB_PORTS, _SQUID = (80, 443), 3128
# In the order in which their batches are read. Each may look up only what those before it have said.
_WRITERS = ("tls", "http")
# A resolver asks several servers for one name, and a message has several recipients.
_CALLS_FOR_EACH_CLIENT_CALL = 10


class Relays(streamdet.Tracker[np.ndarray]):
    """The lookups and mail that an inside server sends out, as far as its clients' calls account for them."""

    name = "relays"
    asked, sent = streamdet.Tally("1h", 1 << 12), streamdet.Tally("1h", 1 << 12)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port = np.full(len(records), _DNS) if records.kind == "dns" else records.number("dst_port")
        is_dns = port == _DNS
        is_served = records.from_inside & records.to_inside & (is_dns | np.isin(port, _SUBMISSION))
        if records.kind != "dns":  # a scan makes no servers
            is_served &= records.number("failed") == 0
        is_outbound = records.from_inside & ~records.to_inside & (is_dns | (port == _SMTP))
        service = records.key(np.where(is_served, records.key("dst"), records.key("src")), is_dns)
        asked = self.asked.add(records, service, is_served).value
        sent = self.sent.add(records, service, is_outbound & (asked > 0)).value
        return np.asarray(is_outbound & (asked > 0) & (sent <= _CALLS_FOR_EACH_CLIENT_CALL * asked))


class Proxies(streamdet.Tracker[np.ndarray]):
    """The web traffic of a host whose clients' own requests to it are in the logs, today or yesterday."""

    name, across_kinds = "proxies", True
    served = Logged(1 << 10)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        day, port = (records.number("time") // _DAY_S).astype(np.int64), records.number("dst_port")
        writers = _WRITERS[: _WRITERS.index(records.kind) + 1] if records.kind in _WRITERS else _WRITERS
        if records.kind in _WRITERS:
            status = records.number("status", 200)
            is_served = (
                is_proxied(records) & (status >= 200) & (status < 300) & (records.number("failed") == 0)
            )
            if records.kind == "tls":  # 8080 is any web server's port too
                is_served &= port == _SQUID
            at = np.flatnonzero(is_served & records.from_inside & records.to_inside)
            keys = records.key("dst")[at] + len(writers), day[at]
            self.served.write(keys, records.position[at])
        passed_on = np.zeros(len(records), bool)
        if self.served.is_used:
            is_web = np.isin(port, _WEB_PORTS) | (records.kind == "http")
            among, src = records.from_inside & ~records.to_inside & is_web, records.key("src")
            for writer, when in product(range(1, len(writers) + 1), (day, day - 1)):
                passed_on |= self.served.find((src + writer, when), records.position, among) >= 0
        return passed_on
