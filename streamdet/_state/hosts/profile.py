"""All that is remembered of an address, a network or a domain."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from streamdet._state import incidents
from streamdet._state.addresses import Networks, is_private, parse_who, spellings
from streamdet._state.database import Database
from streamdet._state.hosts import contacts, names
from streamdet._state.hosts.labels import Labels
from streamdet._text.durations import HOUR_S
from streamdet._text.moments import rfc3339

_MAX_PORTS = 8
_LONGER_THAN_ANY_NAME = 256
_SRC, _DST, _NAME, _IS_COUNTED = pl.col("src"), pl.col("dst"), pl.col("name"), pl.col("is_counted")
_PORT = pl.concat_str("dst_port", "proto", separator="/", ignore_nulls=True).replace("", None)
_TIMES = pl.min("first"), pl.max("last")


@dataclass(frozen=True)
class _Traffic:
    out: pl.DataFrame
    into: pl.DataFrame
    addresses: list[str]
    named_by: list[sqlite3.Row]


def look_up(
    database: Database, who: str, limit: int = 100, *, peer: str | None = None, caller: str | None = None
) -> dict[str, Any]:
    """As `streamdet host --json` prints it. A `ValueError` says what is wrong with `who`.

    With a `peer` or a `caller`, the hours are those of that pair alone, as the one who calls sees them.
    """
    entity, type_ = parse_who(who)
    labels = Labels.of_latest_run(database)
    traffic = {"address": _of_address, "network": _of_network, "domain": _of_domain}[type_](database, entity)
    out, into = traffic.out, traffic.into
    own, network = labels.own_names.of(entity)
    known_names = [own, *(row["name"] for row in traffic.named_by), network]
    if type_ == "domain":
        known_names += into.filter(_is_under(entity))["name"].unique().sort().head(limit).to_list()
    first, last = _sight(database, entity, traffic)
    found, total = incidents.select(database, incidents.Selection(entity=entity, limit=limit))
    peers, peers_total = _others(database, out, "dst", limit)
    callers, callers_total = _others(database, into, "src", limit)
    pair = out.filter(_DST.eq(peer)) if peer else into.filter(_SRC.eq(caller)) if caller else out
    return {
        "entity": entity,
        "type": type_,
        "known": bool(first is not None or total),
        "names": list(dict.fromkeys(filter(None, known_names)))[:limit],
        "named_by": [
            {key: row[key] for key in ("name", "source")} | _seen(row) for row in traffic.named_by[:limit]
        ],
        **labels.owners.of(entity.partition("/")[0]),
        **_seen({"first": first, "last": last}),
        "addresses": [] if type_ == "address" else _addresses(database, traffic, limit),
        "services": _services(into, limit),
        **{"peers": peers, "peers_total": peers_total, "callers": callers, "callers_total": callers_total},
        "lookups": _lookups(out, limit),
        "hours": _hours(pair, pair.clear()) if peer or caller else _hours(out, into),
        "incidents": [one.to_dict() for one in found],
        "incidents_total": total,
    }


def _of_address(database: Database, address: str) -> _Traffic:
    written = spellings(address)
    rows = contacts.counted_once(contacts.matching(database, _SRC.is_in(written) | _DST.is_in(written)))
    named_by = names.of_addresses(database, written)
    return _Traffic(rows.filter(_SRC.is_in(written)), rows.filter(_DST.is_in(written)), written, named_by)


def _of_network(database: Database, network: str) -> _Traffic:
    wanted = Networks([network])
    rows = contacts.matching(database, pl.any_horizontal(pl.col("src", "dst").str.contains(wanted.pattern)))
    ends = pl.concat([rows["src"], rows["dst"]]).drop_nulls().unique()
    inside = list(filter(wanted.covers, ends.filter(ends.str.contains(wanted.pattern)).to_list()))
    rows = contacts.counted_once(rows)
    return _Traffic(rows.filter(_SRC.is_in(inside)), rows.filter(_DST.is_in(inside)), inside, [])


def _of_domain(database: Database, domain: str) -> _Traffic:
    """Its callers are those who asked for it by name, and all who called an address that is only its."""
    named_by = names.under(database, domain)
    configured = Labels.of_latest_run(database).own_names.addresses_named(domain)
    addresses = list(dict.fromkeys([*configured, *(row["address"] for row in named_by)]))
    its_names = {row["name"] for row in named_by}
    shared = {
        row["address"]
        for row in names.of_addresses(database, addresses)
        if row["name"] not in its_names and row["source"] != "reverse_dns" and not is_private(row["address"])
    }
    own = [one for one in addresses if one not in shared or one in configured]
    # A server's own log has its name in place of an address, in whatever case.
    is_it = [_is_spelled(end, domain) for end in (_SRC, _DST)]
    is_wanted = pl.any_horizontal(_is_under(domain), _DST.is_in(addresses), _SRC.is_in(own), *is_it)
    rows = contacts.counted_once(contacts.matching(database, is_wanted))
    ends = pl.concat([rows["src"], rows["dst"]]).unique().to_frame("end")
    own += ends.filter(_is_spelled(pl.col("end"), domain))["end"].to_list()
    asks = _is_under(domain).fill_null(False)
    askers = rows.filter(asks)["src"].unique().implode()
    into = rows.filter(
        asks | _DST.is_in(own) | (_DST.is_in(addresses) & _SRC.is_in(askers) & _NAME.is_null())
    )
    # A lookup is counted only for a host that did nothing else.
    is_lookup = pl.col("log") == "dns"
    is_call = _IS_COUNTED & ~(is_lookup & asks)
    into = into.with_columns(
        pl.when(~is_lookup).then(pl.col("dst_port", "proto")).name.keep(),
        is_counted=is_call | ~is_call.any().over("src"),
    )
    return _Traffic(rows.filter(_SRC.is_in(own)), into, addresses, named_by)


def _is_spelled(end: pl.Expr, name: str) -> pl.Expr:
    return end.str.contains(f"(?i)^{pl.escape_regex(name[:_LONGER_THAN_ANY_NAME])}$")


def _is_under(domain: str) -> pl.Expr:
    return _NAME.eq(domain) | _NAME.str.ends_with(f".{domain}")


def _sight(database: Database, entity: str, traffic: _Traffic) -> tuple[float | None, float | None]:
    spans = [rows.select(*_TIMES).row(0) for rows in (traffic.out, traffic.into) if len(rows)]
    spans += [(row["first"], row["last"]) for row in traffic.named_by]
    if not spans:
        return None, None
    sighted = [entity, *traffic.addresses] if "/" in entity or not traffic.named_by else [entity]
    first, earlier = min(first for first, _ in spans), contacts.earliest_sight(database, sighted)
    return min(first, earlier or first), max(last for _, last in spans)


def _seen(row: Any) -> dict[str, str | None]:
    return {f"{end}_seen": rfc3339(None if row[end] is None else row[end] // 1) for end in ("first", "last")}


def _others(database: Database, rows: pl.DataFrame, end: str, limit: int) -> tuple[list[dict[str, Any]], int]:
    """Those at the other end, by bytes and then by count."""
    amounts = (pl.col(contacts.AMOUNTS) * _IS_COUNTED).sum()
    totals = rows.drop_nulls(end).group_by(end).agg(amounts, *_TIMES)
    by_size = pl.col("bytes_out") + pl.col("bytes_in"), "count", end
    top = totals.top_k(limit, by=by_size, reverse=[False, False, True]).sort(
        by_size, descending=[True, True, False]
    )
    rows = rows.filter(pl.col(end).is_in(top[end].implode()))
    ports = _commonest(rows.filter(_IS_COUNTED).with_columns(port=_PORT), end, "port")
    known = names.names_of(database, top[end])
    # Among a shared server's names, those that this host has used come first.
    used = _commonest(rows.filter(pl.col("log").is_in(("tls", "http"))), end, "name") if end == "dst" else {}
    return [
        {
            "entity": (other := row[end]),
            "names": sorted(known.get(other, []), key=lambda name: name not in used.get(other, ()))
            or [name for name in used.get(other, []) if name != other][:1],
            "ports": ports.get(other, []),
            **{name: row[name] for name in contacts.AMOUNTS},
            **_seen(row),
        }
        for row in top.iter_rows(named=True)
    ], len(totals)


def _commonest(rows: pl.DataFrame, end: str, column: str) -> dict[str, list[str]]:
    counts = rows.drop_nulls(column).group_by(end, column).agg(pl.sum("count"))
    ordered = counts.sort("count", column, descending=[True, False])
    return dict(ordered.group_by(end).agg(pl.col(column).head(_MAX_PORTS)).iter_rows())


def _addresses(database: Database, traffic: _Traffic, limit: int) -> list[dict[str, Any]]:
    """Latest first."""
    spans = defaultdict(list)
    for row in traffic.named_by:
        spans[row["address"]].append((row["first"], row["last"]))
    ends = [
        rows.select("first", "last", entity=end)
        for rows, end in ((traffic.out, "src"), (traffic.into, "dst"))
    ]
    seen = pl.concat(ends).filter(pl.col("entity").is_in(traffic.addresses)).group_by("entity").agg(*_TIMES)
    for address, first, last in seen.top_k(limit, by=["last", "entity"]).iter_rows():
        spans[address].append((first, last))
    whole = [
        {"entity": address, "first": min(each)[0], "last": max(last for _, last in each)}
        for address, each in spans.items()
    ]
    latest = sorted(whole, key=lambda one: (-one["last"], one["entity"]))[:limit]
    known = names.names_of(database, [one["entity"] for one in latest])
    return [{"entity": one["entity"], "names": known.get(one["entity"], []), **_seen(one)} for one in latest]


def _services(into: pl.DataFrame, limit: int) -> list[dict[str, Any]]:
    """The ports on which it has answered."""
    answered = into.filter(_IS_COUNTED, pl.col("dst_port").is_not_null(), pl.col("count") > pl.col("failed"))
    services = answered.group_by(port=_PORT).agg(
        count=(pl.col("count") - pl.col("failed")).sum(), callers=_SRC.n_unique()
    )
    return services.sort("count", "port", descending=[True, False]).head(limit).to_dicts()


def _lookups(out: pl.DataFrame, limit: int) -> list[dict[str, Any]]:
    asked = out.filter(pl.col("log") == "dns").drop_nulls("name")
    totals = asked.group_by("name").agg(pl.col("count", "failed").sum(), *_TIMES)
    return [
        {"entity": row["name"], "count": row["count"], "failed": row["failed"], **_seen(row)}
        for row in totals.sort("count", "name", descending=[True, False]).head(limit).iter_rows(named=True)
    ]


def _hours(out: pl.DataFrame, into: pl.DataFrame) -> list[dict[str, Any]]:
    """`bytes_out` is what it sent, whoever called."""
    none, count = pl.lit(0, pl.Int64), pl.col("count")
    calls = out.filter(_IS_COUNTED).select("hour", "bytes_out", "bytes_in", calls_out=count, calls_in=none)
    called = into.filter(_IS_COUNTED).select(
        "hour", bytes_out="bytes_in", bytes_in="bytes_out", calls_out=none, calls_in=count
    )
    hours = pl.concat([calls, called]).group_by("hour").sum().sort("hour").to_dicts()
    return [{"time": rfc3339(row.pop("hour") * HOUR_S), **row} for row in hours]
