"""What incidents are found by: their parties, ports and words, kept apart from the bulky JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from ipaddress import ip_network
from typing import Any, NamedTuple

from streamdet._state.addresses import Networks, parse_port, parse_who, usual_spelling
from streamdet._state.database import Database
from streamdet._state.hosts import names
from streamdet._state.hosts.labels import Labels
from streamdet._text.addresses import addresses_in

_MAX_CHARACTERS = 16_000  # of each sort: a thousand addresses
_MAX_TERM_CHARACTERS = 500
_MAX_QUERY_WORDS = 8
_SHORTEST_ID = 4
_FEW = 8
_DOMAIN = re.compile(r"(?<![\w./\\-])(?:[\w-]{1,63}\.){1,16}[a-zA-Z][\w-]{1,23}(?![\w-]|\.\w)", re.ASCII)


class Terms(NamedTuple):
    """Each is in lower case, with a line break before and after every term.

    An address has its usual spelling.
    """

    parties: str
    ports: str
    words: str


def add(
    database: Database,
    incident: str,
    parties: Iterable[object] = (),
    ports: Iterable[object] = (),
    words: Iterable[object] = (),
) -> None:
    rows = database.run("SELECT parties, ports, words FROM terms WHERE incident = ?", [incident])
    known = Terms(*rows[0]) if rows else Terms("\n", "\n", "\n")
    parties = (usual_spelling(str(one)) for one in parties if one is not None)
    if (terms := Terms(*map(_with, known, (parties, ports, words)))) != known or not rows:
        database.run("INSERT OR REPLACE INTO terms VALUES (?, ?, ?, ?)", [incident, *terms])


def add_alert(database: Database, incident: str, alert: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
    findings = alert.get("findings", ())
    told = [alert["summary"], *(one["summary"] for one in findings)]
    records = [alert["record"], *(one["record"] for one in findings)]
    port = fields.get("dst_port")
    add(
        database,
        incident,
        [
            alert["entity"],
            fields.get("dst") or fields.get("host"),  # a server's own log has no destination
            fields.get("name"),
            *addresses_in(" ".join(told)),
            *_DOMAIN.findall(" ".join(told)),
            *alert.get("hosts", ()),
        ],
        [] if port is None else [f"{port}/{fields.get('proto') or ''}".rstrip("/")],
        [
            alert["behaviour"].replace("_", " "),
            *map(fields.get, ("user", "path")),
            *told[:1],
            *(value for record in records for value in record.values() if _is_wording(value)),
        ],
    )


def add_all(database: Database) -> None:
    """For incidents that an older release has stored."""
    for id_, strongest, activity in database.run("SELECT id, strongest, activity FROM incidents"):
        alert, seen = json.loads(strongest), json.loads(activity)
        add_alert(database, id_, alert, alert["fields"])
        add(database, id_, seen.get("peers", ()), seen.get("ports", ()))


def has_party(database: Database, who: str) -> Callable[[Terms], bool]:
    """`who` is an address, a network or any other entity. A domain covers its names and their addresses."""
    try:
        entity, type_ = parse_who(who)
    except ValueError:
        entity, type_ = who.lower(), "domain"
    if type_ != "domain":
        return _within([entity])
    own = Labels.of_latest_run(database).own_names.addresses_named(entity)
    is_within = _within([*own, *(row["address"] for row in names.under(database, entity))])
    endings = f"\n{who.lower()}\n", f"\n{entity}\n", f".{entity}\n"
    return lambda terms: any(one in terms.parties for one in endings) or is_within(terms)


def matches(database: Database, query: str) -> Callable[[str, Terms], bool]:
    """Tests an incident's id and terms. Each word of the query must match."""
    tests = [_has_word(database, word) for word in query.lower().split()[:_MAX_QUERY_WORDS]]
    return lambda id_, terms: all(test(id_, terms) for test in tests)


def _has_word(database: Database, word: str) -> Callable[[str, Terms], bool]:
    id_start = word if len(word) >= _SHORTEST_ID else "-"
    try:
        number, proto = parse_port(word)
    except ValueError:
        pass
    else:
        return lambda id_, terms: _has_port(terms.ports, number, proto) or id_.startswith(id_start)
    try:
        entity, type_ = parse_who(word)
    except ValueError:
        entity, type_ = word, "domain"
    if type_ != "domain":
        is_within = _within([entity])
        return lambda _, terms: is_within(terms)
    text = word.replace("[.]", ".")
    # A letter or two is in most names, but also in every incident's words, and then they are not needed.
    by_name = cache(lambda: _within(names.containing(database, entity)))
    return lambda id_, terms: (
        text in terms.words
        or text.replace("_", " ") in terms.words
        or entity in terms.parties
        or id_.startswith(id_start)
        or by_name()(terms)
    )


def _has_port(ports: str, number: int, proto: str | None) -> bool:
    """Some logs give no protocol."""
    return f"\n{number}/{proto or ''}" in ports if f"\n{number}/" in ports else f"\n{number}\n" in ports


def _within(networks: list[str]) -> Callable[[Terms], bool]:
    """By their text where it can, as parsing every party of every incident would take most of a second."""
    addresses = {usual_spelling(one) for one in networks if "/" not in one}
    ranges = [one for one in networks if "/" in one]
    wanted, likely = Networks(ranges), re.compile(f"\n((?:{'|'.join(map(_start_of, ranges))}).*)")

    def has_address(parties: str) -> bool:
        if len(addresses) <= _FEW:
            return any(f"\n{one}\n" in parties for one in addresses)
        return not addresses.isdisjoint(parties.split())

    def has_member(parties: str) -> bool:
        return any(wanted.covers(found[1]) for found in likely.finditer(parties))

    return lambda terms: has_address(terms.parties) or (bool(ranges) and has_member(terms.parties))


def _start_of(network: str) -> str:
    """A pattern that matches the start of each address in it, and of few others."""
    parsed = ip_network(network, strict=False)
    if parsed.version == 6:
        return "[0-9a-f]*:"
    whole = min(parsed.prefixlen // 8, 3)
    first, last = parsed[0].packed, parsed[-1].packed
    octets = "|".join(map(str, range(first[whole], last[whole] + 1)))
    return "".join(f"{one}\\." for one in first[:whole]) + f"(?:{octets})\\b"


def _with(known: str, more: Iterable[object]) -> str:
    for term in more:
        if len(known) >= _MAX_CHARACTERS:
            break
        if term is not None and (text := " ".join(str(term)[:_MAX_TERM_CHARACTERS].lower().split())):
            text = text.encode(errors="replace").decode()  # a lone surrogate cannot be stored
            known += "" if f"\n{text}\n" in known else f"{text}\n"
    return known


def _is_wording(value: object) -> bool:
    return isinstance(value, str) and not re.fullmatch(r"[\d\s.:+TZ-]*", value)
