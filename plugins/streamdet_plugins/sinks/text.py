"""An alert for people to read. Whatever came from the log stays inert."""

from __future__ import annotations

import textwrap

from streamdet import Alert, Reason, printable

_BOLD, _DIM, _RESET = "\x1b[1m", "\x1b[2m", "\x1b[0m"
_COLOURS = {"low": "\x1b[36m", "medium": "\x1b[33m", "high": "\x1b[31m", "critical": "\x1b[1;35m"}
_MAX_HOSTS = 8
_LONGEST_ENTITY = 80


def title(alert: Alert) -> str:
    about = f" by {_who(alert)}" if alert.entity else ""
    return printable(f"{alert.severity}: {alert.behaviour.replace('_', ' ')}{about}")


def reasons(alert: Alert) -> str:
    return "; ".join(map(_reason, alert.reasons))


def details(alert: Alert) -> list[str]:
    """The lines of a message, below its title."""
    last = ", ".join(filter(None, [alert.to_dict()["time"], _strength(alert), f"id {alert.id}"]))
    return [printable(line) for line in (alert.summary, *_advice(alert), reasons(alert), last) if line]


def readable(alert: Alert, *, width: int, colour: bool) -> str:
    """A short paragraph, followed by a blank line."""

    def paint(style: str, text: str) -> str:
        return f"{style}{text}{_RESET}" if colour and text else text

    def indented(text: str) -> str:
        return textwrap.fill(
            printable(text), width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
        )

    heading = [
        alert.to_dict()["time"],
        paint(_BOLD, printable(_who(alert))),
        paint(_COLOURS[alert.severity], printable(f"{alert.behaviour.replace('_', ' ')} ({alert.severity})")),
        paint(_DIM, _strength(alert)),
    ]
    lines = ["  ".join(filter(None, heading)), *map(indented, [alert.summary, *_advice(alert)])]
    if alert.reasons:
        lines.append(paint(_DIM, indented(reasons(alert))))
    return "\n".join(lines) + "\n\n"


def _who(alert: Alert) -> str:
    entity = alert.entity or ""
    notes = ", ".join(filter(None, [alert.names.get(entity), entity and alert.side]))
    shown = entity if len(entity) <= _LONGEST_ENTITY else f"{entity[: _LONGEST_ENTITY - 1]}…"
    return f"{shown} ({notes})" if notes else shown


def _advice(alert: Alert) -> list[str]:
    """Who else takes part, and what to check."""
    more = f" and {len(alert.hosts) - _MAX_HOSTS:,} more" * (len(alert.hosts) > _MAX_HOSTS)
    named = [f"{one} ({alert.names[one]})" if one in alert.names else one for one in alert.hosts[:_MAX_HOSTS]]
    hosts = f"Hosts: {', '.join(named)}{more}"
    return [hosts] * bool(alert.hosts) + [f"Check first: {alert.check}"] * bool(alert.check)


def _strength(alert: Alert) -> str:
    return f"surprise {alert.surprise:.1f}, {alert.count:,} record{'' if alert.count == 1 else 's'}"


def _reason(reason: Reason) -> str:
    usual = "" if reason.usual is None else f" (usual {_value(reason.usual)})"
    return f"{reason.feature} {_value(reason.value)}{usual}"


def _value(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "none"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
