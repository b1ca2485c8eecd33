"""Keeps the list. Entries expire by the wall clock, as a log may be years old."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

import streamdet
from streamdet.parsing import parse_duration
from streamdet_plugins.sinks import programs
from streamdet_plugins.sinks.blocklist.layouts import Layout, render
from streamdet_plugins.sinks.blocklist.ledger import Entry, Ledger
from streamdet_plugins.sinks.blocklist.safety import Network, entry_for, networks_in
from streamdet_plugins.sinks.network import TimedOptions

log = logging.getLogger(__name__)

_PREFIX = "blocklist:"
_SAVE_RENEWALS_S = 60.0


class Blocklist(streamdet.Sink):
    """Keeps blocklist:PATH as a list of outside attackers' addresses, and runs a command after a change."""

    name = "blocklist"
    takes_offences = True
    batch_size = 10_000

    class Options(TimedOptions):
        expire: str = Field("24h", description="How long after its last offence an address stays")
        never: tuple[str, ...] = Field((), description="Addresses and networks that are never listed")
        never_file: str | None = Field(None, description="A file of more of them")
        format: Layout = "plain"
        command: str | None = Field(None, description="Run after each change, without a shell")
        max_entries: int = Field(10_000, ge=1, le=200_000, description="Past this, the oldest make way")

        @field_validator("expire", mode="before")
        @classmethod
        def _a_duration(cls, value: object) -> str:
            parse_duration(value)
            return str(value)

        @field_validator("never", mode="before")
        @classmethod
        def _networks(cls, value: object) -> tuple[str, ...]:
            parts = value if isinstance(value, list | tuple) else [value]
            return tuple(map(str, networks_in("\n".join(map(str, parts)))))

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        path = spec.removeprefix(_PREFIX)
        if not path or (os.path.exists(path) and not os.path.isfile(path)):  # noqa: PTH110, PTH113 (as in `file`)
            raise streamdet.UsageError(
                "name an ordinary file, as in blocklist:/var/lib/streamdet/blocked.txt."
            )
        self._path, self._expire_s = Path(path).expanduser(), parse_duration(self.options.expire)
        command = self.options.command
        self._command = None if command is None else programs.words_of(command, "command=nginx -s reload")
        self._never = self._read_never()
        self._is_excused: Callable[[str, str], bool] = lambda *_: False
        self._entries: dict[str, Entry] = {}
        """The soonest to expire come first."""
        self._published: set[str] | None = None
        self._save_at: float | None = None
        self._owes_command = self._was_full = False

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec.startswith(_PREFIX)

    def open(self) -> None:
        try:
            self._ledger = Ledger(self._path)
            try:
                latest = time.time() + self._expire_s  # the option, or the clock, may have been set back
                for name, (at, why) in sorted(self._ledger.load(latest).items(), key=lambda one: one[1]):
                    self._add(name, Entry(min(at, latest), why))
                self._publish()
            except BaseException:
                self._ledger.close()
                raise
        except OSError as error:
            raise streamdet.UsageError(f"cannot keep {self._path}: {error.strerror}.") from error

    def send_many(self, alerts: Sequence[streamdet.Alert]) -> None:
        for one in alerts:
            if one.entity and one.side == "outside":
                self._add(one.entity, Entry(time.time() + self._expire_s, one.behaviour))
        self._publish()

    def send(self, alert: streamdet.Alert) -> None:
        self.send_many([alert])

    def tend(self, is_excused: Callable[[str, str], bool]) -> None:
        """The command runs here, so that one that fails keeps nobody off the list."""
        if is_excused is not self._is_excused:
            self._is_excused = is_excused
            self._sift()
        self._publish()
        if self._command and self._owes_command:
            programs.run(self._command, b"", self.options.timeout_s)
            self._owes_command = False

    def reopen(self) -> None:
        try:
            self._never = self._read_never()
        except streamdet.UsageError as error:
            log.warning("%s The earlier ones stay in force.", error)
        self._sift()

    def close(self) -> None:
        try:
            if self._save_at is not None:
                self._ledger.save(self._entries)
            log.info("addresses listed in %s: %d", self._path, len(self._entries))
        finally:
            self._ledger.close()

    def _read_never(self) -> list[Network]:
        file = self.options.never_file
        try:
            more = Path(file).expanduser().read_text("utf-8-sig", "replace") if file else ""
            return networks_in("\n".join([*self.options.never, more]))
        except (OSError, ValueError) as error:
            raise streamdet.UsageError(f"never_file: {file}: {getattr(error, 'strerror', error)}.") from None

    def _add(self, offender: str, entry: Entry) -> None:
        if (name := entry_for(offender, self._never)) is None or self._is_excused(name, entry.behaviour):
            return
        self._entries.pop(name, None)
        self._entries[name] = entry
        self._save_at = self._save_at or time.monotonic() + _SAVE_RENEWALS_S
        if len(self._entries) > self.options.max_entries:
            del self._entries[next(iter(self._entries))]
            if not self._was_full:
                log.warning("%s is full, so its oldest entries make way; see max_entries", self._path)
            self._was_full = True

    def _sift(self) -> None:
        earlier, self._entries = self._entries, {}
        for name, entry in earlier.items():
            self._add(name, entry)

    def _publish(self) -> None:
        now = time.time()
        self._entries = {name: entry for name, entry in self._entries.items() if entry.expires_at > now}
        has_changed = self._entries.keys() != self._published or not self._ledger.path.exists()
        # The ledger first: after a crash between the two, the list is written again from it.
        if has_changed or (self._save_at is not None and time.monotonic() >= self._save_at):
            self._ledger.save(self._entries)
            self._save_at = None
        if has_changed:
            self._ledger.publish(render(sorted(self._entries), self.options.format))
            self._published, self._owes_command = set(self._entries), True
