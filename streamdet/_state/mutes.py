"""Mutes: rules that keep alerts from being sent. They teach the detectors nothing."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._state.addresses import covers
from streamdet._state.database import Database, to_json
from streamdet._text.moments import rfc3339

MAX_MUTES = 1000


@dataclass(frozen=True)
class Rule:
    """Every part that is given must hold."""

    entity: str | None = None
    to: str | None = None
    port: int | None = None
    proto: str | None = None
    reason: str | None = None

    def matches(self, alert: Mapping[str, Any], fields: Mapping[str, Any]) -> bool:
        return (
            self.port in (None, fields.get("dst_port"))
            and self.proto in (None, fields.get("proto"))
            and (self.reason is None or plain_name(self.reason) in reason_names(alert))
            and (self.entity is None or covers(self.entity, alert["entity"]))
            and (self.to is None or covers(self.to, fields.get("dst")))
        )

    def __str__(self) -> str:
        parts = [
            f"{self.reason} alerts" if self.reason else "alerts",
            self.entity and f"about {self.entity}",
            self.to and f"with traffic to {self.to}",
            None if self.port is None else f"on port {self.port}/{self.proto or ''}".rstrip("/"),
        ]
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Mute:
    id: int
    rule: Rule
    note: str
    made_at: float
    expires_at: float | None

    def to_dict(self) -> dict[str, Any]:
        times = {"made": rfc3339(self.made_at), "expires": rfc3339(self.expires_at)}
        return {"id": self.id, **asdict(self.rule), "note": self.note, **times}


def reason_names(alert: Mapping[str, Any]) -> list[str]:
    """The behaviour and the leading reason. A lesser reason must not silence a different attack."""
    names = [alert["behaviour"], *(reason["feature"] for reason in alert["reasons"][:1])]
    return list(map(plain_name, names))


def plain_name(text: str) -> str:
    """One spelling for a name as it is typed, as it is shown, and as a table's header has it."""
    return "_".join(text.lower().replace("-", " ").split())


def add(database: Database, rule: Rule, note: str = "", expires_at: float | None = None) -> Mute:
    """Muting the same thing again sets its expiry anew."""
    now = time.time()
    database.run("DELETE FROM mutes WHERE expires_at <= ?", [now])
    number = database.value(
        """INSERT INTO mutes (rule, note, made_at, expires_at) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET note = iif(excluded.note = '', note, excluded.note), expires_at = excluded.expires_at
        RETURNING id""",
        [to_json(asdict(rule)), note, now, expires_at],
    )
    if database.value("SELECT count(*) FROM mutes") > MAX_MUTES:
        raise UsageError(f"there are already {MAX_MUTES:,} mutes. Undo some, or mute whole networks.")
    return next(mute for mute in active(database, now) if mute.id == number)


def remove(database: Database, number: int) -> Mute:
    for mute in active(database, time.time()):
        if mute.id == number:
            database.run("DELETE FROM mutes WHERE id = ?", [number])
            return mute
    raise UsageError(f"there is no mute {number}. `streamdet mute --list` shows their numbers.")


def active(database: Database, now: float) -> list[Mute]:
    rows = database.run("SELECT * FROM mutes WHERE expires_at IS NULL OR expires_at > ? ORDER BY id", [now])
    return [Mute(number, Rule(**json.loads(rule)), *rest) for number, rule, *rest in rows]
