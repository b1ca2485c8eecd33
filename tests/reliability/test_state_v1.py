"""A state directory of version 1, as make_state_v1.py left it. If this fails, write a migration."""

import json
import tarfile
from pathlib import Path

import pytest

from fixtures.make_state_v1 import ARCHIVE, PLACE, move
from streamdet._commands.synthetic import SCANNER, SWEEPER
from streamdet._engine.checkpoint import Ledger
from support.sources import append
from support.traffic import counts


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (state := tmp_path / "state").mkdir()
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            Path(member.name).write_bytes(archive.extractfile(member).read())
    move(state, PLACE, Path.cwd())
    return state


def test_its_incidents_verdict_and_mute_can_be_read(cli, state):
    incidents = {one["entity"]: one for one in cli("incidents", "--json", "--state", state).rows}
    assert incidents[SWEEPER]["verdict"] == "bad"
    assert SCANNER in cli("explain", incidents[SCANNER]["id"], "--state", state).out
    assert "10.9.9.0/24" in cli("mute", "--list", "--state", state).out


def test_watch_goes_on_from_it(cli, state, monkeypatch):
    ledgers, open_ledger = [], Ledger.open
    monkeypatch.setattr(Ledger, "open", lambda self, saved: ledgers.append(self) or open_ledger(self, saved))
    logs = [Path("conn.log"), Path("auth.log")]
    for log in logs:
        append(log, Path(f"{log}.rest").read_bytes())
    for_ever = ("--set", "keep_for=36500d")
    result = cli("watch", *logs, "--once", "--state", state, "--sink", "alerts#name=pager", *for_ever)

    assert result.status == 0
    assert "warning" not in result.err
    assert "warming up" not in result.err
    assert list(ledgers[0]._saved) == [], "these were saved, and nothing took them up"
    records = sum(not line.startswith("#") for log in logs for line in log.read_text().splitlines())
    assert counts(state) == (records, records, 0)
    alerts = [json.loads(line) for line in Path("alerts").read_text().splitlines()]
    # The first two were waiting for their sink, the scan is still one incident, and 10.9.9.9 is muted.
    assert {alert["entity"] for alert in alerts} == {SWEEPER, SCANNER, "10.9.0.1"}
    assert len({alert["incident"] for alert in alerts if alert["entity"] == SCANNER}) == 1
