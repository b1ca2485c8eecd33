"""A site's clients: which of them only pass on others' requests, and which are at home there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.offences.actors import Actors
from streamdet_plugins.behaviours.web.answers import Answers
from streamdet_plugins.behaviours.web.visits import LOGIN_PATH

FIELDS = {
    "forwarded_for": (
        *("forwarded_for", "http_x_forwarded_for", "x_forwarded_for", "X-Forwarded-For"),
        *("http.xff", "proxied"),
    ),
    "relays": ("relays",),
}
FOR_EVERYONE = r"(?i)^/*(?:(?:robots|ads|app-ads|humans|security|llms)\.txt|sitemap[^/]*)$|^/\.well-known/"

_OPEN_TO_ALL = rf"^/*(?:index\.[a-z]+|favicon\.ico)?$|{FOR_EVERYONE}|{LOGIN_PATH}"
_AGENTS_OF_A_HOUSEHOLD = 5
_DIRECT_CLIENTS, _DIRECT_PER_FORWARDED = 10, 4


@dataclass(frozen=True)
class Client:
    is_itself: np.ndarray
    """The address is an outsider's, and is neither a proxy's nor taken from a header."""
    served: np.ndarray
    """The different files that it has been given in about a day, other than those that anyone asks for."""
    is_referred: np.ndarray


class Clients(streamdet.Tracker[Client]):
    name = "clients"
    files, served = streamdet.Seen("1d"), streamdet.Tally("1d")
    agents, agent_counts = streamdet.Seen("1d"), streamdet.Tally("1d")
    visitors, direct, forwarded = (
        streamdet.Seen("1d"),
        streamdet.Tally("1d", 1 << 12),
        streamdet.Tally("1d", 1 << 12),
    )
    forwarded_by = streamdet.Tally("1d", 1 << 14)

    def measure(self, records: streamdet.Records) -> Client:
        actor, answer = records.tracked(Actors), records.tracked(Answers)
        is_given = answer.is_served | (records.number("status") == 304)
        is_used = is_given & ~answer.file.str.contains(_OPEN_TO_ALL).to_numpy()
        is_new = self.files.first(records, records.key(actor.key, answer.target), is_used)
        is_new_agent = self.agents.first(records, records.key(actor.key, "agent"), is_used)
        is_gateway = self.agent_counts.add(records, actor.key, is_new_agent).value > _AGENTS_OF_A_HOUSEHOLD
        is_claimed = (records.text("relays") != "").to_numpy()
        return Client(
            actor.is_known & ~is_claimed & ~is_gateway & ~self._is_proxy(records, actor.key, is_given),
            self.served.add(records, actor.key, is_new).value,
            (~records.text("referrer").is_in(["", "-"])).to_numpy(),
        )

    def _is_proxy(self, records: streamdet.Records, actor: np.ndarray, is_given: np.ndarray) -> np.ndarray:
        """Anyone can send X-Forwarded-For, so it is not believed where nearly all visitors come directly."""
        header = records.text("forwarded_for")
        # A server that trusts its proxy logs the client's address in both places.
        names_it = header.to_frame().select(
            pl.first().str.contains(pl.lit(records.text("src")), literal=True)
        )
        forwards = (~header.is_in(["", "-"]) & ~names_it.to_series()).to_numpy()
        is_new = self.visitors.first(records, records.key(actor, header), is_given)
        site = records.key("dst")
        direct = self.direct.add(records, site, is_new & ~forwards).value
        forwarded = self.forwarded.add(records, site, is_new & forwards).value
        is_direct_site = direct > np.maximum(_DIRECT_CLIENTS, _DIRECT_PER_FORWARDED * forwarded)
        has_clients = self.forwarded_by.add(records, actor, is_new & forwards).value > 1
        return np.asarray(has_clients | (forwards & ~is_direct_site))
