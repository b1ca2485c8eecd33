"""The memory of hosts: their names, and whom they talked to by the hour."""

from typing import TYPE_CHECKING

from streamdet._lazy import lazy_names

if TYPE_CHECKING:
    from streamdet._state.hosts.names import names_of, search
    from streamdet._state.hosts.profile import look_up

__all__ = ["look_up", "names_of", "search"]

# Polars is slow to import, and a list of incidents does without it.
__getattr__, __dir__ = lazy_names(__name__, {"look_up": ".profile", "names_of": ".names", "search": ".names"})
