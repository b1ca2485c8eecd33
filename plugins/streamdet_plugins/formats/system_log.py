"""What syslog and the journal do with their messages, once the headers have been read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamdet
from streamdet.parsing import Lines, Messages
from streamdet_plugins.formats.carried import Carried
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.formats.dnsmasq_replies import Replies


class SystemLog(streamdet.Format):
    messages: Messages

    def __init__(self, options: Any = None, *, roles: streamdet.Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._replies, self._carried = Replies(self.roles.requests.messages), Carried(self.roles)

    def headers(self, lines: Lines, parsed: streamdet.Parsed) -> tuple[Lines, Cells]:
        """The lines that are messages, and their columns. Accounts for the others."""
        raise NotImplementedError

    def reader(self, lines: Lines, cells: Cells) -> Callable[[int], dict[str, Any]]:
        """Builds the record of a plain message."""
        raise NotImplementedError

    def parse(self, text: str, first_line: int) -> streamdet.Parsed:
        return self._read(Lines.split(text, first_line), last=False)

    def settle(self) -> streamdet.Parsed:
        return self.finish()

    def finish(self) -> streamdet.Parsed:
        return streamdet.Parsed() if self._replies.held is None else self._read(Lines.split("", 1), last=True)

    def state(self) -> dict[str, Any]:
        held = self._replies.held
        return {"held": held.state() if held else None, "carried": self._carried.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._replies.held = Lines.restored(state.get("held"))
        self._carried.restore(state.get("carried", {}))

    def _read(self, lines: Lines, *, last: bool) -> streamdet.Parsed:
        parsed = streamdet.Parsed()
        lines, cells = self.headers(self._replies.after_held(lines), parsed)
        lines, cells = self._replies.join(parsed, lines, cells, last=last)
        lines, cells = self._carried.take(parsed, lines, cells)
        self.messages.add(parsed, lines, cells, self.reader(lines, cells))
        return parsed
