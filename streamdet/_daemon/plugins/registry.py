"""The installed plugins. They load one by one, so that a broken one costs only itself."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar

import pluggy

from streamdet._api import hooks
from streamdet._api.behaviour import Behaviour
from streamdet._api.detector import Detector, OnlineDetector, SupervisedDetector
from streamdet._api.errors import UsageError
from streamdet._api.format import Format
from streamdet._api.kind import Kind
from streamdet._api.message import MessageParser
from streamdet._api.offence import Offence
from streamdet._api.options import Component, Options
from streamdet._api.sink import Sink
from streamdet._api.source import Source
from streamdet._api.text_parser import TextParser
from streamdet._text.suggest import suggest
from streamdet.parsing._declarations import mistake_in

log = logging.getLogger("streamdet")

C = TypeVar("C", bound=Component)
Addressed = TypeVar("Addressed", Source, Sink)

_SCHEME = re.compile(r"([\w.-]*)(?:\+\w*(?=:))?")
# A class must replace one of the methods in each row for its base.
_REQUIRED: list[tuple[type, tuple[str, ...]]] = [
    (Detector, ("fit", "learn", "fit_labelled")),
    (Detector, ("score", "snapshot")),
    (OnlineDetector, ("learn",)),
    (SupervisedDetector, ("fit_labelled",)),
    (Behaviour, ("measure",)),
    (Behaviour, ("kinds",)),
    (Offence, ("offender",)),
    (Source, ("poll",)),
    (Format, ("parse",)),
    (Sink, ("send", "send_many")),
]


class Catalogue(Mapping[str, type[C]], Generic[C]):
    """The classes of one kind, by name."""

    def __init__(self, noun: str, base: type[C]) -> None:
        self.noun = noun
        self.origins: dict[str, str] = {}
        self.base = base
        self._classes: dict[str, type[C]] = {}

    def __getitem__(self, name: str) -> type[C]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def add(self, cls: Any, origin: str) -> str | None:
        """Returns why `cls` was left out, if it was."""
        if not (isinstance(cls, type) and issubclass(cls, self.base)):
            return f"{cls!r} is not a subclass of streamdet.{self.base.__name__}"
        if not isinstance(getattr(cls, "name", None), str):
            return f"the {self.noun} {cls.__name__} has no `name`"
        if not (isinstance(cls.Options, type) and issubclass(cls.Options, Options)):
            return f"{cls.__name__}.Options is not a subclass of streamdet.Options"
        if cls.name in self:
            return f'the {self.noun} name "{cls.name}" is taken by {self.origins[cls.name]}'
        self._classes[cls.name], self.origins[cls.name] = cls, origin
        return None

    def named(self, name: str, place: str) -> type[C]:
        if name not in self:
            raise UsageError(f'{place}: there is no {self.noun} called "{name}". {suggest(name, self)}')
        return self[name]


def accepting(catalogue: Catalogue[Addressed], spec: str) -> type[Addressed]:
    """The class for a source or sink. Later plugins come first, because `file` takes nearly anything."""
    for cls in reversed(list(catalogue.values())):
        if cls.accepts(spec):
            return cls
    scheme, name = found.group(0, 1) if (found := _SCHEME.match(spec)) else ("", "")  # the rest may be secret
    if name in catalogue:
        raise UsageError(f"that is not how a {name} {catalogue.noun} is written. {summary(catalogue[name])}")
    raise UsageError(f'there is no {catalogue.noun} for "{scheme}:". {suggest(scheme, catalogue)}')


def summary(cls: type) -> str:
    """The first paragraph of its docstring."""
    return " ".join((cls.__doc__ or "").strip().partition("\n\n")[0].split())


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("streamdet_plugins.")


def _bad_declaration(cls: Any) -> str | None:
    # Looking at a pattern loads Polars, and the tests have seen to the built-in ones.
    if isinstance(cls, type) and issubclass(cls, TextParser) and not is_built_in(cls):
        return (mistake := mistake_in(cls)) and f"{cls.__name__} is left out: {mistake}"
    return None


def _replaces(cls: type, name: str) -> bool:
    return any(name in vars(one) and not one.__module__.startswith("streamdet._api") for one in cls.__mro__)


def _missing_method(cls: Any) -> str | None:
    for base, names in _REQUIRED if isinstance(cls, type) else ():
        if issubclass(cls, base) and not any(_replaces(cls, name) for name in names):
            return f"{cls.__name__} does not define `{names[0]}`"
    return None


class Registry:
    def __init__(self) -> None:
        self.sources = Catalogue("source", Source)
        self.formats = Catalogue("format", Format)
        self.messages = Catalogue("message parser", MessageParser)
        self.kinds = Catalogue("kind", Kind)
        self.behaviours = Catalogue("behaviour", Behaviour)
        self.detectors = Catalogue("detector", Detector)
        self.sinks = Catalogue("sink", Sink)
        self.catalogues: dict[str, Catalogue[Any]] = {
            "sources": self.sources,
            "formats": self.formats,
            "messages": self.messages,
            "kinds": self.kinds,
            "behaviours": self.behaviours,
            "detectors": self.detectors,
            "sinks": self.sinks,
        }
        self.problems: list[str] = []

    @classmethod
    def installed(cls, points: Iterable[EntryPoint] | None = None) -> Registry:
        """Everything in the `streamdet` entry-point group. Built-ins come first, and so keep their names."""
        registry = cls()
        points = entry_points(group="streamdet") if points is None else points
        for point in sorted(points, key=lambda point: (_package(point) != "streamdet", point.name)):
            origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.name
            try:
                plugin = point.load()
            except (Exception, SystemExit) as error:
                registry.complain(origin, f"importing {point.value} raised {error!r}")
            else:
                registry.register(plugin, origin)
        return registry

    def register(self, plugin: object, origin: str) -> None:
        """Add what the hooks of a module or object return."""
        manager = pluggy.PluginManager("streamdet")
        manager.add_hookspecs(hooks)
        known = {f"streamdet_{kind}": catalogue for kind, catalogue in self.catalogues.items()}
        try:
            manager.register(plugin)
        except pluggy.PluginValidationError:
            self.complain(origin, "a hook takes arguments, and should take none")
            return
        callers = manager.get_hookcallers(plugin) or []
        if not callers:
            self.complain(origin, "it has no function marked with @streamdet.hookimpl")
        for caller in callers:
            if caller.name in known:
                self._call(caller, known[caller.name], origin)
            else:
                self.complain(origin, f"{caller.name} is not a hook. {suggest(caller.name, known)}")

    def _call(self, hook: pluggy.HookCaller, catalogue: Catalogue[Any], origin: str) -> None:
        try:
            classes = [cls for returned in hook() for cls in returned]
        except Exception as error:
            self.complain(origin, f"{hook.name} raised {error!r}")
            return
        for cls in classes:
            self.admit(cls, catalogue, origin)

    def admit(self, cls: Any, catalogue: Catalogue[Any], origin: str) -> None:
        if problem := _missing_method(cls) or _bad_declaration(cls) or catalogue.add(cls, origin):
            self.complain(origin, problem)

    def complain(self, origin: str, problem: str) -> None:
        self.problems.append(f"{origin}: {problem}")
        log.warning("plugin %s: %s", origin, problem)


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""
