"""Resolvers, proxies and mail servers, whose outbound traffic is their clients'."""

import numpy as np

import streamdet
from streamdet_plugins.kinds.logged import Logged
from streamdet_plugins.kinds.peers import is_proxied

_DAY_S = 86400
_DNS, _SMTP, _SUBMISSION = 53, 25, (25, 465, 587)
_WEB_PORTS = (80, 443)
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
        day = (records.number("time") // _DAY_S).astype(np.int64)
        if records.kind == "http":
            status = records.number("status")
            is_served = is_proxied(records) & (status >= 200) & (status < 300)
            at = np.flatnonzero(is_served & records.from_inside & records.to_inside)
            self.served.write((records.key("dst")[at], day[at]), records.position[at])
        if not self.served.is_used:
            return np.zeros(len(records), bool)
        is_web = np.isin(records.number("dst_port"), _WEB_PORTS) | (records.kind == "http")
        among = records.from_inside & ~records.to_inside & is_web
        found = [
            self.served.find((records.key("src"), one), records.position, among) for one in (day, day - 1)
        ]
        return np.asarray(np.maximum(*found) >= 0)
