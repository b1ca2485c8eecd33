"""Says which senders' clocks are off: the hosts or streams whose records are on a stray track."""

import logging
import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from streamdet._api.format import Batch
from streamdet._engine.clock.clock import Clock, Readings, Stray
from streamdet._engine.clock.timeline import Timeline
from streamdet._engine.clock.tracks import FAR_S, NEAR_S
from streamdet._text.moments import rfc3339
from streamdet.counting._keys import numbers
from streamdet.counting._table import Saved

MAX_SENDERS = 32

_MAX_NAME_CHARACTERS = 120
_SAMPLED_ROWS = 32
# Rows that are hours off may be a few long sessions, which are logged when they end.
_LEAST_RECORDS_IF_NEAR = 32
_LISTED_S = 3 * FAR_S
_CLIENT_PORT = re.compile(r"(?<= client )(.+):[0-9]+$")
_UNITS = (("years", 365.25 * 86400), ("days", 86400.0), ("hours", 3600.0), ("minutes", 60.0))

_log = logging.getLogger("streamdet")


@dataclass
class _Witness:
    """One sender's records on one track."""

    records: float
    entity: str
    """Whom they are all about, if anyone."""
    is_new: bool = True
    name: str = ""


@dataclass
class _Off:
    ahead_s: float
    latest: float
    is_stuck: bool
    heard_at: float


class Senders(Saved):
    def __init__(self) -> None:
        self._witnesses: dict[int, dict[str, _Witness]] = {}
        self._off: OrderedDict[str, _Off] = OrderedDict()
        self._warned: set[str] = set()

    def state(self) -> dict[str, Any]:
        return {name: asdict(one) for name, one in self._off.items()}

    def restore(self, state: dict[str, Any]) -> None:
        self._off = OrderedDict((name, _Off(**plain)) for name, plain in state.items())

    def status(self) -> list[dict[str, Any]]:
        return [
            {
                "sender": name,
                "ahead_s": round(one.ahead_s),
                "stuck": one.is_stuck,
                "time": rfc3339(one.latest),
                "summary": _summary(name, one),
            }
            for name, one in self._off.items()
        ]

    def note(self, batches: Sequence[Batch], timeline: Timeline, readings: Readings, clock: Clock) -> None:
        """After the clock has read these batches."""
        if not len(readings.track):
            return
        known = clock.known_tracks()
        self._witnesses = {track: self._witnesses.get(track, {}) for track in known}
        # The main track may turn out to be the stray one, so it has a witness too.
        wanted = [track for track in known if track != clock.main_track or not self._witnesses[track]]
        for track in wanted:
            if len(places := np.flatnonzero(readings.track == track)):
                for batch in batches:
                    self._hear(
                        self._witnesses[track], batch, timeline.lines[places], readings.ahead_s[places]
                    )
        now = float(readings.shared[-1])
        for name in [name for name, one in self._off.items() if now - one.heard_at > _LISTED_S]:
            del self._off[name]
            self._warned.discard(name)
        for track, stray in clock.strays().items():
            self._list(stray, self._witnesses[track], now)

    def _hear(self, known: dict[str, _Witness], batch: Batch, lines: np.ndarray, ahead_s: np.ndarray) -> None:
        rows = np.searchsorted(batch.lines, lines).clip(max=len(batch) - 1)
        is_own = batch.lines[rows] == lines
        if "duration" in batch.fields.columns:  # a long connection is stamped when it began
            lasted_s = numbers(batch.fields, "duration", 0.0)[rows]
            is_own &= (ahead_s >= 0) | (lasted_s < np.maximum(-ahead_s - NEAR_S, -ahead_s / 2))
        for name, records, entity in _senders(batch, rows[is_own]):
            if one := known.get(name):
                one.records, one.is_new = one.records + records, True
                one.entity *= entity == one.entity
            elif len(known) < MAX_SENDERS:
                known[name] = _Witness(records, entity)

    def _list(self, stray: Stray, witnesses: dict[str, _Witness], now: float) -> None:
        for sender, one in witnesses.items():
            is_sure = abs(stray.ahead_s) > FAR_S or one.records >= _LEAST_RECORDS_IF_NEAR
            if not (one.is_new and is_sure):
                continue
            one.is_new = False
            # A name is kept once given, though the next records may be about others.
            name = one.name = one.name or (f"{one.entity} in {sender}" if one.entity else sender)
            if name not in self._off and len(self._off) >= MAX_SENDERS:
                continue
            off = self._off[name] = _Off(stray.ahead_s, stray.latest, stray.is_stuck, now)
            if name not in self._warned:
                self._warned.add(name)
                _log.warning(
                    "%s. Its records are still scored, and move no other's time.", _summary(name, off)
                )


def _senders(batch: Batch, rows: np.ndarray) -> Iterator[tuple[str, float, str]]:
    """Each one's name, its share of these rows, and the entity of them all."""
    if not len(rows):
        return
    columns = batch.fields.columns
    if "host" in columns:
        hosts = batch.fields["host"][rows]
        counts = hosts.drop_nulls().to_frame().group_by("host", maintain_order=True).len()
        yield from ((_printable(host), count, "") for host, count in counts.head(MAX_SENDERS).rows())
        rows = rows[hosts.is_null().to_numpy()]
    sample = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    by_stream: dict[str, list[int]] = {}
    for row in sample.tolist():
        stream = (batch.stream_of and batch.stream_of(int(batch.lines[row]))) or f"the {batch.kind} records"
        by_stream.setdefault(_CLIENT_PORT.sub(r"\1", stream), []).append(row)
    for stream, own in by_stream.items():
        entities = set(batch.fields["entity"][own]) if "entity" in columns else set()
        entity = _printable(entities.pop() or "") if len(entities) == 1 else ""
        yield _printable(stream), len(own) * len(rows) / len(sample), entity


def _printable(text: str) -> str:
    return "".join(one if one.isprintable() else "?" for one in text[-_MAX_NAME_CHARACTERS:])


def _summary(name: str, one: _Off) -> str:
    if one.is_stuck:
        return f"the clock of {name} is stuck at {rfc3339(one.latest)}"
    unit, size = next((pair for pair in _UNITS if abs(one.ahead_s) >= 2 * pair[1]), _UNITS[-1])
    way, whose = ("ahead of", "their") if one.ahead_s > 0 else ("behind", "its")
    doubt = f", or {whose} lines come that late" if abs(one.ahead_s) < FAR_S else ""
    return f"the clock of {name} is about {abs(one.ahead_s) / size:,.0f} {unit} {way} the others{doubt}"
