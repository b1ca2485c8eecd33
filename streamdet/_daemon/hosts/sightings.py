"""Takes from a batch who talked to whom, and which names addresses bear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from streamdet._api.format import Batch
from streamdet._state.hosts.contacts import LOGIN_ASIDE, LOGIN_FAILURES, RECORDS
from streamdet.parsing import is_reply

NAMES = {"address": pl.String, "name": pl.String, "source": pl.String, "asker": pl.String, "time": pl.Float64}
Unread = defaultdict[str, list[pl.DataFrame]]
"""By kind, what `naming_fields` has given."""

_NAMING_FIELDS = {
    "dns": ("src", "name", "answers", "ipv6_answers"),
    "tls": ("src", "dst", "dst_port", "name"),
    "lease": ("leased_address", "device_name"),
    "kerberos": ("src", "user", "succeeded"),
}
# The sensor's own opinion, or a file's way, is no contact, and often runs from the server to the client.
_NOT_CONTACTS = ("file", "ids_alert", "notice", "other")
_ASKING_BY_NAME = ("dns", "tls", "http", "access")
_TELL_OF_LATE_PACKETS = {"packets", "proto", "failed", "src_port", "dst_port"}
CONTACT_FIELDS = {*RECORDS, *_TELL_OF_LATE_PACKETS, "host", "is_reply", "login", "repeats"}
"""All that `contacts_in` reads."""
_MAX_CHARACTERS = 253  # of a name in DNS
_MAX_ANSWERS = 32
_PROXY_PORTS = (3128, 8080)
_ADDRESS = r"^(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9a-f]*:[0-9a-f:]+)$"
_NO_HOST = r"^(?:0\.0\.0\.0|127\..*|::1?)$"  # how a resolver refuses a name
_HOST_NAME = r"^[a-z0-9_][a-z0-9_.-]*$"


def contacts_in(kind: str, fields: pl.DataFrame) -> pl.DataFrame | None:
    """Rows of `RECORDS`."""
    if kind in _NOT_CONTACTS or not {"src", "time"} <= set(fields.columns):
        return None
    fields = _without_late_packets(fields)
    columns = {name: fields[name] for name in RECORDS if name in fields.columns}
    if "dst" not in columns and "host" in fields.columns:  # a server's own log
        columns["dst"] = fields["host"]
    if kind not in _ASKING_BY_NAME:
        columns.pop("name", None)
    if "is_reply" in fields.columns:
        columns["count"] = ~fields["is_reply"].fill_null(False)
    if kind in ("login", "syslog") and "login" in fields.columns:
        columns |= _logins(kind, fields)
    usual = {"log": kind, "count": 1}
    return pl.DataFrame(
        {
            name: pl.Series([usual.get(name)], dtype=dtype).new_from_index(0, len(fields))
            if name not in columns
            else columns[name].cast(dtype, strict=False)
            for name, dtype in RECORDS.items()
        }
    )


def _logins(kind: str, fields: pl.DataFrame) -> dict[str, pl.Series]:
    login = pl.col("login")
    repeats = pl.col("repeats").fill_null(1) if "repeats" in fields.columns else pl.lit(1)
    return fields.select(
        log=pl.when(login.is_in((*LOGIN_FAILURES, LOGIN_ASIDE))).then(login).otherwise(pl.lit(kind)),
        count=repeats,
        failed=repeats * login.is_in(LOGIN_FAILURES),
    ).to_dict()


def _without_late_packets(fields: pl.DataFrame) -> pl.DataFrame:
    """A server's reset that comes after its connection was closed is logged as a call to the client."""
    if not set(fields.columns) >= _TELL_OF_LATE_PACKETS:
        return fields
    is_late = (fields["packets"] == 1) & (fields["proto"] == "tcp") & (fields["failed"].cast(pl.Int8) == 0)
    if not is_late.any() or "is_reply" in fields.columns:  # a log of one-way rows tells its answers itself
        return fields
    is_late &= pl.Series(is_reply(fields["src_port"], fields["dst_port"]))
    return fields.filter(~is_late.fill_null(False))


