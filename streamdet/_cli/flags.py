"""The flags that commands share, declared once.

A flag is named after its config key, and has no default of its own: one that is not given leaves the
matter to the config.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="Files, directories, globs or -. Only scan merges them by time."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

Command = Callable[..., None]


def _flag(key: str, kind: Any, metavar: str | None, text: str, spelling: str = "") -> inspect.Parameter:
    option = typer.Option(spelling or f"--{key.replace('_', '-')}", metavar=metavar, help=text)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


FOLLOWING = [
    _flag("from_start", bool, None, "Alert on what files already hold, instead of only learning from it."),
    _flag("once", bool, None, "Stop at the present end of the files."),
]
INPUT = [
    _flag("format", str, "NAME", "Name the input format instead of having it recognised."),
    _flag("entity", str, "FIELD", "The column that alerts are about. Usually the source address."),
    _flag("time", str, "FIELD", "The column with the event's time."),
    _flag("ignore", list[str], "FIELD", "A column to make no features from. Repeats."),
    _flag("trusted_proxy", list[str], "CIDR", "A proxy whose X-Forwarded-For names the client. Repeats."),
    _flag("label", str, "FIELD", "The column with labels. It is never a feature."),
]
DETECTION = [
    _flag(
        "detector",
        list[str],
        "NAME",
        "From `streamdet plugins`, or an import path. Replaces the default set. Repeats.",
    ),
    _flag("fusion", str, "NAME", "How ranks combine: minavg, min, avg, maxavg, max, product or sum."),
    _flag("window", str, "N", "How much to learn from: records (5000) or time (6h)."),
    _flag("refit_every", str, "N", "How often to refit: records (5000) or time (6h)."),
    _flag("home_net", list[str], "CIDR", "A network that is inside. Repeats. Worked out if not given."),
    _flag("train", list[str], "FILE", "Labelled history, with --label and --positive. Repeats."),
    _flag("positive", str, "REGEX", "Matches the labels of attacks."),
    _flag("seed", int, "N", "The same seed and input give the same output."),
]
ALERTING = [
    _flag(
        "watchlist", list[str], "FILE", "Addresses, networks and domains; contact with one alerts. Repeats."
    ),
    _flag("threshold", float, "R", "Alert when the fused rank reaches R, such as 0.999."),
    _flag("budget", str, "N/day", "Let streamdet set the threshold, for at most so many ordinary alerts."),
    _flag("group", bool, None, "With --no-group, one alert per record.", "--group/--no-group"),
    _flag(
        "sink",
        list[str],
        "SPEC",
        "Where alerts go: - (stdout, the default), a file, https://..., slack+https://..., "
        "alertmanager+http://..., syslog+udp://..., syslog+tcp://..., apprise+..., exec:COMMAND or "
        "blocklist:PATH. "
        "Options follow, as in #encoding=ecs&min_severity=high. Repeats.",
    ),
    _flag("min_severity", str, "LEVEL", "Send only alerts this severe: low, medium, high or critical."),
]
STATE = [
    _flag("state", str, "DIR", "Keep incidents and hosts there, and heed its verdicts and mutes."),
    _flag("geoip", list[str], "FILE", "A MaxMind-format file of addresses' owners or countries. Repeats."),
]
SERVICE = [_flag("metrics", str, "HOST:PORT", "Serve Prometheus /metrics and /healthz there.")]
WEB = [_flag("web", str, "HOST:PORT", "Serve the live page there, such as 127.0.0.1:8480.")]
SPARK = [
    _flag(
        "spark",
        str,
        "MASTER_URL",
        "Run on Spark, such as local[4] or spark://HOST:7077. Reads one directory.",
    ),
    _flag("shards", int, "N", "With --spark: how many engines share the entities. Fixed for a --state."),
]
_GENERAL = [
    _flag("plugin", list[str], "FILE.py", "Load plugins from a file. Its detectors join the default set."),
    _flag("config", Path, "FILE", "A TOML file of settings. Flags override it."),
    _flag("set", list[str], "KEY=VALUE", "Any config key, such as detectors.ocsvm.nu=0.1. Repeats."),
    _flag("quiet", bool, None, "Show only warnings and errors on stderr."),
]


def with_session(*groups: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """Gives a command these flags. Its first parameter receives the session that they describe."""
    shared = [flag for group in (*groups, _GENERAL) for flag in group]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            from streamdet._daemon.session import Session

            given = {flag.name: value for flag in shared if (value := values.pop(flag.name)) is not None}
            file, assignments = given.pop("config", None), given.pop("set", ())
            file = values.get("config_file") or file
            command(Session.start(given, file, assignments), **values)

        _, *own = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return run

    return decorate
