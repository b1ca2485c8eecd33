"""All that executors need to know, in a form that Spark can send them. It holds nothing of the sinks."""

from __future__ import annotations

import json
import pickle
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch, Roles
from streamdet._daemon import fit_threads
from streamdet._daemon.config.load import load_config
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.decoder_setup import new_decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.training import train
from streamdet._engine.settings import Settings

if TYPE_CHECKING:
    from streamdet._engine.sharding import Decider, Examples, Shard
    from streamdet._state.mutes import Mute

EVERY_SHARD = -1

_STATE_VERSION = 2
_ON_EXECUTORS = ("formats", "messages", "kinds", "behaviours", "detectors")


@dataclass(frozen=True)
class Job:
    shards: int
    settings: Settings
    roles: Roles
    plugin_settings: dict[str, Any]
    """The config keys that choose plugins, and give their options."""
    plugin_files: tuple[tuple[str, bytes], ...] = ()
    header: str = ""
    history: Mapping[str, Examples] = field(default_factory=dict)
    verdicts: Sequence[Any] = ()
    mutes: Sequence[Mute] = ()
    quiet_before: float = 0.0
    """Files last written before this time are learned from, and raise no alert."""

    @classmethod
    def of(cls, config: Config, registry: Registry, *, header: str = "") -> Job:
        """Reads plugin files and `--train` history here, so that executors need neither."""
        plugin_settings: dict[str, Any] = {"format": config.format, "detector": config.detector}
        for kind, tables in ((kind, getattr(config, kind)) for kind in _ON_EXECUTORS):
            plugin_settings[kind] = {name: one.model_dump(exclude_unset=True) for name, one in tables.items()}
        return cls(
            config.shards,
            config.settings(),
            config.roles(),
            plugin_settings,
            tuple((Path(file).name, Path(file).read_bytes()) for file in dict.fromkeys(config.plugin)),
            header.removesuffix("\n") + "\n" if header else "",
            _history(config, registry) if config.train else {},
        )

    def decoder(self, stream: str) -> Decoder:
        return new_decoder(stream, *self._plugins(), self.roles)

    def engine(self) -> Shard:
        from streamdet._engine.sharding import Shard, Verdict

        config, registry = self._plugins()
        engine = Shard(self.settings, config.plugins(registry), submit=fit_threads.submit)
        engine.history = self.history
        engine.set_verdicts([Verdict(*verdict) for verdict in self.verdicts])
        return engine

    def decider(self, saved: Mapping[str, bytes]) -> Decider:
        from streamdet._engine.sharding import Decider, Verdict

        config, registry = self._plugins()
        return Decider(
            self.settings,
            config.plugins(registry),
            saved,
            [Verdict(*verdict) for verdict in self.verdicts],
            lambda alert, fields: any(mute.rule.matches(alert.to_dict(), fields) for mute in self.mutes),
            submit=fit_threads.submit,
        )

    def shards_of(self, batch: Batch) -> np.ndarray:
        """For each record, its shard or `EVERY_SHARD`."""
        from streamdet._engine.sharding import is_for_all, shard_of

        config, registry = self._plugins()
        if is_for_all(batch, config.plugins(registry)):
            return np.full(len(batch), EVERY_SHARD)
        return shard_of(batch, self.shards)

    def stamp(self, earlier: str | bytes | None) -> str:
        """What to keep with saved state. Refuses state whose `earlier` stamp does not fit this job."""
        stamp = {"version": _STATE_VERSION, "shards": self.shards}
        found = json.loads(earlier) if earlier else stamp
        if found["version"] > _STATE_VERSION:
            raise UsageError("this checkpoint was written by a newer streamdet. Upgrade, or start a new one.")
        if found["shards"] != self.shards:
            raise UsageError(
                f"this state was made with a shard count of {found['shards']}, not {self.shards}. Each shard "
                "holds its own entities, so keep the count, or start with a new state or checkpoint."
            )
        return json.dumps(stamp)

    def _plugins(self) -> tuple[Config, Registry]:
        return _loaded(pickle.dumps(self.plugin_settings), self.plugin_files)


@lru_cache(maxsize=4)
def _loaded(pickled_settings: bytes, files: tuple[tuple[str, bytes], ...]) -> tuple[Config, Registry]:
    registry = Registry.installed()
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{number}_{name}") for number, (name, _) in enumerate(files)]
        for path, (_, source) in zip(paths, files, strict=True):
            path.write_bytes(source)
        flags = pickle.loads(pickled_settings) | {"plugin": list(map(str, paths))}
        try:
            return load_config(registry, None, flags), registry
        except UsageError as error:
            # The driver took the same settings, so it is the machines that differ.
            problems = "".join(f"{problem}. " for problem in registry.problems)
            raise UsageError(
                f"on an executor: {problems}{error} Install the same packages on every worker."
            ) from None


def _history(config: Config, registry: Registry) -> dict[str, Examples]:
    from streamdet._engine.sharding import Shard

    engine = Shard(config.settings(), config.plugins(registry), submit=fit_threads.submit)
    train(engine, config, registry)
    return engine.learned_history()
