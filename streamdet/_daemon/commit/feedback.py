"""Keeps a running engine up to date with the operator's verdicts and mutes."""

from __future__ import annotations

import logging
import time
from functools import partial
from typing import Any

from streamdet._api.alert import Alert
from streamdet._engine.alerts.incidents import nothing_is_muted
from streamdet._engine.engine import Engine
from streamdet._engine.models.verdicts import Verdict
from streamdet._state import mutes, verdicts
from streamdet._state.database import Database
from streamdet._text.amounts import counted

log = logging.getLogger("streamdet")

_LOOK_EVERY_S = 0.25


class FeedbackReloader:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._revision = 0
        self._verdicts = 0
        self._mutes: list[mutes.Mute] = []
        self._next_look = 0.0
        self.refresh_if_due()

    def in_use(self) -> dict[str, int]:
        return {"verdicts": self._verdicts, "mutes": len(self._mutes)}

    def refresh_if_due(self) -> bool:
        """Whether anything changed."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + _LOOK_EVERY_S
        before = self._revision, self._mutes
        if (revision := verdicts.revision(self._database)) != self._revision:
            given = [Verdict(*verdict) for verdict in verdicts.every(self._database)]
            self._engine.set_verdicts(given)
            self._revision, self._verdicts = revision, len(given)
            log.info("learning from %s", counted(len(given), "verdict"))
        if (active := mutes.active(self._database, time.time())) != self._mutes:
            self._mutes = active
            self._engine.is_muted = partial(_is_muted, active) if active else nothing_is_muted
            log.info("%s in force", counted(len(active), "mute"))
        return before != (self._revision, self._mutes)


def _is_muted(active: list[mutes.Mute], alert: Alert, fields: dict[str, Any]) -> bool:
    told = alert.to_dict()
    return any(mute.rule.matches(told, fields) for mute in active)
