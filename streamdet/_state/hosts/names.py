"""The names that logs have given to addresses."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from streamdet._state.database import Database, to_json
from streamdet._state.hosts.labels import Labels

TRUST = {"dhcp": 0, "kerberos": 1, "dns": 2, "tls": 3, "reverse_dns": 4}
"""Lowest first. A client can send any server name, and an address's holder can publish any reverse name."""
MAX_PER_ADDRESS = 64

_MAX_NAMES = 300_000
_SHOWN = 3
_BY_TRUST = "CASE source " + " ".join(f"WHEN '{name}' THEN {at}" for name, at in TRUST.items()) + " END"
_OF_ADDRESSES = "SELECT * FROM names WHERE address IN (SELECT value FROM json_each(:addresses))"


def add(database: Database, rows: Iterable[tuple[str, str, str, float, float]], now: float) -> None:
    """Each row has an address, a name, its source, and when it was first and last seen."""
    database.run_many(
        """INSERT INTO names VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        first = min(first, excluded.first), last = max(last, excluded.last), written_at = excluded.written_at
        """,
        ((*row, now) for row in rows),
    )


def prune(database: Database, *, written_before: float) -> None:
    database.run("DELETE FROM names WHERE written_at < ?", [written_before])
    if database.value("SELECT count(*) FROM names") <= _MAX_NAMES:
        return
    # A wildcard or a tunnel has endless names for one address. They go first.
    database.run(
        """DELETE FROM names WHERE (address, name, source) IN (SELECT address, name, source FROM (
            SELECT *, row_number() OVER (PARTITION BY address ORDER BY last DESC) AS place FROM names
            WHERE address IN (SELECT address FROM names GROUP BY 1 HAVING count(*) > :most)
        ) WHERE place > :most)""",
        {"most": MAX_PER_ADDRESS},
    )
    database.run(
        """DELETE FROM names WHERE (address, name, source) IN
        (SELECT address, name, source FROM names ORDER BY written_at DESC, last DESC LIMIT -1 OFFSET ?)""",
        [_MAX_NAMES * 9 // 10],  # so that this is seldom needed
    )


def of_addresses(database: Database, addresses: Iterable[str], at: float | None = None) -> list[sqlite3.Row]:
    """Best first. An address may have changed hands, so a name first seen after the time `at` comes last."""
    return database.run(
        f"{_OF_ADDRESSES} ORDER BY coalesce(first > :at, 0), {_BY_TRUST}, last DESC, name",
        {"addresses": to_json(list(addresses)), "at": at},
    )


def under(database: Database, domain: str) -> list[sqlite3.Row]:
    """The domain's own name and those below it, latest first. A bare host name also matches in any domain."""
    return database.run(
        """SELECT * FROM names WHERE instr(name, :name)
        AND (name = :name OR substr(name, :size) = '.' || :name
        OR (NOT instr(:name, '.') AND instr(name, :name || '.') = 1)) ORDER BY last DESC""",
        {"name": domain, "size": -len(domain) - 1},
    )


def best(database: Database, addresses: Iterable[str], at: float | None = None) -> dict[str, str]:
    return {row["address"]: row["name"] for row in reversed(of_addresses(database, addresses, at))}


def names_of(database: Database, addresses: Iterable[str]) -> dict[str, list[str]]:
    """The best few of each address that has any, the config's own included."""
    own = Labels.of_latest_run(database).own_names
    configured = {address: own.of(address) for address in addresses}
    names = {address: [name] for address, (name, _) in configured.items()}
    for row in of_addresses(database, configured):
        names[row["address"]].append(row["name"])
    shown = {
        address: list(dict.fromkeys(filter(None, [*names[address], network])))[:_SHOWN]
        for address, (_, network) in configured.items()
    }
    return {address: few for address, few in shown.items() if few}


def containing(database: Database, text: str) -> list[str]:
    """The addresses and networks with a name that holds this text. Some may come twice."""
    found = database.value("SELECT json_group_array(address) FROM names WHERE instr(name, ?)", [text.lower()])
    return [*Labels.of_latest_run(database).own_names.containing(text), *json.loads(found)]


def search(database: Database, text: str, limit: int) -> list[dict[str, Any]]:
    """The config's own first, and then the latest."""
    if not (text := text.strip()):
        return []
    rows = database.run(
        "SELECT address FROM names WHERE instr(name, ?) GROUP BY 1 ORDER BY max(last) DESC LIMIT ?",
        [text.lower(), limit],
    )
    own = Labels.of_latest_run(database).own_names.containing(text)
    found = list(dict.fromkeys([*own, *(address for (address,) in rows)]))[:limit]
    names = names_of(database, found)
    return [{"entity": one, "names": names.get(one, [])} for one in found]
