"""A decoder with the plugins and options of a run."""

from streamdet._api.format import Roles
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry


def new_decoder(stream: str, config: Config, registry: Registry, roles: Roles) -> Decoder:
    return Decoder(registry.formats, stream=stream, roles=roles, forced=config.format, options=config.formats)
