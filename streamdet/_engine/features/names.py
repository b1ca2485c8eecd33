"""Features of the names that hosts ask for, whether in DNS, in HTTP's Host or in a TLS hello."""

from typing import Any

import numpy as np
import polars as pl

from streamdet._engine.features.base import Theme
from streamdet._engine.features.behaviour import RECENT_S
from streamdet._engine.features.counting import HOUR_S, WEEK_S, Novelty, Seen, Tally, joint
from streamdet._engine.features.traits import VOLUME, Events, Trait
from streamdet.counting._keys import as_bytes, text_keys
from streamdet.counting._table import kernel

GENERATED = Theme("generated_domains")
NEW = Theme("new")

NAME_TRAITS = (
    Trait(
        "generated_domains",
        "generated_domains",
        GENERATED,
        "{who} tried {value} new domains that look generated within an hour, such as {domain}",
        tolerated=8,
    ),
    Trait(
        "domain_novelty",
        "rare_name",
        NEW,
        "{who} asked for {name}, in a domain that no other host has used "
        "(only 1 record in {value} brings a new one)",
        tolerated=100,
        scope=("name",),
        is_novelty=True,
    ),
    Trait(
        "new_domains",
        "fan_out",
        VOLUME,
        "{who} asked for {value} new domains in 10 min",
        tolerated=2,
        resolution=1.5,
    ),
)

# The last two labels, or three under the likes of co.uk. Addresses and bare host names have no domain.
_DOMAIN = r"[^.]+\.(?:(?:ac|co|com|edu|go|gob|gov|ne|net|or|org)\.[a-z]{2}|[a-z][a-z0-9-]+)$"
_LOCAL = r"\.(?:arpa|local|localdomain|lan|home|internal)$"
_MAX_NAME_CHARACTERS = 255
_VOWELS = np.isin(np.arange(256), list(b"aeiouy-"))
_DOT, _ZERO, _NINE = b".09"
_LEAST_GENERATED_LETTERS = 7


def domains_of(names: pl.Series) -> pl.Series:
    """The domain that each name's owner registered. Empty for addresses and local names."""
    domain = pl.first().str.tail(_MAX_NAME_CHARACTERS).str.extract(_DOMAIN, 0)
    public = pl.when(~pl.first().str.contains(_LOCAL)).then(domain).fill_null("")
    return names.to_frame().select(public).to_series()


def domain_detail(fields: dict[str, Any]) -> dict[str, Any]:
    return {"domain": domains_of(pl.Series([fields.get("name") or ""]))[0]}


class Names:
    """Measures `NAME_TRAITS`."""

    def __init__(self) -> None:
        self._known = Seen(WEEK_S, 1 << 18)
        self._generated = Tally(HOUR_S)
        self._new = Tally(RECENT_S)
        self._novelty = Novelty(1 << 17)

    def measure(self, events: Events, domains: pl.Series) -> dict[str, np.ndarray]:
        """`domains` is empty in rows that do not count."""
        who, clock, keys = events.entities, events.clock, text_keys(domains)
        public = (domains != "").to_numpy()
        new = self._known.first(joint(who, keys), clock, public)
        odd = np.empty(len(keys), np.bool_)
        _look_generated(*as_bytes(domains), _VOWELS, odd)
        # Browsing meets odd names too, but among many more plain ones, which cancel them.
        generated = self._generated.add(who, clock, new * np.where(odd, 1, -0.5))
        return {
            "generated_domains": generated * odd,
            "domain_novelty": self._novelty.of(keys, who, clock, public),
            "new_domains": self._new.add(who, clock, new) * new,
        }


@kernel
def _look_generated(data: np.ndarray, ends: np.ndarray, vowels: np.ndarray, odd: np.ndarray) -> None:
    """Whether the first label is hard to say: few vowels, a long run without one, or digits strewn about."""
    start = 0
    for row in range(len(ends)):
        length, voiced, run, longest, switches, was_digit = 0, 0, 0, 0, 0, False
        while start + length < ends[row] and data[start + length] != _DOT:
            byte = data[start + length]
            is_digit = _ZERO <= byte <= _NINE
            switches += length > 0 and is_digit != was_digit
            voiced += vowels[byte]
            run = 0 if vowels[byte] or is_digit else run + 1
            length, longest, was_digit = length + 1, max(longest, run), is_digit
        unsayable = longest >= 5 or 5 * voiced <= length or switches >= 3
        odd[row], start = length >= _LEAST_GENERATED_LETTERS and unsayable, ends[row]
