"""Settings from three layers: flags override the TOML file, which overrides the defaults."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from streamdet._api.alert import Severity
from streamdet._api.errors import UsageError
from streamdet._api.format import Roles
from streamdet._daemon.config.toml_file import VERSION, read_toml
from streamdet._daemon.config.units import parse_budget, parse_listening_address, parse_network, parse_span
from streamdet._daemon.plugins.files import load_plugin_file
from streamdet._daemon.plugins.named_models import add_named_model
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.settings import DetectorChoice, Settings, Span
from streamdet._state.database import state_path
from streamdet._text.durations import DAY_S, parse_duration
from streamdet._text.suggest import suggest
from streamdet.methods._fusion import AGGREGATORS

Key = tuple[str, ...]
Model = TypeVar("Model", bound=pydantic.BaseModel)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _sinks(value: object) -> tuple[str | dict[str, Any], ...]:
    entries: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    if not entries or not all(isinstance(entry, str | dict) for entry in entries):
        raise ValueError("should be a list of one or more addresses or tables")
    return tuple(entries)


def _known_fusion(name: str) -> str:
    if name not in AGGREGATORS:
        raise ValueError(f"is not a fusion. {suggest(name, AGGREGATORS)}")
    return name


def _rank(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("should be a rank between 0 and 1, such as 0.999")
    return value


_Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_Span = Annotated[Span, PlainValidator(parse_span)]
_Network = Annotated[IPv4Network | IPv6Network, PlainValidator(parse_network)]


class Config(pydantic.BaseModel):
    """Each key is named after its flag."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)

    version: int = VERSION
    source: _Names = ()
    format: str | None = None
    entity: str | None = None
    time: str | None = None
    ignore: _Names = ()
    from_start: bool = False
    once: bool = False
    detector: _Names = Field(("ocsvm", "hst", "tail", "scan", "beacon", "mfl"), min_length=1)
    fusion: Annotated[str, AfterValidator(_known_fusion)] = Settings.fusion
    window: _Span = Settings.window
    refit_every: _Span | None = Settings.refit_every
    threshold: Annotated[float, AfterValidator(_rank)] | None = Settings.threshold
    budget: Annotated[float, PlainValidator(parse_budget)] = Settings.budget_per_day
    group: bool = Settings.group
    home_net: Annotated[tuple[_Network, ...], BeforeValidator(_listed)] = Settings.home_nets
    seed: int = Field(Settings.seed, ge=0, lt=1 << 32)
    train: _Names = ()
    label: str | None = None
    positive: re.Pattern[str] | None = None
    sink: Annotated[tuple[str | dict[str, Any], ...], PlainValidator(_sinks)] = ("-",)
    min_severity: Severity = "low"
    metrics: Annotated[tuple[str, int], PlainValidator(parse_listening_address)] | None = None
    plugin: _Names = ()
    quiet: bool = False
    state: Annotated[Path, BeforeValidator(state_path)] | None = None
    keep_for: Annotated[float, PlainValidator(parse_duration)] = 90.0 * DAY_S
    keep_incidents: int = Field(5000, ge=1, le=1_000_000)
    spark: str | None = None
    shards: int = Field(1, ge=1, le=4096)
    spark_batch_bytes: int = Field(256 << 20, ge=1)
    spark_conf: dict[str, Any] = Field(default_factory=dict, repr=False)

    # Options of plugins, by name. After `load_config` each value is the plugin's own `Options`.
    sources: dict[str, Any] = Field(default_factory=dict)
    formats: dict[str, Any] = Field(default_factory=dict)
    messages: dict[str, Any] = Field(default_factory=dict)
    kinds: dict[str, Any] = Field(default_factory=dict)
    behaviours: dict[str, Any] = Field(default_factory=dict)
    detectors: dict[str, Any] = Field(default_factory=dict)
    sinks: dict[str, Any] = Field(default_factory=dict)

    def roles(self) -> Roles:
        return Roles(self.entity, self.time, self.label, self.ignore, label_is_optional=bool(self.train))

    def settings(self) -> Settings:
        return Settings(
            fusion=self.fusion,
            window=self.window,
            refit_every=self.refit_every,
            threshold=self.threshold,
            budget_per_day=self.budget,
            group=self.group,
            home_nets=self.home_net,
            seed=self.seed,
        )

    def detector_choices(self, registry: Registry) -> list[DetectorChoice]:
        names = dict.fromkeys(self.detector)
        return [DetectorChoice(registry.detectors.named(n, "detector"), self.detectors.get(n)) for n in names]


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
    plugin_options = {kind: _plugin_options(kind, layers, registry) for kind in registry.catalogues}
    config = layers.validate(Config, layers.values | plugin_options, ())
    if config.format:
        registry.formats.named(config.format, layers.place(("format",)))
    for name in config.detector if "detector" in layers.values else ():
        registry.detectors.named(name, layers.place(("detector",)))
    if config.train and not (config.label and config.positive):
        raise UsageError("--train needs --label FIELD and --positive REGEX, to tell which rows are attacks.")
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
