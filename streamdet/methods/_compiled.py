"""Numba, with the settings that the scoring loops share. It is imported when a kernel is first called."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from typing import Any, ClassVar

_OWN_PACKAGES = ("streamdet", "streamdet_plugins")


class Kernel:
    """A function that is compiled on first use, and runs without the GIL.

    The code is kept beside the source or, if that is read-only, in the user's cache directory.
    """

    on_miss: ClassVar[Callable[[bool], None]] = staticmethod(lambda can_cache: None)
    """Called before one of streamdet's own is compiled, with whether the result can be cached."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._options = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self._is_own = function.__module__.partition(".")[0] in _OWN_PACKAGES

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher(*arguments, **named)

    @cached_property
    def dispatcher(self) -> Any:
        import numba

        from streamdet.methods._kernel_cache import cache_for

        # Ours allocate nothing. Counting references to their arrays would cost more than much of their work.
        dispatcher = numba.njit(nogil=True, _nrt=not self._is_own, **self._options)(self.py_func)
        if self._is_own:
            dispatcher._cache = cache_for(self.py_func, lambda can_cache: Kernel.on_miss(can_cache))
        else:
            with suppress(RuntimeError):  # with nowhere to write, each run compiles anew
                dispatcher.enable_caching()
        return dispatcher

    @cached_property
    def _numba_type_(self) -> Any:
        """What another kernel calls. It needs no entry for Python and no cache, which take long to make."""
        from numba.core.registry import cpu_target
        from numba.extending import register_jitable

        register_jitable(forceinline=True, **self._options)(self.py_func)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self.py_func)


def cached(function: Callable[..., Any]) -> Any:
    return Kernel(function)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    # No reassociation: a sum must come out the same in a vectorised loop and in its scalar remainder.
    return Kernel(function, fastmath={"contract", "nnan", "nsz"})
