"""The daemon's health as Prometheus metrics. No label holds an entity or a sink's address."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from streamdet._daemon.fit_threads import FitThreads
from streamdet._daemon.monitoring.health import Health
from streamdet._state.status import evictions_in
from streamdet._text.escaping import printable

_MAX_LABEL_CHARS = 160


class HealthCollector(Collector):
    def __init__(self, latest: Callable[[], Health], refits: FitThreads) -> None:
        self._latest, self._refits, self._version = latest, refits, version("streamdet")

    def collect(self) -> Iterator[Metric]:
        health = self._latest()
        yield _gauge("build_info", "Always 1.", {self._version: 1}, "version")
        yield _gauge("loop_idle_seconds", "Time since the scoring loop last came round.", health.age_s)
        yield _gauge("hung_plugins", "Plugins that hang, or were set aside for it.", len(health.hangs))
        yield from _input(health)
        yield from _detection(health)
        count, seconds = self._refits.finished
        yield SummaryMetricFamily(
            "streamdet_refit_seconds", "Time taken by one detector's fit.", count, seconds
        )
        yield from _sinks(health)


def _input(health: Health) -> Iterator[Metric]:
    yield _counter("records", "Good records read.", health.good)
    yield _counter("skipped_lines", "Headers, blanks and other lines that hold no record.", health.skipped)
    yield _counter("rejected_lines", "Lines that could not be read.", health.rejected, "reason")
    yield _counter("source_losses", "What sources had to refuse or let go.", health.losses, "reason")
    yield _gauge("last_record_timestamp_seconds", "When a record was last scored.", health.last_record_at)
    yield _gauge("lag_seconds", "Age of the newest event when it was scored.", health.lag_s)
    yield _gauge("backlog_read_ratio", "Share read of what the files held at the start.", health.backlog_read)
    yield _gauge("unread_bytes", "What followed files hold that has not been read.", health.unread_bytes)


def _detection(health: Health) -> Iterator[Metric]:
    engine, kinds = health.engine, health.engine.get("kinds", {})
    warm_up = {name: min(1.0, kind["records"] / (kind["warm_up"] or 1)) for name, kind in kinds.items()}
    working = {name: len(kind["detectors"]) for name, kind in kinds.items()}
    yield _gauge("warm_up_ratio", "Share seen of the records needed before scoring.", warm_up, "kind")
    yield _gauge("detectors", "Detectors that are scoring.", working, "kind")
    yield _gauge("threshold_rank", "The fixed rank that raises an alert.", engine.get("threshold"))
    yield _gauge(
        "threshold_evidence", "Evidence that the budget now asks of an alert.", engine.get("evidence_needed")
    )
    yield _gauge("budget_used", "Alerts spent from the last day's budget.", engine.get("budget_used"))
    yield _counter("evictions", "Keys that a full table has forgotten.", evictions_in(engine), "table")
    yield _counter("alerts", "Alerts raised.", health.alerts, "severity")


def _sinks(health: Health) -> Iterator[Metric]:
    sinks = health.sinks.items()
    results = {(name, result): n for name, sink in sinks for result, n in sink.results.items()}
    yield _counter(
        "sink_alerts", "Alerts delivered, refused for good, or dropped.", results, "sink", "result"
    )
    yield _counter("sink_failures", "Tries that failed.", {name: s.failures for name, s in sinks}, "sink")
    yield _gauge("sink_waiting", "Alerts in the queue.", {name: s.waiting for name, s in sinks}, "sink")
    yield _gauge(
        "sink_failing", "1 while it is being retried.", {name: s.is_failing for name, s in sinks}, "sink"
    )


def _counter(name: str, about: str, values: Any, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"streamdet_{name}", about, labels=labels), values)


def _gauge(name: str, about: str, values: Any, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"streamdet_{name}", about, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Any) -> Metric:
    """`values` is a number, None for "not known", or numbers by label."""
    samples = {}
    for key, value in (values if isinstance(values, Mapping) else {(): values}).items():
        # A kind of record is named by the log.
        samples[
            tuple(printable(part)[:_MAX_LABEL_CHARS] for part in ([key] if isinstance(key, str) else key))
        ] = value
    for labels, value in samples.items():
        if value is not None:
            family.add_metric(labels, float(value))
    return family
