"""A program that is run for each alert."""

from __future__ import annotations

from typing import Any

import streamdet
from streamdet_plugins.sinks import programs
from streamdet_plugins.sinks.encodings import Encoding, encode
from streamdet_plugins.sinks.network import TimedOptions


class Exec(streamdet.Sink):
    """Runs exec:COMMAND for each alert, without a shell. The alert is on its stdin and nowhere else."""

    name = "exec"

    class Options(TimedOptions):
        encoding: Encoding = "json"

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        self._words = programs.words_of(spec.removeprefix("exec:"), "exec:/usr/local/bin/notify")

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec.startswith("exec:")

    def send(self, alert: streamdet.Alert) -> None:
        programs.run(
            self._words, f"{encode(alert, self.options.encoding)}\n".encode(), self.options.timeout_s
        )
