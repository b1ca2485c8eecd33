"""The tutorials' parser, behaviour and signs, each in one file, on real Spark."""

import signal

from support.spark import land, only_on_loopback, prepare_for_spark
from support.tutorials import HUNTER, STAGED, TUNNELLER, access_lines, dnsmasq_lines, documented, stager_logs


def test_they_run_on_the_executors_and_go_on_after_a_restart(daemon, cli, monkeypatch, tmp_path):
    prepare_for_spark(monkeypatch, tmp_path)
    folder, state = tmp_path / "logs", ("--state", tmp_path / "state")
    watch = ["watch", folder, "--spark", "local[2]", "--shards", 2, *state]
    for cls in ("Queries", "BackupHunt", "ShellFetch"):
        (plugin := tmp_path / f"{cls.lower()}.py").write_text(documented(cls))
        watch += ["--plugin", plugin]
    queries, visits, (request, handshake) = dnsmasq_lines(), access_lines(), stager_logs()

    for number, lines in enumerate((queries[:2400], visits[:1402], [request])):
        land(folder, number, "".join(lines))
    first = daemon(*watch)
    first.says("alerting on new files")
    assert first.end(signal.SIGTERM).status == 0

    for number, lines in enumerate((queries[2400:], visits[1402:], [handshake]), 3):
        land(folder, number, "".join(lines))
    second = daemon(*watch)
    with only_on_loopback([second.process.pid]):
        case, _, tunnel = (second.alerts_on(who) for who in (STAGED, HUNTER, TUNNELLER))
    assert second.end(signal.SIGTERM).status == 0

    assert [one["behaviour"] for one in case["findings"]] == ["shell_fetch", "old_tls"]
    assert tunnel["record"]["name"].endswith(".tunnel.net")
    (hunt,) = cli("incidents", "--entity", HUNTER, *state).rows
    assert "asked for 40 backup files" in hunt["summary"]
