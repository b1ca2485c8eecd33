"""Command and control in DNS, also where it is too slow or too small to stand out by volume."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import streamdet
from streamdet_plugins.behaviours.control.channels import FEW_HOSTS
from streamdet_plugins.behaviours.dns.blocklists import BlocklistLookups
from streamdet_plugins.behaviours.dns.lookups import NewNames
from streamdet_plugins.behaviours.host_sign import HostSign
from streamdet_plugins.behaviours.names.domains import Domains

if TYPE_CHECKING:
    import polars as pl

_LONGEST_HOST_NAME = 30
_NEARLY_ALL = 0.7
# Block lists and reputation services are asked a new name each time too, and answer in 127.0.0.0/8.
# So are content networks and advertisers, which answer with an alias and then its address.
_SERVICE_ANSWER = r"^127\.|[a-z]\.[a-z]+,[0-9a-f.:]+(?:,|$)"


class _DomainSign(streamdet.Sign):
    kinds, reported_as, theme, stage, technique = ("dns",), "dns_tunnel", "tunnel", "control", "T1071.004"

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Domains).domains


class OneOffNames(_DomainSign):
    """Nearly every name that a host asks under one domain is new, and is never asked again."""

    name, prior, tolerated = "one_off_names", 1e-4, 20
    says = "{who} may be passing data through DNS: {value} names under {peer} {when}, nearly all used once"
    this_minute = streamdet.Seen("1m", 1 << 16)
    names, lookups, hosts = (streamdet.Tally("1d") for _ in range(3))
    users = streamdet.Seen("7d")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        from streamdet_plugins.behaviours.names.spelling import look_generated

        asked, name = records.tracked(Domains), records.text("name")
        channel = records.key("entity", asked.keys)
        # Several types of one name, a retry and a logged answer are all one lookup.
        is_lookup = self.this_minute.first(records, records.key("entity", "name"), asked.is_public)
        below_domain = (name.str.len_bytes() - asked.domains.str.len_bytes()).to_numpy()
        is_data = (look_generated(name) | (below_domain > _LONGEST_HOST_NAME)) & asked.is_public
        is_one_off = records.tracked(NewNames) & is_data & ~records.tracked(BlocklistLookups)
        is_service = asked.is_public & records.matches("answers", _SERVICE_ANSWER)
        names = self.names.add(records, channel, is_one_off)
        lookups = self.lookups.add(records, channel, 1 * is_lookup + is_service).value
        is_new_user = self.users.first(records, channel, asked.is_public)
        records.note(callers=self.hosts.add(records, asked.keys, is_new_user).value)
        return names.where(is_one_off & (names.value >= _NEARLY_ALL * lookups))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return float(self.prior * max(record["callers"] / FEW_HOSTS, 1) ** 4)


class TextPolling(_DomainSign):
    """A host keeps asking one domain for the record types that can carry anything."""

    name, prior, tolerated = "text_polling", 0.003, 20
    says = "{who} asked {peer} for {query_type} records {value} times {when}"
    queries = streamdet.Tally("6h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        asked = records.tracked(Domains)
        # Mail servers read SPF, DKIM and DMARC records, and block lists' reasons.
        for_mail = records.matches("name", r"(?:^|\.)_") | records.matches("answers", "v=spf1")
        for_mail |= records.tracked(BlocklistLookups)
        among = asked.is_public & records.text("query_type").is_in(("TXT", "NULL")).to_numpy() & ~for_mail
        return self.queries.add(records, records.key("entity", asked.keys), among).where(among)


class MostlyMissing(HostSign):
    """Many of the new domains that a host asks for do not exist."""

    name, kinds, reported_as = "mostly_missing", ("dns",), "generated_domains"
    stage, technique, prior, tolerated = "control", "T1568.002", 2e-4, 15
    says = "{who} may be trying generated domains: {value} that do not exist {when}, such as {domain}"
    missed = streamdet.Seen("1d")
    missing, new = streamdet.Tally("1h"), streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        asked, name = records.tracked(Domains), records.text("name")
        # A missing host of a living domain, such as a retired advertiser's, is something else.
        is_whole = (name.str.strip_prefix("www.") == asked.domains).to_numpy()
        failed = asked.is_public & is_whole & (records.number("failed") > 0)
        is_miss = self.missed.first(records, records.key("entity", asked.keys), failed)
        missing = self.missing.add(records, records.entities, is_miss)
        return missing.where(
            is_miss & (3 * missing.value > self.new.add(records, records.entities, asked.is_new).value)
        )
