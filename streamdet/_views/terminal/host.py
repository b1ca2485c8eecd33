"""`streamdet host`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._state import hosts
from streamdet._state.database import visit
from streamdet._text.amounts import counted, size
from streamdet._views.terminal import output

_IN_TEXT, _IN_JSON = 10, 1000
_PORTS = 3


def show_host(directory: Path, who: str, limit: int | None, as_json: bool | None) -> None:
    is_json = output.wants_json(as_json)
    with visit(directory) as database:
        try:
            host = hosts.look_up(database, who, limit or (_IN_JSON if is_json else _IN_TEXT))
        except ValueError as error:
            raise UsageError(f"{who!r} {error}.") from None
    if is_json:
        output.show_json(host)
    if not host["known"]:
        output.remark(f"nothing is remembered of {host['entity']} in {directory}")
    elif not is_json:
        _show(host)


def _show(host: dict[str, Any]) -> None:
    output.line(("bold", host["entity"]), ", ".join(filter(None, [host["owner"], host["country"]])))
    if host["first_seen"]:
        output.paragraph(f"seen from {_minute(host['first_seen'])} to {_minute(host['last_seen'])} UTC")
    sources = {one["name"]: one["source"].replace("_", " ") for one in reversed(host["named_by"])}
    if names := [f"{name} ({sources[name]})" if name in sources else name for name in host["names"]]:
        output.paragraph(f"named {', '.join(names)}")
    # A web server's log names no destination, so its clients have calls but no peers.
    if made := sum(hour["calls_out"] for hour in host["hours"]):
        output.paragraph(f"made {counted(made, 'call')}")
    _section("Addresses", [(*_who(one), *_span(one)) for one in host["addresses"]])
    _section("Incidents", list(map(_incident, host["incidents"])), host["incidents_total"])
    _section(
        "Services",
        [
            (one["port"], counted(one["count"], "call"), counted(one["callers"], "caller"))
            for one in host["services"]
        ],
    )
    for title, key, (up, down) in (
        ("It called", "peers", ("sent", "got")),
        ("Called by", "callers", ("got", "sent")),
    ):
        header = "", "", "ports", "calls", up, down, "first", "last"
        _section(title, list(map(_contact, host[key])), host[f"{key}_total"], header)
    _section("It looked up", [(one["entity"], _calls(one), *_span(one)) for one in host["lookups"]])


def _section(title: str, rows: list[tuple[str, ...]], total: int = 0, header: tuple[str, ...] = ()) -> None:
    if rows:
        output.heading(f"{title} ({len(rows):,} of {total:,})" if total > len(rows) else title)
        output.table([header, *rows] if header else rows)


def _who(one: dict[str, Any]) -> tuple[str, str]:
    return one["entity"], next(iter(one["names"]), "")


def _contact(one: dict[str, Any]) -> tuple[str, ...]:
    ports = " ".join(one["ports"][:_PORTS]) + " …" * (len(one["ports"]) > _PORTS)
    # Many logs give no sizes, which is not to say that nothing was sent.
    sizes = (size(one[name]) if one[name] else "" for name in ("bytes_out", "bytes_in"))
    return *_who(one), ports, _calls(one), *sizes, *_span(one)


def _calls(one: dict[str, Any]) -> str:
    return f"{one['count']:,}" + f" ({one['failed']:,} failed)" * bool(one["failed"])


def _incident(one: dict[str, Any]) -> tuple[str, ...]:
    state = ", ".join(filter(None, ["going on" * one["ongoing"], one["verdict"], "muted" * one["muted"]]))
    return (
        one["id"][:8],
        _minute(one["time"]),
        one["severity"],
        one["entity"] or "",
        one["behaviour"].replace("_", " "),
        state,
    )


def _span(one: dict[str, Any]) -> tuple[str, str]:
    return _minute(one["first_seen"]), _minute(one["last_seen"])


def _minute(time: str | None) -> str:
    return (time or "")[:16].replace("T", " ")
