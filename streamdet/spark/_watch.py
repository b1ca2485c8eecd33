"""`streamdet watch DIR --spark MASTER_URL`.

    Spark runs a micro-batch -> its alerts are stored, then queued for the sinks -> Spark commits it

A crash before the last step runs the micro-batch again, and its alerts come again with the same ids.
"""

from __future__ import annotations

import logging
import math
import pickle
import queue
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from glob import has_magic
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamdet._api.errors import UsageError
from streamdet._daemon.commit.committer import open_committer
from streamdet._daemon.config.schema import Config
from streamdet._daemon.config.secrets import Secrets
from streamdet._daemon.monitoring.systemd import ServiceManager
from streamdet._daemon.output.destinations import destinations
from streamdet._daemon.output.outputs import Outputs
from streamdet._daemon.process import Failure, StopRequest, on_hangup, stopping_gently
from streamdet._daemon.session import Session
from streamdet._text.amounts import counted
from streamdet.spark import _launch, _needs
from streamdet.spark._job import Job

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.streaming.query import StreamingQuery

    from streamdet.spark._driver_state import DriverState

log = logging.getLogger("streamdet")

_TICK_S = 0.2
_COMMIT_PATIENCE_S = 2.0
_CHECKPOINT = "spark.sql.streaming.checkpointLocation"


def watch_on_spark(session: Session, sources: Sequence[str]) -> None:
    config = session.config
    assert config.spark is not None
    source = _one_directory(config, tuple(sources) or config.source)
    if any(one.sink.takes_offences for one in destinations(config, session.registry, Secrets())):
        raise UsageError("a blocklist does not work with --spark; keep it with a `watch` of its own.")
    _needs.require_packages()
    _needs.require_java()
    from streamdet.spark._driver_state import DriverState

    properties = _launch.flattened(config.spark_conf)
    with ExitStack() as opened:
        committer = opened.enter_context(open_committer(config, "watch", [source]))
        driver = DriverState(
            committer, Job.of(config, session.registry), source, from_start=config.from_start
        )
        if config.once and driver.is_learning:
            log.warning("without --from-start, the files already there raise no alerts.")
        outputs = opened.enter_context(Outputs(config, session.registry, committer))
        opened.enter_context(on_hangup(outputs.reopen))
        home = config.state or Path(
            opened.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        checkpoint = properties.pop(_CHECKPOINT, str(home.absolute() / "spark"))
        service = ServiceManager()
        log.info("starting Spark, with %s", counted(config.shards, "shard"))
        with _launch.spark_session(config.spark, properties) as spark, stopping_gently() as stop:
            service.tell("READY=1")
            while not stop.requested:
                with _running(spark, config, source, checkpoint, driver.begin_query()) as (query, handoff):
                    has_read_all = _follow(query, handoff, driver, outputs, service, stop)
                if has_read_all and driver.is_learning:
                    driver.end_learning()
                    log.info("learned from %s; alerting on new files", driver.summary())
                if has_read_all and config.once:
                    break
            service.tell("STOPPING=1")
        outputs.finish(in_a_hurry=stop.requested)
        if config.once and not stop.requested and not driver.has_records:
            raise UsageError(f"found no records in {source}.")
        log.info("read %s, %s", driver.summary(), counted(outputs.sent, "alert"))


def _one_directory(config: Config, sources: Sequence[str]) -> str:
    if len(sources) != 1 or sources[0] == "-" or sources[0].startswith(("kafka:", "tcp:", "udp:", "unix")):
        raise UsageError("--spark reads one directory or glob. For other input, call streamdet.spark.detect.")
    if config.metrics:
        raise UsageError("--metrics does not work with --spark; use Spark's own, or `streamdet status`.")
    (source,) = sources
    if "://" in source:
        return source
    if not has_magic(source) and not Path(source).is_dir():
        raise UsageError(f"--spark reads a directory of finished files, and {source} is not a directory.")
    if config.state and config.state.resolve().is_relative_to(Path(source).resolve()):
        raise UsageError(f"--state is inside {source}, so Spark would read it as logs. Put it elsewhere.")
    return str(Path(source).absolute())


class _Handoff:
    """Spark calls in on a thread of its own, and waits there until the main thread has kept the batch."""

    def __init__(self) -> None:
        self.batches: queue.Queue[tuple[int, list[Any]]] = queue.Queue(1)
        self.kept = threading.Semaphore(0)
        self.last_kept = -1, -math.inf
        """Its number, and when."""
        self.is_closed = False
        self.error: Exception | None = None

    def __call__(self, messages: DataFrame, number: int) -> None:
        try:
            rows = messages.collect()
        except Exception as error:
            self.error = error  # the query's own exception will not say what this was
            raise
        # One task wrote these, in order: the outcomes, then the progress. Empty files give none.
        if not (items := [pickle.loads(row.body) for row in rows]):
            return
        self.batches.put((number, items))
        while not self.kept.acquire(timeout=_TICK_S):
            if self.is_closed:
                raise Failure("stopped before the micro-batch was kept")

    def keep(self, number: int) -> None:
        self.last_kept = number, time.monotonic()
        self.kept.release()


@contextmanager
def _running(
    spark: SparkSession, config: Config, source: str, checkpoint: str, job: Job
) -> Iterator[tuple[StreamingQuery, _Handoff]]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    from streamdet.spark._query import events

    handoff = _Handoff()
    try:
        # One bad file must not stop the job for good.
        reader = spark.readStream.options(ignoreCorruptFiles=True, ignoreMissingFiles=True)
        reader = reader.options(recursiveFileLookup=True, maxBytesPerTrigger=config.spark_batch_bytes)
        writer = events(reader.text(source, lineSep="\n"), job).writeStream.foreachBatch(handoff)
        if config.once or job.quiet_before:
            writer = writer.trigger(availableNow=True)
        else:
            writer = writer.trigger(processingTime="1 second")
        query = writer.start(checkpointLocation=checkpoint)
        yield query, handoff
        handoff.is_closed = True
        _await_commit(query, *handoff.last_kept)
        query.stop()
    except (PySparkException, Py4JError, ConnectionError) as error:
        raise Failure(f"Spark failed: {_launch.cause_in(str(handoff.error or error))}") from None
    finally:
        handoff.is_closed = True


def _await_commit(query: StreamingQuery, number: int, kept_at: float) -> None:
    """Stopping the query sooner would have the next one repeat that micro-batch, and its alerts."""
    while query.isActive and time.monotonic() < kept_at + _COMMIT_PATIENCE_S:
        if any(one.batchId >= number and "commitOffsets" in one.durationMs for one in query.recentProgress):
            return
        time.sleep(_TICK_S / 4)


def _follow(
    query: StreamingQuery,
    handoff: _Handoff,
    driver: DriverState,
    outputs: Outputs,
    service: ServiceManager,
    stop: StopRequest,
) -> bool:
    """Whether the query came to its end. It is left early for a stop, or for new verdicts or mutes."""
    while not stop.requested:
        with suppress(queue.Empty):
            number, (*outcomes, progress) = handoff.batches.get(timeout=_TICK_S)
            for outcome in outcomes:
                outputs.stage(outcome)
            driver.store_batch(f"{query.id}/{number}", outcomes, progress)
            outputs.send()
            log.info("micro-batch %d: %s", number, counted(progress.good, "record"))
            handoff.keep(number)
        outputs.check()
        driver.heartbeat()
        service.beat(driver.summary())
        if not query.isActive:
            query.awaitTermination()  # raises what ended it
            return True
        if driver.feedback_has_changed():
            return False
    return False
