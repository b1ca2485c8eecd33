"""A decoder with the plugins and options of a run."""

from dataclasses import replace

from streamdet._api.format import Roles
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of


def new_decoder(stream: str, config: Config, registry: Registry, roles: Roles) -> Decoder:
    requests = requests_of(registry, messages=config.messages, behaviours=config.behaviours)
    roles = replace(roles, requests=requests)
    return Decoder(registry.formats, stream=stream, roles=roles, forced=config.format, options=config.formats)
