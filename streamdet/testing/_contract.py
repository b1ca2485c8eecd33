"""What the checks share: the rules for every plugin, and how a breach is told."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from streamdet._api.options import Component
from streamdet._daemon.plugins.registry import Catalogue


class Breach(AssertionError):
    pass


class Contract:
    def __init__(self, cls: Any, base: type[Component], options: Mapping[str, Any] | None) -> None:
        self._name = getattr(cls, "__name__", type(cls).__name__)
        problem = Catalogue(base.__name__.lower(), base).add(cls, "")
        self.require(not problem, f"{problem}.")
        with self.attempting("reading its options", "Give each a default, or pass `options` to the check."):
            self.options = cls.Options(**options or {})

    def require(self, holds: object, problem: str) -> None:
        if not holds:
            raise Breach(f"{self._name}: {problem}")

    @contextmanager
    def attempting(self, what: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except Breach:
            raise
        except Exception as error:
            cause = (
                "a method that it must define is missing" if isinstance(error, NotImplementedError) else error
            )
            raise Breach(
                f"{self._name}: {what} raised {type(error).__name__} ({cause}). {advice}".strip()
            ) from error
