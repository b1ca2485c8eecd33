"""Prometheus Alertmanager, through its API v2."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from pydantic import Field, field_validator

import streamdet
from streamdet import printable
from streamdet_plugins.sinks import text
from streamdet_plugins.sinks.encodings import compact
from streamdet_plugins.sinks.schemas import timestamp
from streamdet_plugins.sinks.webhook import HttpOptions, HttpSink

_API_PATH = "/api/v2/alerts"
_MAX_LABEL_CHARS = 256
_MAX_ANNOTATION_CHARS = 4096


class Alertmanager(HttpSink):
    """Alertmanager, as alertmanager+http://HOST:9093. An alert fires for as long as its incident grows."""

    name = "alertmanager"
    prefix = "alertmanager+"
    batch_size = 64

    class Options(HttpOptions):
        resolve_after_s: float = Field(3600, ge=1, le=31 * 86400, description="From the last post")
        labels: dict[str, str] = Field({}, description="Added to every alert")

        @field_validator("labels")
        @classmethod
        def _well_named(cls, labels: dict[str, str]) -> dict[str, str]:
            if not all(name.isascii() and name.isidentifier() for name in labels):
                raise ValueError("a label's name should be letters, digits and underscores")
            return labels

    def __init__(self, spec: str, options: Any = None) -> None:
        super().__init__(spec, options)
        self.url = self.url._replace(path=self.url.path.rstrip("/").removesuffix(_API_PATH) + _API_PATH)
        self.repeat_s = self.options.resolve_after_s / 4

    def send(self, alert: streamdet.Alert) -> None:
        self.send_many([alert])

    def send_many(self, alerts: Sequence[streamdet.Alert]) -> None:
        self.post(compact([self._postable(alert) for alert in alerts]))

    def _postable(self, alert: streamdet.Alert) -> dict[str, Any]:
        labels = {
            "alertname": "StreamdetIncident",
            "behaviour": alert.behaviour,
            "entity": alert.entity,
            "side": alert.side,
            "severity": alert.severity,
            "detector": max(alert.detectors, key=alert.detectors.__getitem__, default=None),
            "incident": alert.incident,
        }
        shown = alert.to_dict() | {"reasons": text.reasons(alert), "record": compact(alert.record)}
        shown["hosts"] = " ".join(alert.hosts)
        noted = (
            *("summary", "check", "hosts", "reasons", "id", "time"),
            *("rank", "surprise", "evidence", "count", "record"),
        )
        # By the wall clock: an alert from an old log would otherwise arrive already resolved.
        now = time.time()
        return {
            "labels": _strings(labels | self.options.labels, _MAX_LABEL_CHARS),
            "annotations": _strings({name: shown[name] for name in noted}, _MAX_ANNOTATION_CHARS),
            "startsAt": timestamp(now),
            "endsAt": timestamp(now + self.options.resolve_after_s),
        }


def _strings(values: dict[str, Any], limit: int) -> dict[str, str]:
    return {name: printable(str(value)[:limit]) for name, value in values.items() if value not in (None, "")}
