"""Slack's incoming webhooks."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Any

import streamdet
from streamdet_plugins.sinks import text
from streamdet_plugins.sinks.encodings import compact
from streamdet_plugins.sinks.webhook import HttpSink

_PACE_S = 1.0
_MAX_TITLE_CHARS = 200
_MAX_LINE_CHARS = 500
_MAX_SECTION_CHARS = 1900  # so that a full digest is within the 40,000 of a message


class Slack(HttpSink):
    """A Slack incoming webhook, as slack+https://... One message a second; a burst becomes a digest."""

    name = "slack"
    prefix = "slack+"
    batch_size = 20

    _next_post = 0.0

    def send(self, alert: streamdet.Alert) -> None:
        self.send_many([alert])

    def send_many(self, alerts: Sequence[streamdet.Alert]) -> None:
        time.sleep(max(0.0, self._next_post - time.monotonic()))
        titles = [_escaped(text.title(alert), _MAX_TITLE_CHARS) for alert in alerts]
        headline = titles[0] if len(alerts) == 1 else f"{len(alerts)} alerts, first {titles[0]}"
        message = {
            "text": f"streamdet: {headline}",
            "blocks": [_section(title, alert) for title, alert in zip(titles, alerts, strict=True)],
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        }
        try:
            self.post(compact(message))
        finally:
            self._next_post = time.monotonic() + _PACE_S


def _section(title: str, alert: streamdet.Alert) -> dict[str, Any]:
    details = text.details(alert)
    limit = min(_MAX_LINE_CHARS, (_MAX_SECTION_CHARS - _MAX_TITLE_CHARS) // len(details))
    lines = [title, *(_escaped(line, limit) for line in details)]
    # Plain text, in which Slack makes no mention of a bare @here and no link of a hostile URL.
    return {"type": "section", "text": {"type": "plain_text", "text": "\n".join(lines), "emoji": False}}


def _escaped(line: str, limit: int) -> str:
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return line if len(line) <= limit else re.sub(r"&\w*$", "", line[: limit - 1]) + "…"
