"""One sentence about a strange flow, built on the features that drove its score."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from streamdet._api.alert import Reason
from streamdet._engine.features.base import Story, Theme
from streamdet._text.amounts import count, length_of_time, rounded, size


class _Phrase(NamedTuple):
    behaviour: str
    text: str
    say: Callable[[float], str] = count


_PHRASES = {
    "ports_on_host": _Phrase("fan_out", "tried {value} ports on {dst} in 10 min"),
    "closed_ports_on_host": _Phrase("scan", "scanned {value} closed ports on {dst} within 6 h"),
    "dead_hosts_on_port": _Phrase("scan", "scanned {value} hosts for {port} without success within 6 h"),
    "dead_ends": _Phrase("scan", "scanned {value} hosts and ports without success within 6 h"),
    "new_hosts_on_port": _Phrase("fan_out", "tried {port} on {value} new hosts in 10 min"),
    "inside_hosts_on_port": _Phrase("spread", "reached {value} new inside hosts on {port} in 10 min"),
    "new_hosts": _Phrase("fan_out", "contacted {value} new hosts in 10 min"),
    "failures_on_port": _Phrase("failures", "failed to connect on {port} {value} times in 10 min"),
    "failures": _Phrase("failures", "had {value} connections fail in 10 min"),
    "login_attempts": _Phrase(
        "password_guessing", "may be guessing passwords: {value} connections to {dst} on {port} in 10 min"
    ),
    "repeats": _Phrase("burst", "connected to {dst} on {port} {value} times in 10 min"),
    "flows": _Phrase("burst", "made {value} connections in 10 min"),
    "upload_to_host": _Phrase("upload", "uploaded {value} to {dst} in 10 min", size),
    "bytes_sent": _Phrase("large_transfer", "sent {value} to {dst} in one connection on {port}", size),
    "bytes_received": _Phrase(
        "large_transfer", "downloaded {value} from {dst} in one connection on {port}", size
    ),
    "duration": _Phrase("long_connection", "stayed connected to {dst} on {port} for {value}", length_of_time),
    "port_rarity": _Phrase("rare_port", "called {dst} on rare {port}, used 1 time in {value}"),
    "source_rarity": _Phrase(
        "rare_source", "called {dst} on {port}, and is itself seldom seen: in 1 flow of {value}"
    ),
    "host_rarity": _Phrase("rare_host", "called {dst} on {port}, a host seen in 1 flow of {value}"),
}

# The fields that each feature is counted by, besides the source. The rest are about the source as a whole.
_BY_PORT = (
    "new_hosts_on_port",
    "inside_hosts_on_port",
    "failures_on_port",
    "dead_hosts_on_port",
    "port_rarity",
)
_BY_HOST = ("ports_on_host", "closed_ports_on_host", "upload_to_host", "host_rarity")
_BY_BOTH = ("duration", "bytes_sent", "bytes_received", "repeats", "login_attempts", "regular_calls")
SCOPES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_BY_PORT, ("dst_port", "proto")),
    **dict.fromkeys(_BY_HOST, ("dst",)),
    **dict.fromkeys(_BY_BOTH, ("dst", "dst_port")),
}
_PLURAL = re.compile(r"(\{value\} (?:new |closed )?(?:host|port|time|connection))s")
_RHYTHM = ("regular_calls", "period")
# That a port is rare says less than that it was tried on a hundred hosts, if both drove the score.
_REPETITION = ("new_hosts_on_port", "ports_on_host", "repeats")
_GLARING = 10
_SWEEP = _Phrase("scan", "scanned {value} new hosts for {port} in 10 min")
_SWEEP_HOSTS = 10
_SWEEP_FAILED_PERCENT = 30

# Being busy, downloading or using a rare port is what harmless hosts do on an unusual day.
_VOLUME = Theme("volume", concern=0.4)
_THEMES = {
    "scan": Theme("scan"),
    "failures": Theme("scan"),
    # Inside hosts rarely talk to each other, so one that is let in by many matters more than a miss.
    "spread": Theme("scan", concern=2.0),
    "password_guessing": Theme("login", concern=1.5),
    # An upload is a few records at most, so it cannot gain from many of them agreeing.
    "upload": Theme("upload", concern=2.0, by_subject=True),
    "beacon": Theme("beacon"),
    # A rare address supports other evidence, and is next to nothing alone.
    **dict.fromkeys(("rare_source", "rare_host"), Theme("rare_address", concern=0.1)),
}


def theme_of(feature: str) -> Theme:
    return _THEMES.get(_PHRASES[feature].behaviour, _VOLUME) if feature in _PHRASES else _VOLUME


def tell_flow(
    fields: dict[str, Any], values: dict[str, float], usuals: dict[str, float], leading: list[str]
) -> Story:
    who = _who(fields, is_outside=values["inbound"] > 0.5)
    dst, port = fields.get("dst") or "an unknown host", _port(fields)
    on_port = f" on {port}" if port else ""
    if leading[0] in _RHYTHM:
        calls, period = values["regular_calls"], values["period"]
        summary = (
            f"{who} called {dst}{on_port} about every {length_of_time(period)}, like a beacon: "
            f"{count(calls)} times over {length_of_time(calls * period)} (most traffic keeps no such rhythm)"
        )
        return Story("beacon", _THEMES["beacon"], summary, _reasons(list(_RHYTHM), values, usuals))

    told = next((name for name in leading if name in _PHRASES), "flows")
    if told == "bytes_sent" and "upload_to_host" in leading:
        told = "upload_to_host"
    if told == "port_rarity":
        glaring = (n for n in leading if n in _REPETITION and values[n] >= _GLARING * (usuals[n] + 1))
        told = next(glaring, told)
    phrase = _PHRASES[told]
    if phrase.behaviour in ("failures", "fan_out") and _is_sweep(values):
        told, phrase = "new_hosts_on_port", _SWEEP
    value = phrase.say(values[told])
    action = _fitted(phrase.text, value, fields).format(value=value, dst=dst, port=port)
    summary = f"{who} {action} (usually {_usual(told, phrase, usuals[told])})"
    if told.endswith("hosts_on_port") and values["failed_percent_on_port"] >= 10:
        summary += f"; {count(values['failed_percent_on_port'])}% of its recent tries there failed"
    theme = _THEMES.get(phrase.behaviour, _VOLUME)
    reasons = _reasons([told, *(name for name in leading if name != told)], values, usuals)
    return Story(phrase.behaviour, theme, summary, reasons)


def _who(fields: dict[str, Any], *, is_outside: bool) -> str:
    """The source, as the features count what it does, even if `--entity` names another column."""
    entity, src = fields.get("entity"), fields.get("src")
    notes = [entity] if src and entity not in (None, "", src, fields.get("dst")) else []
    notes += ["outside"] * is_outside
    who = src or entity or "an unknown host"
    return f"{who} ({', '.join(notes)})" if notes else who


def _fitted(text: str, value: str, fields: dict[str, Any]) -> str:
    """The phrase for a count of one, and for a flow with no port, such as a ping."""
    if value == "1":
        text = _PLURAL.sub(r"\1", text.replace("hosts and ports", "host or port"))
    if fields.get("dst_port") is None:
        text = text.replace("for {port}", "with {port}")
        if not fields.get("proto"):
            text = re.sub(r" (on|with) (rare )?\{port\}", "", text).replace("{port} on ", "")
    return text


def _usual(feature: str, phrase: _Phrase, value: float) -> str:
    if value < 0.5:
        return "none"
    bound = phrase.say(math.floor(value + 0.01) + 1)
    return f"more than 1 in {bound}" if feature.endswith("_rarity") else f"under {bound}"


def _is_sweep(values: dict[str, float]) -> bool:
    return (
        values["new_hosts_on_port"] >= _SWEEP_HOSTS
        and values["failed_percent_on_port"] >= _SWEEP_FAILED_PERCENT
    )


def _reasons(names: list[str], values: dict[str, float], usuals: dict[str, float]) -> tuple[Reason, ...]:
    return tuple(
        Reason(feature=name, value=rounded(values[name]), usual=rounded(round(usuals[name], 1)))
        for name in names
    )


def _port(fields: dict[str, Any]) -> str:
    port, protocol = fields.get("dst_port"), fields.get("proto")
    if port is None:
        return str(protocol or "")
    return f"port {port}/{protocol}" if protocol else f"port {port}"
