"""Features of DNS lookups: tunnels, generated domains and rare names."""

from typing import Any

import numpy as np

from streamdet._engine.features.base import Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._engine.features.counting import HOUR_S, WEEK_S, Seen, Tally, joint
from streamdet._engine.features.names import GENERATED, NAME_TRAITS, Names, domain_detail, domains_of
from streamdet._engine.features.traits import VOLUME, Events, Trait, TraitFeatures
from streamdet._text.amounts import size
from streamdet.counting._keys import text_keys

_TUNNEL = Theme("tunnel")
_TRAITS = (
    Trait(
        "data_in_names",
        "dns_tunnel",
        _TUNNEL,
        "{who} may be tunnelling through DNS: {value} of new names under {domain} within an hour",
        tolerated=1500,
        say=size,
    ),
    Trait(
        "data_queries",
        "dns_tunnel",
        _TUNNEL,
        "{who} may be tunnelling through DNS: {value} TXT or NULL records of {domain} within an hour",
        tolerated=60,
    ),
    Trait(
        "missing_domains",
        "generated_domains",
        GENERATED,
        "{who} may be trying generated domains: {value} that do not exist within an hour, such as {domain}",
        tolerated=10,
    ),
    *NAME_TRAITS,
    Trait(
        "reverse_lookups",
        "fan_out",
        VOLUME,
        "{who} looked up the names of {value} addresses in 10 min",
        tolerated=20,
        resolution=1.0,
    ),
    Trait(
        "dns_records", "burst", VOLUME, "{who} had {value} DNS queries or answers in 10 min", resolution=2.0
    ),
)
_DATA_TYPES = ("TXT", "NULL")


class DnsFeatures(TraitFeatures):
    """Counts distinct names where it can, as some sensors log a query and its answer apart."""

    def __init__(self) -> None:
        super().__init__(_TRAITS)
        self._names = Names()
        self._asked = Seen(WEEK_S, 1 << 18)
        self._missed = Seen(HOUR_S)
        self._name_bytes, self._data_queries = Tally(HOUR_S, 1 << 17), Tally(HOUR_S, 1 << 17)
        self._missing, self._reverse = Tally(HOUR_S), Tally(RECENT_S)

    def measure(self, events: Events) -> dict[str, np.ndarray]:
        who, clock, names = events.entities, events.clock, events.text("name")
        domains = domains_of(names)
        public, channel = (domains != "").to_numpy(), joint(who, text_keys(domains))
        new_name = self._asked.first(joint(who, text_keys(names)), clock, (names != "").to_numpy())
        below_domain = (names.str.len_bytes() - domains.str.len_bytes()).to_numpy()
        for_data = public & events.text("query_type").is_in(_DATA_TYPES).to_numpy()
        failed = public & (events.number("failed") > 0)
        reverse = names.str.ends_with(".arpa").to_numpy()
        return self._names.measure(events, domains) | {
            "data_in_names": self._name_bytes.add(channel, clock, below_domain * (new_name & public)),
            "data_queries": self._data_queries.add(channel, clock, for_data),
            "missing_domains": self._missing.add(who, clock, self._missed.first(channel, clock, failed))
            * failed,
            "reverse_lookups": self._reverse.add(who, clock, new_name & reverse) * reverse,
            "dns_records": events.activity,
        }

    def details(self, fields: dict[str, Any]) -> dict[str, Any]:
        return domain_detail(fields)
