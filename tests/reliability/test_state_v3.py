"""A state directory of version 3, as the script in fixtures/ left it. If this fails, write a migration."""

from pathlib import Path

import pytest

from fixtures.make_state_v2 import INFECTED, MOVED
from fixtures.make_state_v3 import ARCHIVE, NOTE
from support.sources import append
from support.state import unpack


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(ARCHIVE)


def test_its_hosts_note_and_other_parties_can_be_read(cli, state):
    (peer,) = cli("host", "203.0.113.1", "--json", "--state", state).rows
    assert [one["entity"] for one in peer["callers"]] == [INFECTED]
    (incident,) = cli("incidents", "--entity", "203.0.113.1", "--json", "--state", state).rows
    assert (incident["entity"], incident["verdict"], incident["note"]) == (INFECTED, "bad", NOTE)


def test_its_case_and_its_memory_of_hosts_go_on(cli, state):
    for log in (logs := sorted(Path().glob("*.log"))):
        append(log, Path(f"{log}.rest").read_bytes())
    for_ever = ("--set", "keep_for=36500d", "--set", "keep_hosts_for=36500d")
    result = cli("watch", *logs, "--once", "--state", state, "--budget", 1, *for_ever)

    assert "warning" not in result.err
    assert [one["entity"] for one in result.rows if one["severity"] == "critical"] == [MOVED]
    for peer, caller in (("203.0.113.1", INFECTED), ("dropzone.top", MOVED)):
        (host,) = cli("host", peer, "--json", "--state", state).rows
        assert [one["entity"] for one in host["callers"]] == [caller]
