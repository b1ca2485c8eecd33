"""New, rare and generated domains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import streamdet
from streamdet_plugins.behaviours.volume import Volume
from streamdet_plugins.kinds.peers import Peers

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Asked:
    domains: pl.Series
    keys: np.ndarray
    is_public: np.ndarray
    is_new: np.ndarray
    """To the entity."""


class Domains(streamdet.Tracker[Asked]):
    name = "domains"
    known = streamdet.Seen("7d", 1 << 18)

    def measure(self, records: streamdet.Records) -> Asked:
        domains = records.tracked(Peers).domain
        records.note(domain=domains)
        is_public, keys = (domains != "").to_numpy(), records.key(domains)
        if records.kind != "dns":  # visitors from the Internet bring new names all day
            is_public = is_public & records.from_inside
        return Asked(
            domains, keys, is_public, self.known.first(records, records.key("entity", keys), is_public)
        )


class _OfDomains(streamdet.Behaviour):
    kinds = ("dns", "http", "tls")


class GeneratedDomains(_OfDomains):
    """New domains whose names are hard to say."""

    name, tolerated = "generated_domains", 8
    says = "{who} tried {value} new domains that look generated {when}, such as {domain}"
    stage, technique = "control", "T1568.002"
    odd = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        from streamdet_plugins.behaviours.names.spelling import look_generated

        asked = records.tracked(Domains)
        odd = look_generated(asked.domains) & asked.is_public
        # Browsing meets odd names too, but among many more plain ones, which cancel them.
        return self.odd.add(records, records.entities, asked.is_new * np.where(odd, 1, -0.5)).where(odd)


class DomainNovelty(_OfDomains):
    """A domain that no other host has used, where the set of domains had settled."""

    name, reported_as, theme, tolerated, scope = "domain_novelty", "rare_name", "new", 100, ("name",)
    says = (
        "{who} asked for {name}, in a domain that no other host has used "
        "(only about 1 record in {value} brings a new one)"
    )
    usually, alerts_alone = "", False
    domains = streamdet.Novelty("7d", 1 << 17)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        asked = records.tracked(Domains)
        return self.domains.of(records, asked.keys, asked.is_public)


class NewDomains(Volume, _OfDomains):
    """Domains that the host had not asked for in a week."""

    name, reported_as, tolerated, resolution = "new_domains", "fan_out", 2, 1.5
    says = "{who} asked for {value} new domains {when}"
    new = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        is_new = records.tracked(Domains).is_new
        return self.new.add(records, records.entities, is_new).where(is_new)