def naming_fields(batch: Batch) -> pl.DataFrame | None:
    """What `names_in_all` needs of a batch. This costs next to nothing."""
    wanted, fields = _NAMING_FIELDS.get(batch.kind), batch.fields
    if not wanted:
        return None
    texts = {name: fields[name].cast(pl.String) for name in wanted if name in fields.columns}
    columns = texts | ({"time": fields["time"]} if "time" in fields.columns else {})
    schema = dict.fromkeys(wanted, pl.String) | {"time": pl.Float64}
    return pl.DataFrame(
        {
            name: columns[name]
            if name in columns
            else pl.Series([None], dtype=dtype).new_from_index(0, len(batch))
            for name, dtype in schema.items()
        }
    )


def names_in_all(unread: Unread, addresses: Sequence[str] = ()) -> list[pl.DataFrame]:
    """Frames of `NAMES`. With `addresses`, what is about others may be left out."""
    found = []
    for kind, frames in unread.items():
        fields = pl.concat(frames)
        if addresses and kind == "dns":  # far cheaper than taking each answer apart
            is_about = pl.any_horizontal(pl.col("answers", "ipv6_answers").str.contains_any([*addresses]))
            fields = fields.filter(is_about | pl.col("name").str.ends_with(".arpa"))
        elif addresses and kind == "tls":
            fields = fields.filter(pl.col("dst").is_in(addresses))
        found.append(_names_in(kind, fields))
    return found


def _names_in(kind: str, fields: pl.DataFrame) -> pl.DataFrame:
    """Rows of `NAMES`, in the records' order. Of records that are alike, only the first and last count."""
    alike = pl.struct(pl.exclude("time")).hash()
    rows = fields.lazy().filter(alike.is_first_distinct() | alike.is_last_distinct())
    found = {"dns": _answers, "tls": _server_names, "lease": _leases, "kerberos": _machines}[kind](rows)
    name, address = pl.col("name"), pl.col("address")
    return (
        found.with_columns(name.str.to_lowercase().str.strip_suffix("."))
        .filter(address.str.contains(_ADDRESS) & ~address.str.contains(_NO_HOST))
        .filter(
            name.str.len_bytes() <= _MAX_CHARACTERS,
            name.str.contains(_HOST_NAME),
            ~name.str.contains(_ADDRESS),
        )
        .select(*NAMES)
        .collect()
    )


def _answers(rows: pl.LazyFrame) -> pl.LazyFrame:
    answers = pl.concat_str("answers", "ipv6_answers", separator=",", ignore_nulls=True)
    rows = rows.with_columns(answer=answers.str.split(",").list.tail(_MAX_ANSWERS))
    is_reverse = pl.col("name").str.ends_with(".in-addr.arpa")
    octets = pl.col("name").str.strip_suffix(".in-addr.arpa").str.split(".").list.reverse().list.join(".")
    return (
        rows.with_columns(reversed=pl.when(is_reverse).then(octets))
        .explode("answer", empty_as_null=True)
        .select(
            "time",
            address=pl.coalesce("reversed", "answer"),
            name=pl.when(is_reverse).then("answer").otherwise("name"),
            source=pl.when(is_reverse).then(pl.lit("reverse_dns")).otherwise(pl.lit("dns")),
            asker="src",
        )
    )


def _server_names(rows: pl.LazyFrame) -> pl.LazyFrame:
    is_direct = ~pl.col("dst_port").is_in(list(map(str, _PROXY_PORTS))).fill_null(False)
    return rows.filter(is_direct).select("time", "name", address="dst", source=pl.lit("tls"), asker="src")


def _leases(rows: pl.LazyFrame) -> pl.LazyFrame:
    name = pl.col("device_name").str.replace_all(r"[ '\u{2019}]+", "-")  # phones are named by their owners
    return rows.select("time", address="leased_address", name=name, source=pl.lit("dhcp"), asker=pl.lit(""))


def _machines(rows: pl.LazyFrame) -> pl.LazyFrame:
    """A computer's account is its name and a dollar sign."""
    name = pl.col("user").str.extract(r"^([^/@$]+)\$(?:[/@]|$)")
    return rows.filter(~pl.col("succeeded").is_in(("false", "F")).fill_null(False)).select(
        "time", address="src", name=name, source=pl.lit("kerberos"), asker=pl.lit("")
    )
