"""Many lookups, and lookups that fail."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.names.domains import Domains
from streamdet_plugins.behaviours.volume import Busy, Volume


class NewNames(streamdet.Tracker[np.ndarray]):
    """Where a host asks for a name that it had not asked for in a week."""

    name = "lookups"
    asked = streamdet.Seen("7d", 1 << 18)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return self.asked.first(records, records.key("entity", "name"), records.text("name") != "")


class MissingDomains(streamdet.Behaviour):
    """Domains that do not exist."""

    name, kinds, reported_as, tolerated = "missing_domains", ("dns",), "generated_domains", 10
    says = "{who} may be trying generated domains: {value} that do not exist {when}, such as {domain}"
    stage, technique = "control", "T1568.002"
    missed, misses = streamdet.Seen("1h"), streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        asked = records.tracked(Domains)
        failed = asked.is_public & (records.number("failed") > 0)
        new_miss = self.missed.first(records, records.key("entity", asked.keys), failed)
        return self.misses.add(records, records.entities, new_miss).where(failed)


class ReverseLookups(Volume):
    """Addresses whose names were looked up."""

    name, kinds, reported_as, tolerated, resolution = "reverse_lookups", ("dns",), "fan_out", 20, 1.0
    says = "{who} looked up the names of {value} addresses {when}"
    lookups = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        reverse = records.text("name").str.ends_with(".arpa").to_numpy()
        return self.lookups.add(records, records.entities, reverse & records.tracked(NewNames)).where(reverse)


class DnsRecords(Busy):
    """Queries and answers of one host."""

    name, kinds = "dns_records", ("dns",)
    says = "{who} had {value} DNS queries or answers {when}"
