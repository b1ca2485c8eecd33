"""The same engine on Spark Structured Streaming. Needs `pip install 'streamdet[spark]'` and Java."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["detect"]

_ONLY_FOR_WATCH = {
    *("source", "sources", "from_start", "once", "sink", "sinks", "min_severity", "metrics", "quiet"),
    *("state", "keep_for", "keep_incidents", "spark", "spark_batch_bytes", "spark_conf"),
}


def detect(
    lines: DataFrame,
    *,
    shards: int | None = None,
    header: str = "",
    config: str | Path | None = None,
    **settings: Any,
) -> DataFrame:
    """Turn a streaming DataFrame of log lines into one of alerts. Write it in append mode.

    `lines` has a line in each row of its `value` column, as Spark's text and Kafka sources give them.
    `shards` is how many engines share the entities: one by default, and fixed for the life of a checkpoint.
    `header` is put before lines that come without theirs, such as CSV rows from Kafka.
    `config` is a TOML file, and `settings` are config keys that override it, such as `budget="5/day"`.

    Changes the session's settings for file splits, shuffle partitions and the state store.
    Raises `streamdet.UsageError` for bad settings.
    """
    from streamdet._api.errors import UsageError
    from streamdet._daemon.config.load import load_config
    from streamdet._daemon.plugins.registry import Registry
    from streamdet.spark._job import Job
    from streamdet.spark._needs import require_packages

    require_packages()
    from streamdet.spark._query import alerts_in, events

    if unused := sorted(settings.keys() & _ONLY_FOR_WATCH):
        raise UsageError(f"detect() takes no {unused[0]}: reading, writing and checkpoints are your query's.")
    if shards is not None:
        settings["shards"] = shards
    registry = Registry.installed()
    loaded = load_config(registry, Path(config) if config else None, settings)
    return alerts_in(events(lines, Job.of(loaded, registry, header=header)))
