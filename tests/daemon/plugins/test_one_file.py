"""The tutorials' plugins are each one short file, and go on after a restart."""

import pytest

from support.tutorials import HUNTER, STAGED, access_lines, documented, stager_logs


@pytest.fixture
def watch(cli, tmp_path):
    """Adds text to a log, and runs a new daemon on the same state to its end."""

    def run(cls, name, text):
        (plugin := tmp_path / "mine.py").write_text(documented(cls))
        (folder := tmp_path / "logs").mkdir(exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)
        return cli(
            "watch", folder, "--from-start", "--once", "--state", tmp_path / "state", "--plugin", plugin
        ).rows

    return run


@pytest.mark.parametrize("cls", ["BackupHunt", "ShellFetch", "FtpCommand", "Queries", "Wall"])
def test_it_has_under_forty_lines(cls):
    assert len(documented(cls).splitlines()) < 40


def test_a_behaviour_s_count_goes_on_after_a_restart(watch, cli, tmp_path):
    lines = access_lines()
    assert watch("BackupHunt", "access.log", "".join(lines[:1402])) == []
    assert [one["entity"] for one in watch("BackupHunt", "access.log", "".join(lines[1402:]))][:1] == [HUNTER]
    (incident,) = cli("incidents", "--state", tmp_path / "state").rows
    assert "asked for 40 backup files" in incident["summary"]


def test_a_sign_from_before_a_restart_adds_to_one_after_it(watch):
    request, handshake = stager_logs()
    assert watch("ShellFetch", "http.log", request) == []
    (alert,) = watch("ShellFetch", "ssl.log", handshake)
    assert alert["entity"] == STAGED
    assert [(one["behaviour"], one["technique"]) for one in alert["findings"]] == [
        ("shell_fetch", "T1105"),
        ("old_tls", "T1573"),
    ]
