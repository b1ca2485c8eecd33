"""`watch` and `scan` with a state directory."""

import signal

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import SCANNER, START, SWEEPER
from streamdet._state import traffic
from streamdet._state.database import visit
from support.waiting import wait_for

QUICK = ("--detector", "tail")


@pytest.fixture
def ask(cli, tmp_path):
    return lambda *arguments: cli(*arguments, "--state", tmp_path / "state")


def test_scan_records_what_it_lists_and_a_replay_changes_nothing(ask, scan_log, tmp_path):
    def everything():
        with visit(tmp_path / "state") as database:
            minutes = traffic.minutes(database)
        stories = [ask("explain", row["id"], "--json").rows[0] for row in ask("incidents").rows]
        return stories, minutes, ask("status", "--json").rows[0]["good"]

    listed = ask("scan", scan_log, *QUICK).rows
    stories, minutes, good = first = everything()
    assert [{name: story[name] for name in listed[0]} for story in stories] == listed
    assert stories[0]["entity"] == SCANNER
    assert sum(step["records"] for step in stories[0]["timeline"]) > 200
    assert max(stories[0]["peers"].values()) > 200
    assert sum(records for _, records, _ in minutes) == good == scan_log.read_text().count("\n1")
    ask("watch", scan_log, "--once", "--from-start", *QUICK)
    assert everything() == first


def test_totals_add_up_over_different_inputs(ask, tmp_path):
    for number in (1, 2):
        log = tmp_path / f"{number}.csv"
        log.write_text("a,b\n" + "".join(f"{n},{n % 7}\n" for n in range(50)) + "1,2,3\n")
        assert ask("scan", log, *QUICK).status == 0
    (status,) = ask("status", "--json").rows
    assert [status[name] for name in ("good", "skipped", "rejected", "running")] == [100, 2, 2, False]
    assert "warming up, 50 of" in ask("status").out


def test_without_state_nothing_is_written(cli, scan_log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("scan", scan_log, *QUICK).rows
    assert not list(tmp_path.iterdir())


def test_an_ok_reaches_the_engine_of_the_next_run(ask, scan_log):
    before = ask("scan", scan_log, *QUICK).rows
    for row in before:
        ask("feedback", row["id"], "ok")
    after = ask("scan", scan_log, *QUICK).rows
    assert max((row["evidence"] for row in after), default=0) < before[0]["evidence"] / 2


def test_retention_follows_the_config(ask, scan_log):
    alerts = ask(
        "scan", scan_log, *QUICK, "--no-group", "--threshold", 0.999, "--set", "keep_incidents=7"
    ).rows
    assert len(alerts) > len(ask("incidents").rows) == 7


def test_a_running_daemon_heeds_mutes_and_verdicts_and_survives_a_kill(ask, daemon, tmp_path):
    def status():
        return ask("status", "--json").rows[0]

    watch = daemon("watch", *QUICK, "--state", tmp_path / "state")
    watch.write(synthetic.zeek_log(synthetic.ordinary(hours=2, hosts=15)))
    watch.says("warm-up is over")
    assert ask("mute", SCANNER).status == 0
    watch.says("1 mute in force")
    for at, source in ((7200, SCANNER), (7300, SWEEPER)):
        watch.write(synthetic.zeek_rows(synthetic.port_scan(START + at, src=source, ports=3000)))
    assert ask("feedback", watch.alerts_on(SWEEPER)["id"], "bad").status == 0
    wait_for(lambda: status()["in_use"] == {"verdicts": 1, "mutes": 1})
    assert status()["pid"] == watch.process.pid

    assert SCANNER not in watch.end(signal.SIGKILL).out
    assert not status()["running"]
    assert {row["entity"] for row in ask("incidents", "--muted").rows} == {SCANNER}


def test_status_claims_no_log_time_for_a_table_without_times(ask, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 11}\n" for n in range(300)))
    ask("scan", tmp_path / "t.csv", "--detector", "tail")
    assert "fitted 50 records ago" in ask("status").out
