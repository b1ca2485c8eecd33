"""From the `sink` setting to sinks that are ready to open."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pydantic

from streamdet._api.alert import Alert
from streamdet._api.errors import UsageError
from streamdet._api.sink import Sink
from streamdet._daemon.config.schema import Config
from streamdet._daemon.config.secrets import Secrets
from streamdet._daemon.output.route import Route
from streamdet._daemon.plugins.registry import Registry, accepting
from streamdet._text.suggest import suggest

_WITH_OPTIONS = re.compile(r"(.*)#([\w-]+=[^#&]*(?:& *[\w-]+=[^#&]*)*)&?", re.DOTALL)
# Left in the address, a filter would become part of a file's name, and filter nothing.
_STRAY_FILTER = re.compile(r"[#?&](min_severity|behaviou?r|side|network)(?:[=:&,]|$)")
_LISTS = ("behaviour", "side", "network", "never")


@dataclass(frozen=True)
class Destination:
    sink: Sink
    label: str
    """All that messages and metrics say of it, since its address may be a secret."""
    key: str
    """Finds its undelivered alerts after a restart."""
    route: Route

    def wants(self, alert: Alert) -> bool:
        return not self.sink.takes_offences and self.route.takes(alert)

    def wants_offence(self, offence: Alert) -> bool:
        """One that no incident is behind has no severity to speak of."""
        passes = self.route.takes if offence.incident else self.route.is_about
        return self.sink.takes_offences and passes(offence)


def destinations(config: Config, registry: Registry, secrets: Secrets) -> list[Destination]:
    found: list[Destination] = []
    entries = [entry for at, entry in enumerate(config.sink) if entry not in config.sink[:at]]
    for number, entry in enumerate(entries, 1):
        place = f"sink {number}" if len(entries) > 1 else "sink"
        written, given = _split(entry, place)
        try:
            sink = _build(written, given, config, registry, secrets, place)
        except UsageError as error:
            raise UsageError(secrets.redact(str(error))) from None
        name, labels = sink.options.name, [other.label for other in found]
        if name in labels:
            raise UsageError(f'{place}: another sink is already called "{name}".')
        label = name or (f"{sink.name}-{number}" if sink.name in labels else sink.name)
        key = name or hashlib.blake2b(written.encode(errors="replace"), digest_size=8).hexdigest()
        if any(other.key == key for other in found):
            key = f"{key}-{number}"
        route = Route.of(sink.options, "low" if sink.takes_offences else config.min_severity)
        route.doubt(registry, place)
        found.append(Destination(sink, label, key, route))
    return found


def _split(entry: str | dict[str, Any], place: str) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, dict):
        options = dict(entry)
        if not isinstance(spec := options.pop("to", None), str):
            raise UsageError(f'{place}: say where its alerts go, as in to = "alerts.jsonl".')
        return spec, options
    match, options = _WITH_OPTIONS.fullmatch(entry), {}
    spec = match[1] if match else entry
    stray = _STRAY_FILTER.search(spec)
    # A URL's query and a command's words are their own.
    if stray and (stray[0][0] == "#" or not re.search("^exec:|://", spec)):
        raise UsageError(
            f"{place}: {stray[1]}: options follow one # as KEY=VALUE, joined by &, "
            "as in #side=inside&behaviour=scan,beacon."
        )
    for pair in match[2].split("&") if match else ():
        name, _, value = unquote(pair).partition("=")
        name = name.strip().replace("-", "_")
        options[name] = f"{options[name]},{value}" if name in options and name in _LISTS else value
    return spec, options


def _build(
    written: str, given: dict[str, Any], config: Config, registry: Registry, secrets: Secrets, place: str
) -> Sink:
    spec = secrets.expand(written, place)
    secrets.hide_url(spec)
    cls = accepting(registry.sinks, spec)
    shared = config.sinks.get(cls.name)
    values = (shared.model_dump(exclude_unset=True) if shared else {}) | given
    options = _validated(cls, secrets.expand(values, place), place)
    try:
        return cls(spec, options)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    except Exception as error:
        raise UsageError(f"{place}: the {cls.name} sink could not be set up: {error!r}.") from None


def _validated(cls: type[Sink], values: dict[str, Any], place: str) -> Any:
    try:
        return cls.Options.model_validate(values)
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
    # Unlike other complaints about the config, these do not quote the value, which may be a secret.
    option = str(error["loc"][0]) if error["loc"] else "options"
    if error["type"] == "extra_forbidden":
        problem = f'"{cls.name}" has no such option. {suggest(option, cls.Options.model_fields)}'
    else:
        problem = re.sub(r"^(Value error, |Input |String )|, unable to .*", "", error["msg"])
        problem += "." * (not problem.endswith("?"))
    raise UsageError(f"{place}: {option}: {problem}")
