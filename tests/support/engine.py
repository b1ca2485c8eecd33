"""Runs text through the real formats and engine, in this process."""

from dataclasses import dataclass, replace

import numpy as np

from streamdet import Roles
from streamdet._commands import synthetic
from streamdet._daemon import fit_threads
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of
from streamdet._engine.engine import Engine
from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.settings import Choice, Settings

REGISTRY = Registry.installed()
DEFAULTS = Config().detector
PLUGINS = Config().plugins(REGISTRY)


def batches_of(text, piece=1 << 30, **roles):
    """`text` is a log, or a list of synthetic flows."""
    if not isinstance(text, str):
        text, roles = synthetic.zeek_log(text, labelled=True), {"label": "label", **roles}
    decoder, data = (
        Decoder(REGISTRY.formats, stream="test", roles=Roles(**roles, requests=requests_of(REGISTRY))),
        text.encode(),
    )
    parsed = [decoder.feed(data[at : at + piece]) for at in range(0, len(data), piece)]
    return [batch for one in (*parsed, decoder.finish()) for batch in one.batches if len(batch)]


def features_for(batch):
    return FeatureSet(batch, Settings(), PLUGINS)


def new_engine(detectors=DEFAULTS, patience_s=None, behaviours=PLUGINS.behaviours, off=(), **settings):
    """`detectors` are names or classes. `off` names behaviours to switch off."""
    behaviours = [one for one in behaviours if one.cls.name not in off]
    choices = [Choice(REGISTRY.detectors[one] if isinstance(one, str) else one) for one in detectors]
    return Engine(
        Settings(**settings),
        replace(PLUGINS, detectors=choices, behaviours=behaviours, switched_off=frozenset(off)),
        submit=fit_threads.submit,
        patience_s=patience_s,
    )


@dataclass
class Replay:
    engine: Engine
    outcomes: list

    @property
    def alerts(self):
        return [alert for outcome in self.outcomes for alert in outcome.alerts]

    @property
    def updates(self):
        return [update for outcome in self.outcomes for update in outcome.updates]

    @property
    def scored(self):
        return [scored_batch for outcome in self.outcomes for scored_batch in outcome.scored]

    def surprises(self, detector=None):
        return np.concatenate([scored_batch.surprises(detector) for scored_batch in self.scored])

    def field(self, name):
        return np.concatenate([scored_batch.batch.fields[name].to_numpy() for scored_batch in self.scored])


def replay(text, engine=None, piece=1 << 30, quiet=False, **settings):
    engine = engine or new_engine(**settings)
    return Replay(engine, [engine.process([batch], quiet=quiet) for batch in batches_of(text, piece)])


def table(rows):
    header = ",".join(f"x{column}" for column in range(rows.shape[1]))
    return "\n".join([header, *(",".join(f"{value:.5f}" for value in row) for row in rows), ""])


def restarted(engine, saved, **settings):
    """A new engine that goes on from this one. `saved` is the state directory, and is brought up to date."""
    changes = engine.checkpoint()
    for name in changes.delete:
        saved.pop(name, None)
    saved |= changes.put
    (engine := new_engine(**settings)).restore(saved)
    return engine
