"""Who talked to whom: an incident's hosts, their peers, and who else has called those peers."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from streamdet._state import listing
from streamdet._state.addresses import is_private
from streamdet._state.database import Database
from streamdet._state.incidents import Incident
from streamdet._text.addresses import addresses_in

_ROWS = 7


@dataclass(frozen=True)
class Edge:
    start: float
    end: float
    """How far down its two columns it runs, in percent."""
    is_suspect: bool


@dataclass(frozen=True)
class Graph:
    hosts: list[str]
    peers: list[str]
    others: list[str]
    to_peers: list[Edge]
    from_others: list[Edge]
    callers: dict[str, int]
    """How many other hosts have called each peer."""
    suspects: set[str]
    """Those with an incident of their own that is not marked ok."""
    has_more: bool

    def entities(self) -> list[str]:
        return [*self.hosts, *self.peers, *self.others]


def graph_of(database: Database, incident: Incident) -> Graph | None:
    from streamdet._state.hosts.company import company_of

    alert = incident.alert
    everyone = list(filter(None, alert["hosts"] or [alert["entity"]]))
    told = [address for one in (alert, *alert["findings"]) for address in addresses_in(one["summary"])]
    candidates = dict.fromkeys([*told, incident.fields.get("dst"), *incident.activity.peers])
    all_peers = [one for one in candidates if one and one not in everyone]
    if not everyone or not all_peers:
        return None
    hosts, peers = everyone[:_ROWS], all_peers[:_ROWS]
    suspects = listing.suspects(database)
    company = company_of(database, peers, everyone, first=suspects, most=_ROWS)
    # Sharing a peer with few others tells most, and being one of an inside server's clients nothing.
    callers = {
        peer: few
        for peer, few in company.callers.items()
        if company.totals[peer] <= _ROWS or not is_private(peer)
    }
    weights = Counter[str]()
    for peer, few in callers.items():
        weights.update(dict.fromkeys(few, 1 / company.totals[peer]))
    others = sorted(weights, key=lambda one: (-weights[one], one not in suspects, one))[:_ROWS]
    pairs = {(host, peer) for host, peer in company.pairs if host in hosts}
    pairs |= {(hosts[0], peer) for peer in peers if not any(peer == called for _, called in pairs)}
    return Graph(
        hosts,
        peers,
        others,
        [Edge(_place(hosts, host), _place(peers, peer), True) for host, peer in sorted(pairs)],
        [
            Edge(_place(peers, peer), _place(others, other), other in suspects)
            for peer in peers
            for other in callers.get(peer, ())
            if other in others
        ],
        company.totals,
        suspects,
        has_more=max(len(everyone), len(all_peers), len(weights), *company.totals.values()) > _ROWS,
    )


def _place(column: list[str], entity: str) -> float:
    return round(100 * (column.index(entity) + 0.5) / len(column), 2)
