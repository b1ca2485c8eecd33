"""A state directory of version 2, as the script in fixtures/ left it. If this fails, write a migration."""

from pathlib import Path

import pytest

from fixtures.make_state_v2 import ARCHIVE, HELD, INFECTED, MOVED, SCANNERS
from support.sources import append
from support.state import unpack


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(ARCHIVE)


def test_its_incidents_verdict_and_mute_can_be_read(cli, state):
    incidents = {one["entity"]: one for one in cli("incidents", "--json", "--state", state).rows}
    assert incidents[INFECTED]["verdict"] == "bad"
    assert incidents[HELD]["held"]
    assert incidents[SCANNERS[0]]["hosts"] == SCANNERS[:2]
    assert "10.9.9.0/24" in cli("mute", "--list", "--state", state).out


def test_its_outbreak_case_and_digest_go_on(cli, state):
    ids = {one["entity"]: one["id"] for one in cli("incidents", "--json", "--state", state).rows}
    for log in (logs := sorted(Path().glob("*.log"))):
        append(log, Path(f"{log}.rest").read_bytes())
    result = cli("watch", *logs, "--once", "--state", state, "--budget", 1, "--set", "keep_for=36500d")

    assert "warning" not in result.err
    outbreak, theft, digest = result.rows
    assert (outbreak["incident"], outbreak["hosts"]) == (ids[SCANNERS[0]], SCANNERS)
    assert (theft["incident"], theft["entity"], theft["severity"]) == (ids[INFECTED], MOVED, "critical")
    assert HELD in digest["summary"]
