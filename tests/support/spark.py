"""The stages of the Spark job without Spark, and what the tests that do start it have in common."""

import os
import pickle
import random
import shutil
import threading
from collections import defaultdict
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from streamdet._commands import synthetic
from streamdet._daemon.config.load import load_config
from streamdet._daemon.plugins.registry import Registry
from streamdet.spark._job import Job
from support import waiting
from support.spark_cluster import LOOPBACK, listening_addresses

ATTACKERS = {synthetic.SCANNER, synthetic.GUESSER, synthetic.SWEEPER, synthetic.UPLOADER}

PLUGIN = """
import streamdet

class Spikes(streamdet.Detector):
    name = "spikes"

    class Options(streamdet.Options):
        gain: float

    def fit(self, window):
        self.centre = window.mean(axis=0)

    def score(self, rows):
        return self.options.gain * abs(rows - self.centre).max(axis=1)
"""


def hourly_logs():
    """Five conn logs. The first is clean; then come a scan, password guessing, a sweep and an upload."""
    hours = [synthetic.START + hour * 3600 for hour in range(6)]
    flows = synthetic.ordinary(hours=5, hosts=15)
    for attack, hour in zip(("port_scan", "password_guessing", "sweep", "upload"), hours[1:], strict=False):
        flows += getattr(synthetic, attack)(hour + 1200)
    return [
        synthetic.zeek_log([flow for flow in flows if start <= flow.time < start + 3600])
        for start in hours[:5]
    ]


def land(folder, number, text):
    """Puts a whole file in at once. Its date is long past, and follows its number."""
    folder.mkdir(exist_ok=True)
    hidden = folder.with_name(f".{folder.name}")
    hidden.write_text(text)
    os.utime(hidden, (synthetic.START + number,) * 2)
    return hidden.rename(folder / f"conn.{number}.log")


def job_of(header="", **settings):
    registry = Registry.installed()
    return Job.of(load_config(registry, None, settings), registry, header=header)


def routed(job, stream, text, *, position=0, is_history=False, rows_per_batch=500):
    """What the first stage makes of one stream's lines."""
    import pyarrow as pa

    from streamdet.spark._router import route

    lines = (text.encode() if isinstance(text, str) else text).removesuffix(b"\n").split(b"\n")
    about = {"stream": stream, "position": position, "split_at": 0, "is_history": is_history}
    table = pa.table({"value": lines} | {name: [value] * len(lines) for name, value in about.items()})
    return list(route(job, table.to_batches(rows_per_batch)))


class Stages:
    """Runs the real stages in this process. Between them, it pickles and disorders as a shuffle does."""

    def __init__(self, job):
        self.job, self.states = job, defaultdict(dict)

    def micro_batch(self, *files, **about):
        """Returns the outcomes and the progress."""
        from streamdet.spark._decider import decide
        from streamdet.spark._shard import score

        by_shard, reports = defaultdict(list), []
        for number, text in enumerate(files):
            for item in routed(self.job, f"file{number}", text, **about):
                by_shard[getattr(item, "shard", 0)].append(item)
        job = pickle.loads(pickle.dumps(self.job))
        for shard, messages in by_shard.items():
            reports += score(job, _shuffled(messages), self.states[shard])
        *outcomes, progress = decide(job, _shuffled(reports), self.states["decider"])
        return outcomes, progress

    def alerts(self, *files, **about):
        return [alert for outcome in self.micro_batch(*files, **about)[0] for alert in outcome.alerts]

    def alerts_file_by_file(self, files):
        return [alert for text in files for alert in self.alerts(text)]


def _shuffled(messages):
    return pickle.loads(pickle.dumps(random.Random(0).sample(messages, len(messages))))


def prepare_for_spark(monkeypatch, folder):
    """Skips the test unless Spark can run."""
    for missing, is_there in {
        "pyspark": find_spec("pyspark"),
        "Java": shutil.which("java"),
        "/proc": Path("/proc/net/tcp").exists(),
    }.items():
        if not is_there:
            pytest.skip(f"{missing} is not installed")
    monkeypatch.setattr(waiting, "LIMIT_S", 180)
    monkeypatch.setenv("SPARK_LOCAL_IP", LOOPBACK)
    # These JVMs do not live long enough for the optimising compiler to pay.
    java = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={folder}"
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", java)


@contextmanager
def only_on_loopback(pids):
    """Watches what these processes and their descendants listen on. The list may grow meanwhile."""
    seen, done = set(), threading.Event()

    def look():
        while not done.wait(0.5):
            seen.update(listening_addresses(*pids))

    watcher = threading.Thread(target=look)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert seen == {LOOPBACK}
