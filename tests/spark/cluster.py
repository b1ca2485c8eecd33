"""A standalone master with two workers. It takes minutes, so only `make test-cluster` runs it."""

import json

from streamdet._commands import synthetic
from support.spark import ATTACKERS, Stages, hourly_logs, job_of, land, only_on_loopback, prepare_for_spark
from support.spark_cluster import family, kill_family, standalone
from support.waiting import wait_for


def test_killing_a_worker_and_then_the_driver_loses_no_alert_and_repeats_keep_their_id(
    cli, daemon, monkeypatch, tmp_path
):
    prepare_for_spark(monkeypatch, tmp_path)
    logs, folder, state = hourly_logs(), tmp_path / "logs", tmp_path / "state"
    expected = [alert.to_dict() for alert in Stages(job_of(shards=2)).alerts_file_by_file(logs)]
    assert {alert["entity"] for alert in expected} >= ATTACKERS

    watched = []
    with standalone(tmp_path / "cluster") as cluster, only_on_loopback(watched):
        workers = [cluster.add_worker(), cluster.add_worker()]
        watch = ["watch", folder, "--spark", cluster.url, "--shards", 2, "--state", state, "--from-start"]
        watch += ["--set", "spark_batch_bytes=1"]  # one file in each micro-batch
        for number in (0, 1):
            land(folder, number, logs[number])
        driver = daemon(*watch)
        watched += [*cluster.pids, driver.process.pid]
        driver.says("micro-batch 1:")
        assert all(len(family(worker.pid)) > 2 for worker in workers), "each worker should be running Python"

        # The worker goes in the middle of a micro-batch, with a shard's state and its part of the shuffle.
        land(folder, 2, logs[2])
        wait_for((state / "spark/offsets/2").exists)
        kill_family(workers[0].pid)
        assert not (state / "spark/commits/2").exists()
        driver.says("Lost executor")
        driver.says("micro-batch 2:")

        # The driver goes after an alert has left and before Spark's commit. If that won the race, undo it.
        land(folder, 3, logs[3])
        repeated = driver.alerts_on(synthetic.SWEEPER)
        kill_family(driver.process.pid)
        before = driver.end().rows
        for name in ("3", ".3.crc"):
            (state / "spark/commits" / name).unlink(missing_ok=True)

        land(folder, 4, logs[4])
        driver = daemon(*watch, "--once")
        watched.append(driver.process.pid)
        wait_for(lambda: driver.process.poll() is not None, lambda: "".join(driver.err))
        after = driver.end()

    assert after.status == 0, after.err
    assert "micro-batch 3:" in after.err
    assert repeated in after.rows
    assert distinct(before + after.rows) == distinct(expected)
    records = sum(not line.startswith("#") for text in logs for line in text.splitlines())
    assert cli("status", "--state", state, "--json").rows[0]["good"] == records


def distinct(alerts):
    """Whole alerts, so a repeat that differs in its id, or in anything else, stands out."""
    return {json.dumps(alert, sort_keys=True) for alert in alerts}
