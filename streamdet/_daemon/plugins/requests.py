"""What the kinds, behaviours and message parsers of a run ask of every log."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from streamdet._api.behaviour import Behaviour
from streamdet._api.format import Requests
from streamdet._api.kind import Fields, Kind, columns_by_field
from streamdet._api.message import MessageParser
from streamdet._api.text_parser import TextParser
from streamdet._daemon.plugins.registry import Registry, is_built_in
from streamdet._text.suggest import suggest

log = logging.getLogger("streamdet")

_DEFAULTS: Mapping[str, Any] = MappingProxyType({})


def requests_of(
    registry: Registry, *, messages: Mapping[str, Any] = _DEFAULTS, behaviours: Mapping[str, Any] = _DEFAULTS
) -> Requests:
    """`messages` and `behaviours` hold the options that the user gave, by name."""
    enabled = (
        cls for name, cls in registry.behaviours.items() if getattr(behaviours.get(name), "enabled", True)
    )
    fields = _fields_by_kind(tuple(registry.kinds.values()), tuple(enabled))  # type: ignore[arg-type]
    _complain_of_unknown_kinds(registry, set(fields))
    kinds = {one: name for name, kind in registry.kinds.items() for one in _listed(kind.logs)}
    return Requests(kinds, fields, tuple(_message_parsers(registry, messages)))


@lru_cache(maxsize=1)  # every stream asks
def _fields_by_kind(
    kinds: tuple[type[Kind], ...], behaviours: tuple[type[Behaviour], ...]
) -> dict[str, dict[str, tuple[str, ...]]]:
    wanted: list[tuple[str, Fields]] = [(kind.name, kind.fields) for kind in kinds]
    wanted += [(kind, behaviour.fields) for behaviour in behaviours for kind in _listed(behaviour.kinds)]
    fields: dict[str, dict[str, tuple[str, ...]]] = {}
    for kind, more in wanted:
        known = fields.setdefault(kind, {})
        for name, columns in columns_by_field(more).items():
            known[name] = tuple(dict.fromkeys((*known.get(name, ()), *columns)))
    return fields


def _complain_of_unknown_kinds(registry: Registry, known: set[str]) -> None:
    """Only now are all plugins loaded. Each stream asks again, and once is enough to say it."""
    for catalogue in (registry.messages, registry.formats):
        for name, cls in catalogue.items():
            if issubclass(cls, TextParser) and not is_built_in(cls) and known and cls.kind not in known:
                hint = suggest(cls.kind, known)
                problem = f'{cls.__name__} makes records of an unknown kind "{cls.kind}". {hint}'
                if f"{catalogue.origins[name]}: {problem}" not in registry.problems:
                    registry.complain(catalogue.origins[name], problem)


def _message_parsers(registry: Registry, options: Mapping[str, Any]) -> Iterator[MessageParser]:
    for cls in sorted(registry.messages.values(), key=is_built_in):
        try:
            parser = cls(options.get(cls.name))
            if parser.options.enabled:
                yield parser
        except Exception as error:
            log.warning('message parser "%s" is left out: making it raised %.200r', cls.name, error)


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
