"""What the driver keeps in the state directory."""

import pytest

from streamdet._daemon.commit.committer import open_committer
from streamdet._daemon.config.schema import Config
from streamdet._state import traffic
from support.spark import Stages, hourly_logs, job_of

pytest.importorskip("pyarrow")

from streamdet.spark._driver_state import DriverState


def test_a_micro_batch_that_is_repeated_after_a_restart_is_counted_once(cli, tmp_path):
    job = job_of()
    outcomes, progress = Stages(job).micro_batch(*hourly_logs()[:2])
    views = []
    for _ in range(2):
        with open_committer(Config(state=str(tmp_path)), "watch", ["logs"]) as committer:
            DriverState(committer, job, "logs", from_start=True).store_batch("query/0", outcomes, progress)
            activity = committer.database.value("SELECT activity FROM incidents")
            views.append((activity, traffic.minutes(committer.database)))
    assert views[0] == views[1]
    assert all(views[0])
    assert cli("status", "--state", tmp_path, "--json").rows[0]["good"] == progress.good
    assert cli("report", "--state", tmp_path, "--output", tmp_path / "report.html").status == 0


def test_a_restart_does_not_take_files_that_came_meanwhile_for_history(tmp_path):
    def start(then=lambda driver: None):
        with open_committer(Config(state=str(tmp_path)), "watch", ["logs"]) as committer:
            driver = DriverState(committer, job_of(), "logs", from_start=False)
            quiet_before = driver.begin_query().quiet_before
            then(driver)
            return quiet_before

    assert start() == start(then=DriverState.end_learning) > 0
    assert start() == 0


def test_the_shard_count_is_free_until_spark_has_started(tmp_path):
    for shards in (2, 3):
        with open_committer(Config(state=str(tmp_path)), "watch", ["logs"]) as committer:
            assert not DriverState(committer, job_of(shards=shards), "logs", from_start=True).has_records
