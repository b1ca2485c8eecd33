"""For a counter of your own. The usual ones are `streamdet.Tally`, `Seen`, `Novelty` and `Rhythm`."""

from typing import TYPE_CHECKING

from streamdet._lazy import lazy_names
from streamdet.counting._table import FIRST_COLUMN, Saved, Table

if TYPE_CHECKING:
    from streamdet.counting._bursts import add_to_burst
    from streamdet.counting._keys import as_bytes
    from streamdet.counting._rhythm import follow_rhythm
    from streamdet.counting._slots import find, kernel, mix, peek, touch

__all__ = [
    "FIRST_COLUMN",
    "Saved",
    "Table",
    "add_to_burst",
    "as_bytes",
    "find",
    "follow_rhythm",
    "kernel",
    "mix",
    "peek",
    "touch",
]

_HOMES = {"add_to_burst": "._bursts", "as_bytes": "._keys", "follow_rhythm": "._rhythm"}
__getattr__, __dir__ = lazy_names(
    __name__, _HOMES | dict.fromkeys(("find", "kernel", "mix", "peek", "touch"), "._slots")
)
