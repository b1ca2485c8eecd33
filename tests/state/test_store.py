"""The database: its safety, its bounds and its versions."""

import sqlite3
import stat
import time
from contextlib import closing

import pytest

from streamdet._commands.synthetic import START
from streamdet._state import incidents, retention, schema, traffic, verdicts
from streamdet._state.activity import MAX_NAMES, MAX_STEPS, Activity
from streamdet._state.database import own, visit
from streamdet._state.recording import MAX_SAMPLES
from support.state import PLACE, alert, store

COMMANDS = ["incidents", "status", "explain aa11", "feedback aa11 ok", "mute 10.0.0.1", "report", "watch -"]


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def ids(directory):
    with visit(directory) as database:
        return {one.id[:4] for one in incidents.select(database, incidents.Selection())[0]}


def run_sql(directory, statement):
    with closing(sqlite3.connect(directory / "state.db")) as connection:
        connection.execute(statement)


SPOILERS = {
    "newer": (lambda path: run_sql(path.parent, "PRAGMA user_version = 99"), "newer streamdet"),
    "foreign": (lambda path: run_sql(path.parent, "PRAGMA application_id = 7"), "damaged"),
    "garbage": (lambda path: path.write_bytes(b"not a database" * 500), "damaged"),
    "emptied": (lambda path: path.write_bytes(b""), "damaged"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
}


@pytest.mark.parametrize("how", SPOILERS)
def test_a_spoiled_directory_is_named_and_left_untouched(cli, state, how):
    spoil, message = SPOILERS[how]
    spoil(state / "state.db")
    (state / "lock").unlink()
    before = contents(state)
    for command in COMMANDS:
        result = cli(*command.split(), "--state", state)
        assert (result.status, result.out) == (2, ""), command
        assert message in result.err
        assert contents(state) == before, command


def test_a_missing_directory_is_not_made_by_the_commands_that_read_it(cli, tmp_path):
    for command in (one for one in COMMANDS[:-1] if not one.startswith("mute 1")):
        result = cli(*command.split(), "--state", tmp_path / "typo")
        assert result.status == 2
        assert "does not exist" in result.err
    assert not list(tmp_path.iterdir())


def test_the_files_are_private_and_a_second_owner_is_refused(cli, state):
    with own(state) as database:
        assert database.value("PRAGMA journal_mode") == "wal"
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in state.iterdir()}
        second = cli("watch", "-", "--state", state)
    assert modes == dict.fromkeys(["lock", "state.db", "state.db-wal", "state.db-shm"], 0o600)
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    assert second.status == 2
    assert "another streamdet (process" in second.err


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(cli, state, monkeypatch):
    version, step = len(schema.MIGRATIONS), ("CREATE TABLE later (x)",)
    monkeypatch.setattr("streamdet._state.database.MIGRATIONS", [*schema.MIGRATIONS, (*step, "NONSENSE")])
    assert cli("incidents", "--state", state).status == 2
    monkeypatch.setattr("streamdet._state.database.MIGRATIONS", [*schema.MIGRATIONS, step])
    assert len(ids(state)) == 3
    with visit(state) as database:
        assert database.value("PRAGMA user_version") == version + 1
        assert database.value("SELECT count(*) FROM later") == 0


@pytest.mark.parametrize(
    ("later_s", "most", "left"), [(0, 1, {"aa11", "bb33"}), (3600, 100, {"aa11"})], ids=["number", "age"]
)
def test_retention_never_drops_a_verdict_or_its_examples(state, later_s, most, left):
    with visit(state, writes=True) as database:
        verdicts.give(database, "aa11".ljust(16, "0"), bad=False)
        retention.prune(database, now=time.time() + later_s, keep_for_s=600, keep_incidents=most)
        ((_, _, examples),) = verdicts.every(database)
        assert database.value("SELECT count(DISTINCT incident) FROM samples") == len(left)
    assert ids(state) == left
    assert len(examples) == 2


def test_a_verdict_does_not_cover_what_its_incident_does_later(state):
    incident = "aa11".ljust(16, "0")
    with visit(state, writes=True) as database:
        verdicts.give(database, incident, bad=False)
    store(state, alert("f022", incident=incident, time=START + 900, evidence=500.0))
    with visit(state) as database:
        assert [example["of"][:4] for example in verdicts.every(database)[0][2]] == ["aa11", "f011"]


def test_samples_keep_the_first_the_last_the_strongest_and_a_spread(tmp_path):
    shared = {"incident": "a" * 16}
    moments = [
        alert(f"{n:04x}", **shared, time=START + 300 * n, evidence=9.0 + (n == 77), record={"n": n})
        for n in range(200)
    ]
    with visit(store(tmp_path, *moments)) as database:
        kept = [record["n"] for record in incidents.records(database, incidents.find(database, "aaaa"))]
    assert len(kept) == MAX_SAMPLES
    assert {0, 77, 199} <= set(kept)
    assert {n // 25 for n in kept} == set(range(8))


def test_activity_stays_bounded_and_loses_no_record():
    activity = Activity()
    for n in range(1000):
        activity.add([(60 * n, 2, n / 100)], [("busy", 1), (f"peer {n}", 1)], [])
    assert len(activity.steps) <= MAX_STEPS
    assert sum(records for _, records, _ in activity.steps) == 2000
    assert (len(activity.peers), activity.peers["busy"]) == (MAX_NAMES, 1000)


def test_a_replay_that_opens_an_incident_at_another_record_joins_it(cli, state):
    store(state, alert("cc44", time=START + 5, behaviour="scan"))
    store(state, alert("dd55", time=START + 5, behaviour="scan"), fields=PLACE | {"dst": "192.0.2.77"})
    assert ids(state) == {"aa11", "aa22", "bb33", "dd55"}
    assert cli("explain", "cc44", "--json", "--state", state).rows[0]["id"].startswith("aa11")


def test_lifetime_totals_survive_the_folding_of_old_readings(state):
    with visit(state, writes=True) as database:
        for n in range(1500):
            traffic.count_lines(database, f"input {n}", 3, 2, 1)
            if n % 200 == 0:
                traffic.fold_old_readings(database)
        assert database.value("SELECT count(*) FROM readings") < 1200
        assert traffic.line_totals(database) == {"good": 4500, "skipped": 3000, "rejected": 1500}
