"""Says when a symlink leads nowhere, as in a container that has a log's link but not its target."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection
from pathlib import Path

log = logging.getLogger(__name__)


def describe_link(link: Path) -> str:
    return f"{link} is a dangling link: its target {os.path.realpath(link)} does not exist"


class DanglingLinks:
    """Warns once each time that a link comes to dangle."""

    def __init__(self, patience_s: float) -> None:
        """A rotation may leave a link dangling for `patience_s`."""
        self._patience_s = patience_s
        self._since: dict[Path, float] = {}
        self._said: set[Path] = set()

    def note(self, links: Collection[Path], now: float) -> None:
        self._since = {link: self._since.get(link, now) for link in links}
        self._said &= self._since.keys()
        self.say([link for link, since in self._since.items() if now - since >= self._patience_s])

    def say(self, links: Collection[Path]) -> None:
        if new := sorted(set(links) - self._said):
            self._said.update(new)
            others = f" The same goes for {len(new) - 1} more." if new[1:] else ""
            log.warning("%s. In a container, mount the target too.%s", describe_link(new[0]), others)
