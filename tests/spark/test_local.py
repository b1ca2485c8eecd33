"""Real Spark, as `local[2]`. A JVM is slow to start, so each test makes the most of one."""

import json
import signal
import subprocess
import sys

import pytest

from streamdet._commands import synthetic
from streamdet._text.moments import rfc3339
from support.decoding import T0
from support.spark import PLUGIN, hourly_logs, land, only_on_loopback, prepare_for_spark
from support.spark_cluster import family, kill_family
from support.tutorials import HUNTER, STAGED, TUNNELLER, access_lines, dnsmasq_lines, documented, stager_logs
from support.waiting import wait_for

USERS_PROGRAM = """
import json, os, sys
from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession, functions
from streamdet.spark import detect
from streamdet.spark._query import shuffle_key

spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate()
found = {"alerts": []}

def run(shards):
    lines = spark.readStream.option("maxFilesPerTrigger", 2).text("logs")
    keep = lambda alerts, _: found["alerts"].extend(row.asDict(True) for row in alerts.collect())
    writer = detect(lines, shards=shards, seed=7).writeStream.foreachBatch(keep).trigger(availableNow=True)
    writer.start(checkpointLocation="checkpoint").awaitTermination()

run(shards=1)
os.rename("later/conn.9.log", "logs/conn.9.log")
try:
    run(shards=2)
except StreamingQueryException as error:
    found["refusal"] = str(error)
keys = [functions.lit(shuffle_key(shard, 5)) for shard in range(5)]
found["partitions"] = spark.range(1).select([functions.pmod(functions.hash(key), 5) for key in keys]).first()
json.dump(found, sys.stdout)
"""


@pytest.fixture(autouse=True)
def _spark(monkeypatch, tmp_path):
    prepare_for_spark(monkeypatch, tmp_path)


def test_detect_with_one_shard_raises_the_incidents_of_scan_and_refuses_a_second_shard(cli, tmp_path):
    *logs, later = hourly_logs()
    files = [land(tmp_path / "logs", number, text) for number, text in enumerate(logs)]
    land(tmp_path / "later", 9, later)

    program = subprocess.Popen([sys.executable, "-c", USERS_PROGRAM], cwd=tmp_path, stdout=subprocess.PIPE)
    try:
        with only_on_loopback([program.pid]):
            scanned = cli("scan", *files, "--seed", 7).rows
            found = json.loads(program.communicate(timeout=400)[0])
    finally:
        if program.poll() is None:
            kill_family(program.pid)

    openings = [alert for alert in found["alerts"] if alert["id"] == alert["incident"]]
    assert len(scanned) >= 3
    assert sorted((one["id"], one["time"], one["entity"]) for one in openings) == sorted(
        (one["id"], one["time"], one["entity"]) for one in scanned
    )
    for alert in found["alerts"]:
        whole = json.loads(alert["json"])
        assert None not in alert.values()
        assert (alert["detectors"], json.loads(alert["record"])) == (whole["detectors"], whole["record"])
        assert alert["reasons"][0]["feature"] == whole["reasons"][0]["feature"]
        assert (
            [one["summary"] for one in alert["findings"]]
            == [one["summary"] for one in whole["findings"]]
            != []
        )
    assert "a shard count of 1, not 2" in found["refusal"]
    assert found["partitions"] == [0, 1, 2, 3, 4]


def land_together(folder, name, texts):
    """So that one micro-batch takes them all."""
    for number, text in enumerate(texts):
        land(folder.with_name(name), number, text)
    folder.with_name(name).rename(folder / name)


def test_watch_with_plugin_files_and_training_learns_quietly_alerts_stops_cleanly_and_goes_on(
    cli, daemon, scan_log, tmp_path
):
    logs, folder, state = hourly_logs(), tmp_path / "logs", tmp_path / "state"
    queries, visits = dnsmasq_lines(), access_lines()
    # Signs fade, so these two come at the time where the second run begins.
    request, handshake = stager_logs(at=T0 + 10 * 1402)
    history = [*logs[:2], "".join(queries[:2400]), "".join(visits[:1402])]
    for number, text in enumerate(history):
        land(folder, number, text)
    watch = ["watch", folder, "--spark", "local[2]", "--state", state]
    flags = ["--shards", 2, "--set", "detectors.spikes.gain=2"]
    flags += ["--train", scan_log, "--label", "label", "--positive", "scan"]
    for number, source in enumerate((PLUGIN, *map(documented, ("Queries", "BackupHunt", "ShellFetch")))):
        (plugin := tmp_path / f"plugin{number}.py").write_text(source)
        flags += ["--plugin", plugin]

    job = daemon(*watch, *flags)
    with only_on_loopback([job.process.pid]):
        job.says("alerting on new files")
        assert cli("mute", "--entity", synthetic.GUESSER, "--state", state).status == 0
        job.says("heeding 0 verdicts and 1 mute")
        land_together(folder, "new", [logs[2] + "a torn line\n" + logs[3], request])
        alert = job.alerts_on(synthetic.SWEEPER)
    processes = family(job.process.pid)
    result = job.end(signal.SIGTERM)

    assert {"spikes", "mfl"} <= alert["detectors"].keys()
    assert min(row["time"] for row in result.rows) >= rfc3339(synthetic.START + 2 * 3600)
    assert {synthetic.GUESSER, STAGED}.isdisjoint(row["entity"] for row in result.rows)
    assert result.status == 0
    assert all(line.startswith("streamdet: ") for line in result.err.splitlines()), result.err
    assert "rejected 1 line" in result.err
    wait_for(lambda: not family(*processes))

    (status,) = cli("status", "--state", state, "--json").rows
    lines = "".join((*history, *logs[2:4], request)).splitlines()
    assert (status["good"], status["rejected"]) == (sum(not line.startswith("#") for line in lines), 1)
    assert status["shard_state_bytes"].keys() == {"0", "1"}
    assert synthetic.SWEEPER in cli("explain", alert["id"], "--state", state).out
    refused = cli(*watch, "--shards", 3)
    assert (refused.status, "a shard count of 2, not 3" in refused.err) == (2, True)

    land_together(folder, "later", ["".join(queries[2400:]), "".join(visits[1402:]), handshake])
    result = daemon(*watch, *flags, "--once").end()

    alerts = {row["entity"]: row for row in result.rows}
    assert (result.status, alerts.keys()) == (0, {STAGED, HUNTER, TUNNELLER}), result.err
    assert [one["behaviour"] for one in alerts[STAGED]["findings"]] == ["shell_fetch", "old_tls"]
    assert alerts[TUNNELLER]["record"]["name"].endswith(".tunnel.net")
    (hunt,) = cli("incidents", "--entity", HUNTER, "--state", state).rows
    assert "asked for 40 backup files" in hunt["summary"]
