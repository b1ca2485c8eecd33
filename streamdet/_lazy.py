"""Imports put off until first use, so that `--help` and a list of plugins wait for no numerical library.

Threads need no lock here. `import_module` makes a second thread wait for a module that is still loading,
and a value is kept only once it is whole. A lock of our own could deadlock against the import system's.
"""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["lazy_names", "np", "pl"]


class _LazyModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # Since Python 3.15 it looks up annotations such as "pl.Series", only to see if they are `ClassVar`.
        if sys._getframe(1).f_globals.get("__name__") == "dataclasses":
            raise AttributeError(name)
        value = getattr(import_module(self.__name__), name)
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return dir(import_module(self.__name__))

    def __repr__(self) -> str:
        return f"<lazy module {self.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Spark pickles a function together with the globals that it uses.
        return import_module, (self.__name__,)


if TYPE_CHECKING:
    import numpy as np
    import polars as pl
else:
    np = _LazyModule("numpy")
    pl = _LazyModule("polars")


def lazy_names(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` gives each name's module, whole or as `.relative`."""
    namespace = vars(sys.modules[package])

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = value = getattr(import_module(homes[name], package), name)
        return value

    return get, lambda: sorted({*namespace, *homes})
