"""Settings from three layers: flags override the TOML file, which overrides the defaults."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from streamdet._api.errors import UsageError
from streamdet._daemon.config.schema import Config
from streamdet._daemon.config.toml_file import read_toml
from streamdet._daemon.plugins.files import load_plugin_file
from streamdet._daemon.plugins.named_models import add_named_model
from streamdet._daemon.plugins.registry import Registry
from streamdet._text.suggest import suggest

Key = tuple[str, ...]
Model = TypeVar("Model", bound=pydantic.BaseModel)


def load_config(
    registry: Registry,
    file: Path | None = None,
    flags: Mapping[str, Any] | None = None,
    assignments: Sequence[str] = (),
) -> Config:
    """`flags` holds only what the user gave, by config key. `assignments` are `KEY=VALUE`."""
    flags = flags or {}
    layers = _Layers(file)
    if file:
        layers.values = read_toml(file)
    for assignment in assignments:
        key, value = _parse_assignment(assignment)
        layers.put(key, value, f"--set {'.'.join(key)}")
    for name, value in flags.items():
        layers.put((name,), value, f"--{name.replace('_', '-')}")
    if ("budget",) in layers.places:
        if ("threshold",) in layers.places:
            raise UsageError("--threshold and --budget both decide when to alert; give only one.")
        layers.values.pop("threshold", None)

    _bring_in_plugins(layers, registry)
    _spread_switches(layers, registry)
    _share_watchlists(layers, registry)
    plugin_options = {kind: _plugin_options(kind, layers, registry) for kind in registry.catalogues}
    config = layers.validate(Config, layers.values | plugin_options, ())
    if config.format:
        registry.formats.named(config.format, layers.place(("format",)))
    for name in config.detector if "detector" in layers.values else ():
        registry.detectors.named(name, layers.place(("detector",)))
    if config.train and not (config.label and config.positive):
        raise UsageError("--train needs --label FIELD and --positive REGEX, to tell which rows are attacks.")
    if config.watchlist and not config.group:
        raise UsageError("--watchlist does not work with --no-group, which has no signs. Leave one out.")
    return config


@dataclass
class _Layers:
    """The merged values, and where each came from."""

    file: Path | None
    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)

    def put(self, key: Key, value: object, place: str) -> None:
        table = self.values
        for depth, part in enumerate(key[:-1], 1):
            if not isinstance(table.get(part), dict):
                table[part] = {}
                self.places[key[:depth]] = place
            table = table[part]
        table[key[-1]] = value
        self.places[key] = place

    def place(self, key: Key) -> str:
        given = (self.places.get(key[:depth]) for depth in range(len(key), 0, -1))
        return next(filter(None, given), f"{self.file}: {'.'.join(key)}" if self.file else ".".join(key))

    def validate(self, model: type[Model], values: dict[str, Any], within: Key) -> Model:
        try:
            return model.model_validate(values)
        except pydantic.ValidationError as failure:
            error = failure.errors()[0]
        key = (*within, *map(str, error["loc"][:1]))
        if error["type"] == "extra_forbidden":
            owner = f'"{within[-1]}" has no such option' if within else "there is no such key"
            problem = f"{owner}. {suggest(key[-1], model.model_fields)}"
        else:
            declared = model.model_fields.get(key[-1])
            may_be_secret = key[0] in ("sink", "sinks") or (declared and not declared.repr)
            value = {} if may_be_secret else error["input"]
            problem = _in_plain_words(error["type"], error["msg"], value)
        raise UsageError(f"{self.place(key)}: {problem}")


def _in_plain_words(kind: str, message: str, value: object) -> str:
    message = {"tuple_type": "should be a list", "too_short": "should not be empty"}.get(kind, message)
    message = re.sub(r"^(Value error, |Input |String )|, unable to .*", "", message)
    if kind != "missing" and not isinstance(value, dict):
        message = f"{value!r} {message}"
    return message if message.endswith((".", "?")) else f"{message}."


def _bring_in_plugins(layers: _Layers, registry: Registry) -> None:
    """Plugin files, and models named by import path. Their detectors join the default set."""
    installed = set(registry.detectors)
    early = layers.validate(
        Config, {k: v for k, v in layers.values.items() if k in ("plugin", "detector")}, ()
    )
    for file in dict.fromkeys(early.plugin):
        load_plugin_file(registry, file, layers.place(("plugin",)))
    if isinstance(tables := layers.values.setdefault("detectors", {}), dict):
        for name in early.detector:
            if "." in name and name not in tables:
                tables[name], layers.places["detectors", name] = {}, layers.place(("detector",))
        for name, table in tables.items():
            path = isinstance(table, dict) and table.get("model", "." in name and name)
            if name not in registry.detectors and isinstance(path, str):
                add_named_model(
                    registry, name, path, layers.place(("detectors", name, "model")).removesuffix(".model")
                )
    if added := [name for name in registry.detectors if name not in installed]:
        layers.values.setdefault("detector", [*early.detector, *added])


def _spread_switches(layers: _Layers, registry: Registry) -> None:
    """`behaviours.scan.enabled` is for all the behaviours that alerts report as `scan`."""
    tables = layers.values.get("behaviours")
    for name, table in list(tables.items()) if isinstance(tables, dict) else ():
        group = [one for one, cls in registry.behaviours.items() if cls.reported_as == name]
        if not group or not isinstance(table, dict) or tables is None:
            continue
        if name not in registry.behaviours and tables.pop(name).keys() - {"enabled"}:
            place = layers.place(("behaviours", name))
            raise UsageError(f'{place}: "{name}" only takes `enabled`; set options for {" or ".join(group)}.')
        for one in group if "enabled" in table else ():
            if isinstance(own := tables.get(one, {}), dict) and "enabled" not in own:
                layers.put(
                    ("behaviours", one, "enabled"), table["enabled"], layers.place(("behaviours", name))
                )


def _share_watchlists(layers: _Layers, registry: Registry) -> None:
    """They go to each behaviour that has an option of that name."""
    tables = layers.values.get("behaviours", {})
    if "watchlist" not in layers.values or not isinstance(tables, dict):
        return
    files = layers.validate(Config, {"watchlist": layers.values["watchlist"]}, ()).watchlist
    for name, cls in registry.behaviours.items() if files else ():
        own = tables.get(name, {})
        if "watchlist" in cls.Options.model_fields and isinstance(own, dict) and "watchlist" not in own:
            layers.put(("behaviours", name, "watchlist"), files, layers.place(("watchlist",)))


def _plugin_options(kind: str, layers: _Layers, registry: Registry) -> dict[str, Any]:
    catalogue = registry.catalogues[kind]
    tables = layers.values.get(kind, {})
    if not isinstance(tables, dict):
        raise UsageError(
            f'{layers.place((kind,))}: this is a table of options, by name. Did you mean "{catalogue.noun}"?'
        )
    options = {}
    for name, table in tables.items():
        place = layers.place((kind, name))
        cls = catalogue.named(name, place)
        if not isinstance(table, dict):
            raise UsageError(f"{place}: this is a table; name an option in it, as in {kind}.{name}.OPTION.")
        options[name] = layers.validate(cls.Options, table, (kind, name))
    return options


def _parse_assignment(assignment: str) -> tuple[Key, object]:
    name, equals, text = assignment.partition("=")
    key = tuple(name.strip().split("."))
    if not equals or not all(key):
        raise UsageError(f"--set {assignment}: write KEY=VALUE, such as detectors.ocsvm.nu=0.1.")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text  # a bare word, so that strings need no quotes
