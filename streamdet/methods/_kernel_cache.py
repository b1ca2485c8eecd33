"""Loads compiled kernels without loading the compiler."""

from typing import Any

from numba.core.caching import FunctionCache


class QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first imports all that it can compile, and SciPy, which is a third of start-up.

    Only for kernels that allocate nothing, and so need no part of Numba's runtime.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba's key leaves out the options, and code cached with the runtime crashes without it.
        return *super()._index_key(signature, codegen), "without the runtime"
