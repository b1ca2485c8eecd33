"""Message parsers read what travels inside syslog or the journal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from streamdet._api.options import Options, with_switch
from streamdet._api.text_parser import TextParser


class MessageParser(TextParser):
    """Reads one program's messages, each by itself. The time is the header's, unless it gives a `time`."""

    kind: ClassVar[str] = "syslog"
    program: ClassVar[str | Sequence[str]] = ()
    """Whose messages it is offered, such as `"dnsmasq"` or `"postfix/*"`. By default, everyone's."""
    Options: ClassVar[Any] = with_switch(Options)

    def __init_subclass__(cls) -> None:
        cls.Options = with_switch(cls.Options)

    def record(self, text: str, columns: dict[str, str], header: dict[str, Any]) -> dict[str, Any]:
        """The record that an alert shows. `header` is the record of the plain message."""
        return header | {name: value for name, value in columns.items() if name not in header}
