"""The three stages as one streaming query.

    lines -> route -> shuffle by shard -> score (stateful) -> shuffle to one -> decide (stateful)

What passes between stages is pickled, as Spark's own traffic with Python is. What is saved is not.
"""

from __future__ import annotations

import json
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from functools import cache, partial
from itertools import count
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, is_remote
from pyspark.sql import functions as sql
from pyspark.sql.streaming.stateful_processor import StatefulProcessor, StatefulProcessorHandle

from streamdet._api.errors import UsageError
from streamdet.spark._job import Job

_MESSAGE = "key int, body binary, alerts string"
_ALERT = (
    "id string, incident string, time string, entity string, behaviour string, severity string, "
    "summary string, reasons array<struct<feature string, value string, usual string>>, rank double, "
    "surprise double, evidence double, detectors map<string, double>, count long, record string, "
    "findings array<struct<time string, behaviour string, summary string, technique string, record string>>, "
    "side string, hosts array<string>, `check` string"
)
_WHOLE_FILE = str(1 << 42)
_ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
_SESSION = {
    # A task reads one file whole, so its header comes first and its lines in order.
    "spark.sql.files.maxPartitionBytes": _WHOLE_FILE,
    "spark.sql.files.openCostInBytes": _WHOLE_FILE,
    # The only store that allows two stateful stages.
    "spark.sql.streaming.stateStore.providerClass": _ROCKSDB,
}
_SPARK_HASH_SEED = 42

Stage = Callable[[Job, Iterable[Any], MutableMapping[str, bytes]], Iterator[Any]]


def events(lines: DataFrame, job: Job) -> DataFrame:
    """`body` is a pickled `Decision` or `Progress`, and `alerts` has its alerts as JSON lines."""
    if not lines.isStreaming or "value" not in lines.columns:
        raise UsageError(
            'detect() needs a streaming DataFrame with a "value" column, as from readStream.text().'
        )
    for name, value in (_SESSION | {"spark.sql.shuffle.partitions": str(job.shards)}).items():
        lines.sparkSession.conf.set(name, value)
    _share_python(lines.sparkSession)
    messages = _with_origin(lines, job).mapInArrow(partial(_route, job), _MESSAGE)
    for stage in (_score, _decide):
        messages = messages.groupBy("key").transformWithStateInPandas(
            _Stateful(job, stage), _MESSAGE, "append", "none"
        )
    return messages


def alerts_in(messages: DataFrame) -> DataFrame:
    texts = messages.where("alerts != ''").select(sql.explode(sql.split("alerts", "\n")).alias("json"))
    return texts.select(sql.from_json("json", _ALERT).alias("alert"), "json").select("alert.*", "json")


def _share_python(session: SparkSession) -> None:
    """Spark's default is the `python3` on the PATH, which lacks streamdet unless its venv is activated."""
    if "PYSPARK_PYTHON" in os.environ or is_remote():
        return
    if str(session.sparkContext.master).startswith("local"):
        session.sparkContext.pythonExec = sys.executable


def _with_origin(lines: DataFrame, job: Job) -> DataFrame:
    origin: dict[str, Column] = {
        "stream": sql.concat(sql.lit("partition "), sql.spark_partition_id()),
        "position": sql.lit(0),
        "split_at": sql.lit(0),
        "is_history": sql.lit(False),
    }
    if {"topic", "partition", "offset"} <= set(lines.columns):
        origin |= {"stream": sql.concat_ws("/", "topic", "partition"), "position": sql.col("offset")}
    elif (file := _file_metadata(lines)) is not None:
        origin |= {
            "stream": file["file_path"],
            "split_at": file["file_block_start"],
            "is_history": file["file_modification_time"].cast("double") < job.quiet_before,
        }
    # As bytes, since a log need not be valid UTF-8.
    value = sql.col("value").cast("binary")
    return lines.select(value.alias("value"), *(column.alias(name) for name, column in origin.items()))


def _file_metadata(lines: DataFrame) -> Column | None:
    try:
        return lines.metadataColumn("_metadata")
    except AnalysisException:
        return None


@cache
def shuffle_key(shard: int, shards: int) -> int:
    """A key that Spark hashes to the partition of this number, so that no two shards share a task."""
    from sklearn.utils import murmurhash3_32

    return next(key for key in count() if murmurhash3_32(key, _SPARK_HASH_SEED) % shards == shard)


def _route(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    from streamdet.spark._router import route

    schema = pa.schema({"key": pa.int32(), "body": pa.binary(), "alerts": pa.string()})
    for item in route(job, batches):
        key = shuffle_key(getattr(item, "shard", 0), job.shards)
        yield pa.record_batch([[key], [pickle.dumps(item)], [""]], schema=schema)


# The stages import the engine when they run. Spark also unpickles them just to ask what state they keep.
def _score(*arguments: Any) -> Iterator[Any]:
    from streamdet.spark._shard import score

    return score(*arguments)


def _decide(*arguments: Any) -> Iterator[Any]:
    from streamdet.spark._decider import decide

    return decide(*arguments)


class _Stateful(StatefulProcessor):
    """Runs a stage with its state as a dict of blobs, and writes back those that changed."""

    def __init__(self, job: Job, stage: Stage) -> None:
        self._job, self._stage = job, stage

    def init(self, handle: StatefulProcessorHandle) -> None:
        self._blobs = handle.getMapState("blobs", "name string", "blob binary")

    def handleInputRows(self, key: Any, rows: Iterator[Any], timerValues: Any) -> Iterator[Any]:
        saved = {name: bytes(blob) for (name,), (blob,) in self._blobs.iterator()}
        state = dict(saved)
        messages = (pickle.loads(body) for frame in rows for body in frame["body"])
        for item in self._stage(self._job, messages, state):
            alerts = "\n".join(json.dumps(alert.to_dict()) for alert in getattr(item, "alerts", ()))
            yield pd.DataFrame({"key": [0], "body": [pickle.dumps(item)], "alerts": [alerts]})
        for name in saved.keys() - state.keys():
            self._blobs.removeKey((name,))
        for name, blob in state.items():
            if saved.get(name) != blob:
                self._blobs.updateValue((name,), (blob,))
