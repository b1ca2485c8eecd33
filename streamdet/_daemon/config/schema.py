"""Every config key, with its type and its default."""

from __future__ import annotations

import re
import stat
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from streamdet._api.alert import Severity
from streamdet._api.behaviour import Behaviour
from streamdet._api.format import Roles
from streamdet._daemon.config.toml_file import VERSION
from streamdet._daemon.config.units import parse_budget, parse_listening_address, parse_network, parse_span
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.settings import Choice, Plugins, Settings, Span
from streamdet._state.database import state_path
from streamdet._state.hosts.own_names import parse_names
from streamdet._state.hosts.owners import check_file
from streamdet._text.durations import DAY_S, parse_duration
from streamdet._text.suggest import suggest
from streamdet.methods._fusion_names import FUSIONS


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _sinks(value: object) -> tuple[str | dict[str, Any], ...]:
    entries: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    if not entries or not all(isinstance(entry, str | dict) for entry in entries):
        raise ValueError("should be a list of one or more addresses or tables")
    return tuple(entries)


def _known_fusion(name: str) -> str:
    if name not in FUSIONS:
        raise ValueError(f"is not a fusion. {suggest(name, FUSIONS)}")
    return name


def _rank(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("should be a rank between 0 and 1, such as 0.999")
    return value


def _readable(file: str) -> str:
    if "://" in file:
        raise ValueError("is not a file. streamdet fetches nothing, so download it first")
    path = Path(file).expanduser().absolute()
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("should be an ordinary file")
        path.open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    return str(path)


def _maxmind(file: str) -> str:
    return check_file(_readable(file))


def _is_on(choice: Choice[Behaviour]) -> bool:
    return bool(
        choice.options.enabled if choice.options else choice.cls.Options.model_fields["enabled"].default
    )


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
    trusted_proxy: Annotated[tuple[_Network, ...], BeforeValidator(_listed)] = ()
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
    watchlist: Annotated[tuple[Annotated[str, AfterValidator(_readable)], ...], BeforeValidator(_listed)] = ()
    seed: int = Field(Settings.seed, ge=0, lt=1 << 32)
    train: _Names = ()
    label: str | None = None
    positive: re.Pattern[str] | None = None
    sink: Annotated[tuple[str | dict[str, Any], ...], PlainValidator(_sinks)] = ("-",)
    min_severity: Severity = "low"
    metrics: Annotated[tuple[str, int], PlainValidator(parse_listening_address)] | None = None
    web: Annotated[tuple[str, int], PlainValidator(parse_listening_address)] | None = None
    names: Annotated[dict[str, str], PlainValidator(parse_names)] = Field(default_factory=dict)
    geoip: Annotated[tuple[Annotated[str, AfterValidator(_maxmind)], ...], BeforeValidator(_listed)] = ()
    plugin: _Names = ()
    quiet: bool = False
    state: Annotated[Path, BeforeValidator(state_path)] | None = None
    keep_for: Annotated[float, PlainValidator(parse_duration)] = 90.0 * DAY_S
    keep_incidents: int = Field(5000, ge=1, le=1_000_000)
    keep_hosts_for: Annotated[float, PlainValidator(parse_duration)] = 30.0 * DAY_S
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
        named = self.entity, self.time, self.label, self.ignore
        proxies = tuple(map(str, self.trusted_proxy))
        return Roles(*named, label_is_optional=bool(self.train), trusted_proxies=proxies)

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

    def plugins(self, registry: Registry) -> Plugins:
        names = dict.fromkeys(self.detector)
        behaviours = [Choice(cls, self.behaviours.get(name)) for name, cls in registry.behaviours.items()]
        return Plugins(
            [Choice(registry.detectors.named(name, "detector"), self.detectors.get(name)) for name in names],
            [Choice(cls, self.kinds.get(name)) for name, cls in registry.kinds.items()],
            list(filter(_is_on, behaviours)),
            frozenset(one.cls.name for one in behaviours if not _is_on(one)),
        )
