"""`kill -9`, and disks and sinks that stop taking data."""

import json
import os
import resource
import shutil
import signal
import sys

import pytest

from support.sources import append
from support.traffic import HEADER, QUICK, ROWS, SCAN_ROWS, USUAL, counts, saved, scan_from, status_when


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "conn.log"
    path.write_bytes(HEADER + USUAL)
    return path


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def test_a_killed_daemon_goes_on_in_mid_line_and_mid_incident_without_a_warm_up(daemon, cli, log, state):
    arguments = ("watch", log, "--from-start", "--state", state, *QUICK)
    first = daemon(*arguments)
    ongoing, new = scan_from("10.9.0.1"), scan_from("10.9.0.2", after_s=30)
    cut = ongoing.index(b"\n", len(ongoing) * 3 // 4) - 9
    append(log, ongoing[:cut])
    opening = first.alerts_on("10.9.0.1")
    saved(state, len(ROWS) + ongoing[:cut].count(b"\n"))
    first.end(signal.SIGKILL)

    append(log, ongoing[cut:])
    log.rename(f"{log}.1")
    log.write_bytes(new)  # no header, and too few rows for a warm-up
    second = cli(*arguments, "--once")
    assert "in earlier runs" in second.err
    assert "warm" not in second.err.replace(str(log), "")
    assert "10.9.0.2" in [alert["entity"] for alert in second.rows]
    assert {one["incident"] for one in second.rows if one["entity"] == "10.9.0.1"} <= {opening["id"]}
    assert counts(state) == (len(ROWS) + 2 * SCAN_ROWS, len(ROWS) + 2 * SCAN_ROWS, 0)
    assert saved(state, 0)["unread_bytes"] == 0
    incidents = cli("incidents", "--json", "--state", state).rows
    assert sorted(one["entity"] for one in incidents) == ["10.9.0.1", "10.9.0.2"]


def test_a_kill_between_sending_an_alert_and_noting_it_repeats_the_same_alert(daemon, cli, log, state):
    append(log, scan_from("10.9.0.1"))
    sink = log.with_name("alerts")
    arguments = ("watch", log, "--from-start", "--state", state, *QUICK, "--sink")
    killed = daemon(*arguments, f"exec:sh -c 'cat >{sink}; kill -9 $PPID'#name=out").end()
    assert killed.status == -signal.SIGKILL
    assert cli(*arguments, f"{sink}#name=out", "--once").status == 0
    sent, repeated, *others = map(json.loads, sink.read_text().splitlines())
    assert sent == repeated
    assert sent["id"] not in [alert["id"] for alert in others]
    assert counts(state) == (len(ROWS) + SCAN_ROWS, len(ROWS) + SCAN_ROWS, 0)


IDLE_DETECTOR = """
import streamdet

class Idle(streamdet.Detector):
    name = "idle"
"""


@pytest.fixture
def arguments(log, state):
    return "watch", log, "--from-start", "--state", state, *QUICK


@pytest.fixture
def patched_daemon(daemon, arguments, log, state):
    """Starts one with these patches, and appends a scan once it has saved the log."""

    def start(patches):
        (plugin := log.with_name("patches.py")).write_text(patches + IDLE_DETECTOR)
        started = daemon(*arguments, "--plugin", plugin)
        saved(state, len(ROWS))
        append(log, scan_from("10.9.0.1"))
        return started

    return start


ALWAYS_BUSY = """
from streamdet._daemon.commit import committer

record = committer.StateCommitter.record

def record_with_no_commit_due(self, piece, outcome):
    self._wait_s = 3600 if self._has_checkpoint else 0
    record(self, piece, outcome)

committer.StateCommitter.record = record_with_no_commit_due
committer._BUSY_RECORDS, committer._HEARTBEAT_S = 1, 3600
"""


def test_an_alert_that_was_stored_alone_is_kept_and_not_raised_again(patched_daemon, arguments, cli, state):
    first = patched_daemon(ALWAYS_BUSY)
    alert = first.alerts_on("10.9.0.1")
    first.end(signal.SIGKILL)
    assert counts(state)[0] == len(ROWS)
    assert [one["id"] for one in cli("incidents", "--json", "--state", state).rows] == [alert["id"]]

    second = cli(*arguments, "--once")
    assert {one["id"] for one in second.rows} <= {alert["id"]}  # its delivery may not have been noted
    assert counts(state) == (len(ROWS) + SCAN_ROWS, len(ROWS) + SCAN_ROWS, 0)
    (incident,) = cli("incidents", "--json", "--state", state).rows
    assert incident["id"] == alert["id"]
    assert SCAN_ROWS / 2 < incident["count"] <= SCAN_ROWS


DIES_IN_A_COMMIT = """
import os, signal
import streamdet
from streamdet._daemon.commit.run_status import RunStatusPart

write = RunStatusPart.write

def write_and_die(self, database):
    write(self, database)
    if database.value("SELECT count(*) FROM incidents"):
        os.kill(os.getpid(), signal.SIGKILL)

RunStatusPart.write = write_and_die

@streamdet.hookimpl
def streamdet_detectors():
    return []
"""


def test_a_kill_inside_a_commit_leaves_none_of_it_and_has_sent_nothing(daemon, cli, log, state):
    arguments = ("watch", log, "--from-start", "--once", "--state", state, *QUICK)
    cli(*arguments)
    append(log, scan_from("10.9.0.1"))
    (plugin := log.with_name("dies.py")).write_text(DIES_IN_A_COMMIT)
    killed = daemon(*arguments, "--plugin", plugin).end()
    assert (killed.status, killed.out) == (-signal.SIGKILL, "")
    assert counts(state)[0] == len(ROWS)
    assert {alert["entity"] for alert in cli(*arguments).rows} == {"10.9.0.1"}
    assert counts(state) == (len(ROWS) + SCAN_ROWS, len(ROWS) + SCAN_ROWS, 0)


DIES_AFTER_ITS_SECOND_EARLY_WRITE = """
import os, signal
from streamdet._daemon.commit import committer

committer._BUSY_RECORDS = committer._BULKY_RECORDS = 1
write, early = committer.StateCommitter._write, []

def write_or_die(self, prune):
    early.extend(self._early[:1])
    if len(early) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    write(self, prune=prune)

committer.StateCommitter._write = write_or_die
"""


def test_a_kill_between_an_early_write_and_its_commit_counts_nothing_twice(
    patched_daemon, arguments, cli, log, state
):
    first = patched_daemon(DIES_AFTER_ITS_SECOND_EARLY_WRITE)
    saved(state, len(ROWS) + SCAN_ROWS)
    append(log, scan_from("10.9.0.2"))
    assert first.end().status == -signal.SIGKILL
    assert counts(state)[0] == len(ROWS) + SCAN_ROWS

    cli(*arguments, "--once")
    assert counts(state) == (len(ROWS) + 2 * SCAN_ROWS, len(ROWS) + 2 * SCAN_ROWS, 0)
    (host,) = cli("host", "10.9.0.2", "--json", "--state", state).rows
    assert sum(hour["calls_out"] for hour in host["hours"]) == SCAN_ROWS


EARLY_WRITE_ENDS_ONLY_WHEN_WAITED_FOR = """
from concurrent.futures import Future
from streamdet._daemon.commit import committer, hosts

committer._BUSY_RECORDS = committer._BULKY_RECORDS = 1
committer._LONGEST_WAIT_S, stuck, wait = 0.5, Future(), committer.wait
hosts.HostsPart.write_early = lambda self, database: stuck
committer.wait = lambda jobs: wait(set(jobs) - {stuck})
"""


def test_an_early_write_that_is_stuck_does_not_put_off_its_commit_for_ever(patched_daemon, state):
    patched_daemon(EARLY_WRITE_ENDS_ONLY_WHEN_WAITED_FOR)
    saved(state, len(ROWS) + SCAN_ROWS)
    assert counts(state) == (len(ROWS) + SCAN_ROWS, len(ROWS) + SCAN_ROWS, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_alerts_go_on_while_state_cannot_be_saved_and_saving_recovers(daemon, cli, log, state):
    arguments = ("watch", log, "--from-start", "--state", state, *QUICK)
    watch = daemon(*arguments)
    saved(state, len(ROWS))
    # Unlike permissions, this stops root too. Pipes are not affected.
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    append(log, scan_from("10.9.0.1"))
    watch.says("CANNOT SAVE STATE")
    watch.alerts_on("10.9.0.1")
    assert counts(state) == (len(ROWS), len(ROWS), 0)
    resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, usual)
    watch.says("being saved .* again")
    assert counts(state) == (len(ROWS) + SCAN_ROWS, len(ROWS) + SCAN_ROWS, 0)

    away = state.rename(state.with_name("away"))
    append(log, scan_from("10.9.0.2", after_s=30))
    watch.says("(?s)again.*CANNOT SAVE STATE")
    result = watch.end(signal.SIGTERM)
    assert result.status == 1
    assert "It is intact" in result.err
    shutil.move(away, state)
    assert cli(*arguments, "--once").status == 0
    assert counts(state) == (len(ROWS) + 2 * SCAN_ROWS, len(ROWS) + 2 * SCAN_ROWS, 0)
    assert len(cli("incidents", "--json", "--state", state).rows) == 2


def test_a_blocked_sink_stops_the_reading_but_not_sigterm_and_its_alerts_are_kept(daemon, log, state):
    append(log, USUAL * ((40 << 20) // len(USUAL)))
    reader, writer = os.pipe()
    eager = ("--no-group", "--threshold", 0.9, "--sink", "-#queue_size=5")
    watch = daemon("watch", log, "--from-start", "--state", state, *QUICK, *eager, stdout=writer)
    os.close(writer)
    status_when(state, lambda now: now["undelivered"])
    assert watch.end(signal.SIGTERM).status == 0
    os.close(reader)
    after = status_when(state, lambda now: not now["running"])
    assert after["good"] < log.read_bytes().count(b"\n") / 4
    assert after["unread_bytes"] > log.stat().st_size / 2
    assert after["undelivered"]["stdout"]
