"""Behaviours of DNS lookups. They count distinct names, as some sensors log a query and its answer apart."""

from streamdet_plugins.behaviours.dns.lookups import DnsRecords, MissingDomains, ReverseLookups
from streamdet_plugins.behaviours.dns.tunnels import DataInNames, DataQueries

ABUSE = (DataInNames, DataQueries, MissingDomains)
VOLUME = (ReverseLookups, DnsRecords)
