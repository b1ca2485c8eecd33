"""A behaviour: what to count, over which records, and the sentence that tells it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from streamdet._api.kind import Fields
from streamdet._api.options import Component


class Behaviour(Component):
    kinds: ClassVar[Sequence[str]] = ()
    fields: ClassVar[Fields] = ()
