"""A state directory of version 1, as the scripts in fixtures/ left it. If this fails, write a migration."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fixtures import make_state_v1_kinds
from fixtures.make_state_v1 import ARCHIVE
from streamdet._commands.synthetic import SCANNER, SWEEPER
from streamdet._engine.checkpoint.store import Store
from streamdet._engine.settings import Span
from streamdet._state import checkpoints
from streamdet._state.database import visit
from support.engine import batches_of, new_engine
from support.sources import append
from support.spark import job_of
from support.state import unpack
from support.traffic import counts

# Version 1 ranked these, and kept ssh.log as the table `zeek-ssh`. Nothing ranks them now.
UNRANKED = {"ssh.log": "ssh", "eve.log": "other"}


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(ARCHIVE)


@pytest.fixture
def every_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(make_state_v1_kinds.ARCHIVE)


@pytest.fixture
def stores(monkeypatch):
    opened, open_store = [], Store.open
    monkeypatch.setattr(Store, "open", lambda self, saved: opened.append(self) or open_store(self, saved))
    return opened


def test_its_incidents_verdict_and_mute_can_be_read(cli, state):
    incidents = {one["entity"]: one for one in cli("incidents", "--json", "--state", state).rows}
    assert incidents[SWEEPER]["verdict"] == "bad"
    assert SCANNER in cli("explain", incidents[SCANNER]["id"], "--state", state).out
    assert "10.9.9.0/24" in cli("mute", "--list", "--state", state).out


def test_watch_goes_on_from_it(cli, state, stores):
    logs = [Path("conn.log"), Path("auth.log")]
    shared = logs[1].read_text().count("\n")
    for log in logs:
        append(log, Path(f"{log}.rest").read_bytes())
    append(logs[1], logs[1].read_bytes().splitlines()[-1].partition(b"sshd")[0] + b"cron: no login\n")
    for_ever = ("--set", "keep_for=36500d")
    result = cli("watch", *logs, "--once", "--state", state, "--sink", "alerts#name=pager", *for_ever)

    assert result.status == 0
    assert "warning" not in result.err
    assert "warming up" not in result.err
    assert list(stores[-1]._saved) == [], "these were saved, and nothing took them up"
    records = sum(not line.startswith("#") for log in logs for line in log.read_text().splitlines())
    # `login` goes on from a copy of what `syslog` had learned, so both kinds have those records behind them.
    assert counts(state) == (records, records + shared, 0)
    alerts = [json.loads(line) for line in Path("alerts").read_text().splitlines()]
    # The first two were waiting for their sink, the scan is still one incident, and 10.9.9.9 is muted.
    assert {alert["entity"] for alert in alerts} == {SWEEPER, SCANNER, "10.9.0.1"}
    assert len({alert["incident"] for alert in alerts if alert["entity"] == SCANNER}) == 1


def rest_of(log):
    """The log's batches, and one of the records that follow."""
    text, rest = log.read_text(), Path(f"{log}.rest").read_text()
    batches = batches_of(text + rest, piece=len(text.encode()))
    return batches[:-1], batches[-1]


def features_of(outcome):
    return np.concatenate([run.rows.matrix for run in outcome.runs])


def test_every_kind_counts_on_as_if_this_release_had_read_it_all(every_kind):
    with visit(every_kind) as database:
        blobs = checkpoints.blobs(database)
    upgraded = new_engine()
    upgraded.restore(blobs)
    first = upgraded.checkpoint()
    # Through a save, as a kind may have no new record until after the next restart.
    (upgraded := new_engine()).restore(
        {name: blobs[name] for name in blobs.keys() - first.delete} | first.put
    )
    # Suricata's statistics are only counted.
    upgraded.process([rest_of(Path("eve.log"))[1]])
    assert upgraded.warm_up()["other"] == (400, 0)
    for log in set(Path().glob("*.log")) - {Path("eve.log")}:
        # Read from its start, auth.log has too few logins for the usual warm-up.
        (earlier, rest), unbroken = rest_of(log), new_engine(window=Span(100, "records"))
        unbroken.process(earlier)
        outcome = upgraded.process([rest])
        if log.name in UNRANKED:
            assert (rest.kind, list(outcome.runs)) == (UNRANKED[log.name], [])
            continue
        resumed = features_of(outcome)
        assert len(resumed) == make_state_v1_kinds.LINES_LEFT, log
        np.testing.assert_allclose(
            resumed, features_of(unbroken.process([rest])), atol=1e-5, err_msg=str(log)
        )
    assert len(upgraded.warm_up()) == 10


def test_the_attacks_under_way_in_every_kind_stay_the_incidents_that_they_were(cli, every_kind, stores):
    def incidents():
        return {one["id"]: one["count"] for one in cli("incidents", "--json", "--state", every_kind).rows}

    before, logs = incidents(), sorted(Path().glob("*.log"))
    for log in logs:
        append(log, Path(f"{log}.rest").read_bytes())
    result = cli("watch", *logs, "--once", "--state", every_kind, "--set", "keep_for=36500d")

    assert (result.status, "warning" in result.err, "warming up" in result.err) == (0, False, False)
    # Only logins follow in auth.log, so what is known of its other messages is kept for later.
    assert {name.partition("/")[0] for name in stores[-1]._saved} == {"zeek-ssh", "syslog"}
    after = incidents()
    assert len(before) == 7
    assert after.keys() == before.keys()
    assert all(after[incident] > before[incident] for incident in before)


def test_a_spark_shard_goes_on_exactly(every_kind):
    with zipfile.ZipFile("shard.zip") as archive:
        (shard := job_of().engine()).restore({name: archive.read(name) for name in archive.namelist()})
    (earlier, rest), unbroken = rest_of(Path("conn.log")), new_engine()
    unbroken.process(earlier)
    surprises = [engine.process([rest]).scored[0].surprises() for engine in (shard, unbroken)]
    assert surprises[0].max() > 5
    np.testing.assert_allclose(*surprises, atol=1e-3)
