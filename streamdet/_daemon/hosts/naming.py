"""Puts names and owners beside the addresses of alerts, with or without a state directory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from streamdet._api.alert import Alert
from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._daemon.background import in_background
from streamdet._daemon.config.schema import Config
from streamdet._daemon.hosts.sightings import NAMES, Unread, names_in_all, naming_fields
from streamdet._state.database import visit
from streamdet._state.hosts import names as stored_names
from streamdet._state.hosts.labels import Labels, mentioned

if TYPE_CHECKING:
    from streamdet._engine.engine import Outcome

_MAX_NAMES = 100_000
_MAX_UNREAD_ROWS = 50_000
_MAX_UNREAD_BATCHES = 256


class Naming:
    def __init__(self, config: Config) -> None:
        self._labels, self._state = Labels(config.names, config.geoip), config.state
        self._names: Future[pl.DataFrame] = Future()
        """The latest of each address, source and asker, oldest first."""
        self._names.set_result(pl.DataFrame(schema=NAMES))
        self._unread: Unread = defaultdict(list)
        self._unread_rows = 0

    def of_outcome(self, batches: Sequence[Batch], outcome: Outcome) -> Outcome:
        """Each alert gets the names that were known at its record, wherever the input was cut."""
        naming = [(one, fields) for one in batches if (fields := naming_fields(one)) is not None]
        updates, done = list(outcome.updates), -1
        spoken = [at for at, one in enumerate(updates) if one.spoken]
        remembered = self._remembered([updates[at].alert for at in spoken])
        for at in spoken:
            self._take(naming, done, done := max(done, updates[at].line))
            updates[at] = replace(updates[at], alert=self._named(updates[at].alert, remembered))
        self._take(naming, done, None)
        return replace(outcome, changes=replace(outcome.changes, updates=updates)) if spoken else outcome

    def of_alerts(self, alerts: Sequence[Alert]) -> list[Alert]:
        remembered = self._remembered(alerts)
        return [self._named(alert, remembered) for alert in alerts]

    def _take(self, naming: list[tuple[Batch, pl.DataFrame]], after: int, through: int | None) -> None:
        for batch, fields in naming:
            start = int(batch.lines.searchsorted(after, "right"))
            end = len(batch) if through is None else int(batch.lines.searchsorted(through, "right"))
            if end > start:
                self._unread[batch.kind].append(fields.slice(start, end - start))
                self._unread_rows += end - start
        batches = sum(map(len, self._unread.values()))
        if self._unread_rows > _MAX_UNREAD_ROWS or batches > _MAX_UNREAD_BATCHES:
            self._names = in_background("naming", partial(_joined, self._names.result(), self._unread))
            self._unread, self._unread_rows = defaultdict(list), 0

    def _named(self, alert: Alert, remembered: dict[str, str]) -> Alert:
        addresses, seen = _addresses(alert), {}
        if addresses and (self._unread or len(self._names.result())):
            rows = pl.concat([self._names.result(), *names_in_all(self._unread, addresses)])
            # A shared server has other names for other clients.
            rows = rows.filter(pl.col("address").is_in(addresses)).sort(
                -pl.col("source").replace_strict(stored_names.TRUST),
                pl.col("asker").eq_missing(alert.entity),
                maintain_order=True,
            )
            seen = dict(rows.select("address", "name").iter_rows())
        return replace(alert, **self._labels.fields(alert.summary, addresses, remembered | seen))

    def _remembered(self, alerts: Sequence[Alert]) -> dict[str, str]:
        """From earlier runs. Trouble with the directory is for the next commit to report."""
        if self._state and (addresses := {one for alert in alerts for one in _addresses(alert)}):
            with suppress(UsageError, OSError), visit(self._state) as database:
                return stored_names.best(database, addresses)
        return {}


def _joined(known: pl.DataFrame, unread: Unread) -> pl.DataFrame:
    names = pl.concat([known, *names_in_all(unread)])
    names = names.unique(["address", "source", "asker"], keep="last", maintain_order=True)
    # New strings, as the old ones would keep their whole batches in memory.
    return names.tail(_MAX_NAMES).with_columns(pl.col(pl.String) + "").rechunk()


def _addresses(alert: Alert) -> list[str]:
    return mentioned(alert.summary, alert.entity, alert.hosts)
