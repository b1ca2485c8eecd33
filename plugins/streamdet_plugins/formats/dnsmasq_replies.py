"""Joins dnsmasq's replies, which name no client, to the queries before them."""

# A query sees a fixed number of lines ahead, and is held back until they have come;
# otherwise the size of a read could change its answer.

from __future__ import annotations

from collections.abc import Sequence

import streamdet
from streamdet.parsing import Lines, np, pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.resolvers import DNSMASQ, SERIAL, Dnsmasq

_REACH_LINES = 200
_MAX_ANSWER_LINES = 32
# A name that the resolver itself blocks, as `config` or `gravity blocked`, may well exist.
_REPLIES = ("reply", "cached", "cached-stale")
_FOLLOW_UP = (
    r"^(?:forwarded [^ ]+ to |dnssec-(?:query|retry)\[|validation [^ ]+ is "
    r"|(?:reply|cached|cached-stale|config|DHCP|Pi-hole hostname|special domain|/[^ ]+"
    r"|(?:[a-z]+ )?(?:blocked|denied|blacklisted)(?: upstream[A-Za-z ]*| \(CNAME\))?) [^ ]+ is )"
)


class Replies:
    """Adds ` is ANSWER` to each query's message, and skips the lines that followed from it."""

    def __init__(self, parsers: Sequence[streamdet.MessageParser]) -> None:
        # Another parser of dnsmasq's messages gets them as they were written.
        first = next((one for one in parsers if one.kind == "dns" and "dnsmasq" in one.program), None)
        self._enabled = isinstance(first, Dnsmasq)
        self.held: Lines | None = None

    def after_held(self, lines: Lines) -> Lines:
        held, self.held = self.held, None
        return lines if held is None else Lines.join([held, lines])

    def join(
        self, parsed: streamdet.Parsed, lines: Lines, cells: Cells, *, last: bool
    ) -> tuple[Lines, Cells]:
        """The lines that are ready. With `last`, none is held."""
        own = cells["program"].is_in(DNSMASQ).fill_null(False)
        if not (self._enabled and own.any()):
            return lines, cells
        at = own.arg_true().to_numpy()
        text = cells["message"].filter(own).fill_null("").str.replace(SERIAL.removesuffix("?"), "")
        verb, name, _, value = text.str.splitn(" ", 4).struct.unnest()
        host = cells["host"].filter(own).fill_null("")
        rows = pl.DataFrame({"at": at, "line": lines.numbers[at], "host": host})
        rows = rows.with_columns(verb=verb, name=name.str.to_lowercase(), value=value)
        queries = rows.filter(verb.str.starts_with("query["))
        answered = _answered(queries, rows)
        if len(answered):
            whole = cells["message"].gather(answered["at"]) + " is " + answered["answer"]
            cells = cells | {"message": cells["message"].clone().scatter(answered["at"], whole)}
        waiting = queries.filter(pl.col("line") > lines.numbers[-1] - _REACH_LINES - _MAX_ANSWER_LINES)
        end = len(lines) if last or not len(waiting) else waiting["at"][0]
        self.held = lines[end:] if end < len(lines) else None
        keep = np.arange(len(lines)) < end
        keep[at[text.str.contains(_FOLLOW_UP).to_numpy()]] = False
        parsed.skipped += end - int(keep.sum())
        return lines.keep(keep, cells)


def _answered(queries: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The queries that got an answer. One answer is a run of lines: any aliases, and then the addresses."""
    value, line, name = pl.col("value"), pl.col("line"), pl.col("name")
    family = (
        pl.when(value.str.contains(r"^[0-9.]+$|-IPv4$"))
        .then(pl.lit("query[A]"))
        .when(value.str.contains(r"^[0-9a-f]*:[0-9a-f:.]+$|-IPv6$"))
        .then(pl.lit("query[AAAA]"))
        .otherwise(value)
    )
    goes_on = (line.diff() == 1) & (
        (value.shift() == "<CNAME>") | ((name == name.shift()) & (pl.col("verb") == pl.col("verb").shift()))
    )
    replies = (
        rows.lazy()
        .filter(pl.col("verb").is_in(_REPLIES))
        .with_columns(value.str.splitn(" ", 2).struct[0].alias("value"))
        .with_columns(verb=family)
        .with_columns(start=pl.when(~goes_on.fill_null(False)).then(pl.int_range(pl.len())).forward_fill())
        .with_columns(name=name.gather("start"), first=line.gather("start"))
        .filter(line - pl.col("first") < _MAX_ANSWER_LINES, value != "<CNAME>")
        .group_by("first", maintain_order=True)
        .agg(pl.col("host", "name", "verb").first(), answer=value)
        .with_columns(pl.col("answer").list.join(","))
        .collect()
    )
    missing = replies.filter(pl.col("verb") == "NXDOMAIN").select("first", "host", "name", missing="verb")
    for found, keys in ((replies, ["host", "name", "verb"]), (missing, ["host", "name"])):
        queries = queries.join_asof(
            found,
            left_on="line",
            right_on="first",
            by=keys,
            strategy="forward",
            tolerance=_REACH_LINES,
            check_sortedness=False,
        ).drop("first")
    return queries.select("at", answer=pl.coalesce("answer", "missing")).drop_nulls()
