"""Data that travels in DNS."""

import streamdet
from streamdet_plugins.behaviours.dns.blocklists import BlocklistLookups
from streamdet_plugins.behaviours.dns.lookups import NewNames
from streamdet_plugins.behaviours.names.domains import Domains


class _Tunnel(streamdet.Behaviour):
    kinds, reported_as, theme = ("dns",), "dns_tunnel", "tunnel"
    stage, technique = "control", "T1071.004"


class DataInNames(_Tunnel):
    """Bytes of new names under one domain."""

    name, tolerated, unit = "data_in_names", 1500, "bytes"
    says = "{who} may be tunnelling through DNS: {value} of new names under {domain} {when}"
    name_bytes = streamdet.Tally("1h", 1 << 17)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        asked = records.tracked(Domains)
        below_domain = (records.text("name").str.len_bytes() - asked.domains.str.len_bytes()).to_numpy()
        news = below_domain * (
            records.tracked(NewNames) & asked.is_public & ~records.tracked(BlocklistLookups)
        )
        return self.name_bytes.add(records, records.key("entity", asked.keys), news)


class DataQueries(_Tunnel):
    """Lookups under one domain of the types that can carry anything."""

    name, tolerated = "data_queries", 60
    says = "{who} may be tunnelling through DNS: {value} TXT or NULL records of {domain} {when}"
    queries = streamdet.Tally("1h", 1 << 17)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        asked = records.tracked(Domains)
        for_data = asked.is_public & records.text("query_type").is_in(("TXT", "NULL")).to_numpy()
        for_data &= ~records.tracked(BlocklistLookups)
        return self.queries.add(records, records.key("entity", asked.keys), for_data)
