"""Loads compiled kernels without loading the compiler."""

from collections.abc import Callable
from typing import Any

from numba.core.caching import FunctionCache, NullCache


def cache_for(function: Callable[..., Any], on_miss: Callable[[bool], None]) -> Any:
    """Only for a kernel that allocates nothing, and so needs no part of Numba's runtime."""
    try:
        cache = _QuickCache(function)
    except RuntimeError:  # there is nowhere to write
        cache = _NoCache()
    cache.on_miss = on_miss
    return cache


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first imports all that it can compile, and SciPy, which is a third of start-up."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (loaded := self._load_overload(signature, context)) is None:
            self.on_miss(True)
        return loaded

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba's key leaves out the options, and code cached with the runtime crashes without it.
        return *super()._index_key(signature, codegen), "without the runtime"


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        self.on_miss(False)
