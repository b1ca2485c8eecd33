"""The lookups that dnsmasq, Pi-hole, Unbound and BIND log."""

from __future__ import annotations

from typing import ClassVar

from streamdet.parsing import pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import ADDRESS, Parser

DNSMASQ = ("dnsmasq", "pihole-FTL")
SERIAL = r"^(?:(?:UDP |TCP )?[0-9*]+ [^ ]+/[0-9]+ )?"
"""What `log-queries=extra` puts first."""
BIND_CLIENT = r"(?:[a-z-]+: ){0,2}client (?:@0x[0-9a-f]+ )?"


class Dnsmasq(Parser):
    """Queries to dnsmasq and Pi-hole. The format has put each one's answer after it."""

    name, program, kind = "dnsmasq", DNSMASQ, "dns"
    pattern = rf"{SERIAL}query\[[^\] ]+\] [^ ]+ from {ADDRESS}(?: is [^ ]+)?$"
    fields = ("src", "name", "query_type", "rcode", "answers")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        query = rows["text"].str.splitn("query[", 2).struct[1]
        type_, name, _, src, _, answer = query.str.splitn(" ", 6).struct.unnest()
        missing = answer == "NXDOMAIN"
        return {
            "src": src,
            "name": name,
            "query_type": type_.str.strip_suffix("]").str.strip_prefix("type="),
            "rcode": missing.replace_strict({True: "NXDOMAIN", False: "NOERROR"}, default=None),
            "answers": answer.set(answer.str.starts_with("N").fill_null(False), None),
        }


class Unbound(Parser):
    """What Unbound logs with `log-queries` or `log-replies`."""

    name, program, kind = "unbound", "unbound", "dns"
    pattern = rf"^[^ ]*\[[0-9]+:[0-9a-f]+\] (?:info|query|reply): {ADDRESS} [^ ]*\. [A-Z0-9]+ IN(?: |$)"
    fields = ("src", "name", "query_type", "rcode")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        _, _, src, name, type_, _, rcode, _ = rows["text"].str.splitn(" ", 8).struct.unnest()
        return {"src": src, "name": name.str.strip_suffix("."), "query_type": type_, "rcode": rcode}


class Bind(Parser):
    """BIND's query log, and the response log of 9.20."""

    name, program, kind = "bind", ("named*", "bind*"), "dns"
    pattern = (
        rf"^(?:[^ ]+ [0-9:.]{{12}} )?{BIND_CLIENT}{ADDRESS}#[0-9]+[^ ]*(?: \([^ ]*\))?: (?:view [^ ]+: )?"
        r"(?:query|response): [^ ]+ IN [A-Z0-9]+ "
    )
    fields: ClassVar = ("src", "name", "query_type", "rcode")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        client, rest = rows["text"].str.splitn("#", 2).struct.unnest()
        asked, answer = rest.str.splitn(" IN ", 2).struct.unnest()
        type_, rcode, _ = answer.str.splitn(" ", 3).struct.unnest()
        return {
            "src": client.str.split(" ").list.last(),
            "name": asked.str.split(" ").list.last(),
            "query_type": type_,
            "rcode": rcode.set(rcode.str.contains("^[+-]"), None),  # a query has its flags there
        }
