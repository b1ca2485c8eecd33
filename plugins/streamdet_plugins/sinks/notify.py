"""Mail and chat services, through Apprise."""

from __future__ import annotations

import json
import logging
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from pydantic import Field

import streamdet
from streamdet_plugins.sinks import notify_process, text

_PREFIX = "apprise+"
_TYPES = {"low": "info", "medium": "warning", "high": "failure", "critical": "failure"}
_MAX_LINE_CHARS = 1000
# Each service has its own markup for mentions and links, so their signs are swapped for look-alikes.
_LOOK_ALIKES = str.maketrans("@<>[]`", "\uff20\u2039\u203a\uff3b\uff3d'")


class Apprise(streamdet.Sink):
    """Any service that Apprise knows, as apprise+mailto://... and so on. Needs streamdet[apprise]."""

    name = "apprise"

    class Options(streamdet.Options):
        # Longer than for other sinks: one address may name several recipients, and Apprise paces them.
        timeout_s: float = Field(30, gt=0, le=3600, description="For one try")

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        try:
            import apprise
        except ImportError:
            raise streamdet.UsageError("this needs Apprise: pip install 'streamdet[apprise]'.") from None
        # Its messages quote parts of the address, and any part may be a token.
        logging.getLogger("apprise").disabled = True
        self._process: subprocess.Popen[bytes] | None = None
        if not apprise.Apprise().add(spec.removeprefix(_PREFIX)):
            raise streamdet.UsageError("Apprise does not understand its address; see `apprise --details`.")

    @classmethod
    def accepts(cls, spec: str) -> bool:
        return spec.startswith(_PREFIX) and "://" in spec

    def send(self, alert: streamdet.Alert) -> None:
        title, *lines = map(_inert, [text.title(alert), *text.details(alert)])
        message = {
            "title": f"streamdet: {title}",
            "body": "\n".join(lines),
            "notify_type": _TYPES[alert.severity],
            "body_format": "text",
        }
        if not self._ask(json.dumps([self.spec.removeprefix(_PREFIX), self.options.timeout_s, message])):
            raise streamdet.DeliveryError("Apprise could not deliver; try the address with `apprise -vv`")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, request: str) -> bool:
        # Its stderr could quote the address. In its own session, Ctrl-C lets it finish.
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", notify_process.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(BrokenPipeError):
            process.stdin.write(f"{request}\n".encode())
            process.stdin.flush()
        if answer := process.stdout.readline():
            return answer == b"1\n"
        status = process.wait()
        self.close()
        if status == -signal.SIGALRM:
            raise streamdet.DeliveryError(f"timed out: it took over {self.options.timeout_s:g} s")
        return False


def _inert(line: str) -> str:
    return line[:_MAX_LINE_CHARS].translate(_LOOK_ALIKES)
