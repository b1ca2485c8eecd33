"""The commands that work on a state directory."""

import shlex
import subprocess
import sys
import time

import pytest

from streamdet._api.alert import Reason
from streamdet._commands import synthetic
from streamdet._state import mutes
from streamdet._state.activity import Activity
from streamdet._state.database import visit
from streamdet._text.moments import rfc3339
from support.state import PLACE, alert, store


@pytest.fixture
def ask(cli, state):
    return lambda line: cli(*shlex.split(line), "--state", state)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "aa11 bb33 aa22"),
        ("--sort time --limit 2", "bb33 aa22"),
        ("--since 2026-03-03", "bb33 aa22"),
        ("--until 2026-03-03", "aa11 aa22"),
        ("--since '2026-03-02 09:05+01:00' --until 2026-03-02T08:06Z", "aa11"),
        ("--entity 10.0.0.1", "aa11"),
        ("--entity 10.0.0.0/24", "aa11 aa22"),
        ("--entity 2001:DB8:0::7", "bb33"),
        ("--behaviour 'Password guessing'", "aa22"),
        ("--muted", ""),
        ('''--entity "x' OR 1=1 --"''', ""),
    ],
)
def test_incidents_are_filtered_and_ordered(ask, flags, expected):
    result = ask(f"incidents --json {flags}")
    assert (result.status, [row["id"][:4] for row in result.rows]) == (0, expected.split())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("explain aa", "2 incidents match"),
        ("explain 9999", "no incident 9999"),
        ("feedback '*' ok", "is not an id"),
        ("feedback aa11", "say bad or ok"),
        ("feedback aa11 good", "'bad|ok': 'good' is not one of"),
        ("feedback aa11 --undo", "no verdict to undo"),
        ("incidents --since 2026-02-30", "not a real date"),
        ("incidents --since 03/02/2026", "such as 2026-03-02"),
        ("incidents --since 1h --until 2h", "is not before"),
        ("incidents --entity 10.0.0.256", "not an address"),
        ("mute 10.0.0.1:80", "--port"),
        ("mute 10.0.0.0/33", "not an address or a network"),
        ("mute --port 70000", "up to 65535"),
        ("mute 10.0.0.1 --for 7", "with its unit"),
        ("mute 10.0.0.1 --until 2001-01-01", "in the past"),
        ("mute --for 1d", "say what to mute"),
        ("mute '' --port 22", "say what to mute"),
        ("mute --undo 5", "no mute 5"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(ask, state, line, cause):
    before = (state / "state.db").read_bytes()
    result = ask(line)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert (state / "state.db").read_bytes() == before


def test_a_verdict_can_be_given_by_a_follow_up_id_changed_and_undone(ask):
    def judged(verdict):
        return [(row["id"][:4], row["note"]) for row in ask(f"incidents --verdict {verdict}").rows]

    assert ask("feedback F011 ok --note 'our scanner'").status == 0
    ask("feedback aa11 ok")
    assert judged("ok") == [("aa11", "our scanner")]
    assert "in place of ok" in ask("feedback aa11 bad").err
    assert (judged("ok"), judged("bad")) == ([], [("aa11", None)])
    ask("feedback aa11 --undo")
    assert len(judged("none")) == 3


@pytest.mark.parametrize(
    ("rule", "fits"),
    [
        ("10.0.0.1", True),
        ("10.0.*", True),
        ("010.000.000.001", True),
        ("::ffff:10.0.0.1", True),
        ("192.0.2.9", False),
        ("--to 192.0.2.0/24 --port tcp/443", True),
        ("--port 443/udp", False),
        ("--reason Burst", True),
        ("--reason flows 10.0.0.0/8", True),
        ("--reason beacon 10.0.0.0/8", False),
        ("--entity alice", False),
    ],
)
def test_a_mute_fits_when_all_its_parts_do(ask, state, rule, fits):
    assert ask(f"mute {rule}").status == 0
    with visit(state) as database:
        (mute,) = mutes.active(database, time.time())
    assert mute.rule.matches(alert("ee").to_dict(), PLACE) is fits


@pytest.mark.parametrize("column", ["Flow Duration", "bytes-out"])
def test_a_reason_can_be_muted_as_a_tables_header_spells_it(ask, state, column):
    store(state, alert("ee", reasons=(Reason(feature=column, value=9, usual=1),)))
    assert "it fits 1 of the 4" in ask(f"mute --reason '{column}'").err


def test_mutes_are_listed_renewed_undone_and_expire(ask, state):
    ask("mute 10.0.0.1 --note lab")
    ask("mute --port 873")
    ask("mute 10.0.0.1/32 --for 2h")
    listed = [(row["id"], row["note"], bool(row["expires"])) for row in ask("mute --list --json").rows]
    assert listed == [(1, "lab", True), (2, "", False)]
    with visit(state) as database:
        assert [mute.id for mute in mutes.active(database, time.time() + 7300)] == [2]
    ask("mute --undo 2")
    assert ask("mute --text").out.startswith("1  alerts about 10.0.0.1  until")
    assert len(ask("mute").rows) == 1


def test_a_mute_that_looks_like_a_slip_says_so(ask):
    assert "use --to" in ask("mute 192.0.2.9").err
    assert "Those seen are beacon" in ask("mute --reason upload").err


def test_log_text_cannot_drive_the_terminal(ask, state):
    evil = "\x1b]0;owned\x07\nforged"
    hostile = alert("ee", entity=evil, summary=evil, record={evil: evil}, detectors={evil: 0.5})
    store(state, hostile, fields={"dst": evil})
    for line in ("incidents --text", "explain ee", "feedback ee ok"):
        result = ask(line)
        shown = result.out + result.err
        assert "\\u001b]0;owned" in shown
        assert "\x1b" not in shown
        assert "\nforged" not in shown


def test_the_directory_can_come_from_the_config(cli, state, tmp_path):
    (tmp_path / "site.toml").write_text(f'state = "{state}"')
    assert len(cli("incidents", "--config", tmp_path / "site.toml").rows) == 3
    assert "give --state" in cli("incidents").err


def test_the_commands_import_no_numerical_library(state):
    script = """
import sys
from streamdet._cli import run
for line in ("incidents", "status", "explain aa11", "feedback aa11 ok", "mute 10.0.0.1", "report"):
    assert run([*line.split(), "--state", sys.argv[1]]) == 0
sys.exit(str({"numpy", "polars", "sklearn", "numba"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script, state], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1] == "set()"


def test_a_mute_can_come_before_the_first_run_but_not_name_a_behaviour_that_does_not_exist(cli, tmp_path):
    slip = cli("mute", "--reason", "baecon", "--state", tmp_path / "new")
    assert (slip.status, 'Did you mean "beacon"?' in slip.err, list(tmp_path.iterdir())) == (2, True, [])
    assert cli("mute", "--reason", "Password guessing", "--state", tmp_path / "new").status == 0
    assert cli("mute", "--state", tmp_path / "new").rows[0]["reason"] == "password_guessing"


def test_a_very_long_entity_is_cut_for_the_terminal_alone(ask, state):
    store(state, alert("ee", entity="x" * 3000, summary=f"{'x' * 3000} did it"))
    assert ask("incidents --text").out.count("x") < 600
    assert ask("explain ee --json").rows[0]["entity"] == "x" * 3000


def test_a_sweep_shows_its_victims_and_not_the_hosts_ordinary_traffic(cli, tmp_path):
    sweep = [flow for flow in synthetic.attacks(seed=0) if flow.dst_port == 3389]
    (log := tmp_path / "conn.log").write_text(synthetic.zeek_log(synthetic.ordinary(6, 10) + sweep))
    (found,) = cli("scan", log, "--detector", "tail", "--detector", "scan", "--state", tmp_path / "s").rows
    told = cli("explain", found["id"], "--json", "--state", tmp_path / "s").rows[0]
    assert set(told["ports"]) == {"3389/tcp"}
    assert set(told["peers"]) <= {flow.dst for flow in sweep}
    assert {record["id.resp_p"] for record in (told["record"], *told["records"])} == {3389}
    assert (told["last_time"][:16], told["ongoing"]) == (rfc3339(sweep[-1].time)[:16], False)


def test_a_stray_call_hours_later_sets_no_usual_pause():
    assert Activity(times=[0, 150, 9000]).usual_pause_s == 0
    assert Activity(times=[0, 3600, 7200, 10800, 14400]).usual_pause_s == 3600
