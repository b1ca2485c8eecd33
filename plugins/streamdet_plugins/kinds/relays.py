"""Resolvers, proxies and mail servers, whose outbound traffic is their clients'."""

import numpy as np

import streamdet
from streamdet_plugins.kinds.logged import Logged
from streamdet_plugins.kinds.peers import Peers, is_proxied

_DNS, _SMTP, _SUBMISSION = 53, 25, (25, 465, 587)
_WEB_PORTS = (80, 443)
# In the order in which their batches are read. Each may look up only what those before it have said.
_WRITERS = ("tls", "http")
# A resolver asks several servers for one name, and a message has several recipients.
_CALLS_FOR_EACH_CLIENT_CALL = 10


class Relays(streamdet.Tracker[np.ndarray]):
    """The lookups and mail that an inside server sends out, as far as its clients' calls account for them."""

    name = "relays"
    asked, sent = streamdet.Tally("1h", 1 << 12), streamdet.Tally("1h", 1 << 12)
    asked_of, sent_to = streamdet.Tally("1d", 1 << 15), streamdet.Tally("1d", 1 << 15)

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
        passed_on = is_outbound & (asked > 0) & (sent <= _CALLS_FOR_EACH_CLIENT_CALL * asked)
        if records.kind == "dns":
            domain = records.key(service, records.tracked(Peers).key)
            owed = self.asked_of.add(records, domain, is_served).value
            # The client's own query is logged when it is answered, and so after the first that it causes.
            passed_on &= self.sent_to.add(records, domain, passed_on).value <= _CALLS_FOR_EACH_CLIENT_CALL * (
                owed + 1
            )
        return np.asarray(passed_on)


class Proxies(streamdet.Tracker[np.ndarray]):
    """A host's web traffic with the peers that its clients have asked it for."""

    name, across_kinds = "proxies", True
    asked = Logged(1 << 15)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        port, peer = records.number("dst_port"), records.tracked(Peers).key
        writers = _WRITERS[: _WRITERS.index(records.kind) + 1] if records.kind in _WRITERS else _WRITERS
        if records.kind in _WRITERS:
            at = np.flatnonzero(is_proxied(records) & records.from_inside & records.to_inside)
            self.asked.write((records.key("dst")[at] + len(writers), peer[at]), records.position[at])
        passed_on = np.zeros(len(records), bool)
        if self.asked.is_used:
            is_web = np.isin(port, _WEB_PORTS) | (records.kind == "http")
            among, src = records.from_inside & ~records.to_inside & is_web, records.key("src")
            for writer in range(1, len(writers) + 1):
                passed_on |= self.asked.find((src + writer, peer), records.position, among) >= 0
        return passed_on
