"""Many handshakes, and handshakes that fail."""

import streamdet
from streamdet_plugins.behaviours.volume import Busy, Volume


class FailedHandshakes(Volume):
    """Sessions that were never established."""

    name, kinds, reported_as, tolerated, resolution = "failed_handshakes", ("tls",), "failures", 20, 1.0
    says = "{who} had {value} TLS handshakes fail {when}"
    failures = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        failed = records.number("failed")
        return self.failures.add(records, records.entities, failed).where(failed)


class Handshakes(Busy):
    """Sessions that one host began."""

    name, kinds = "handshakes", ("tls",)
    says = "{who} began {value} TLS sessions {when}"
