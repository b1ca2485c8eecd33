"""A parser in one file, on real Spark."""

import signal

from support.parsers import TUNNELLER, dnsmasq_lines, documented
from support.spark import land, only_on_loopback, prepare_for_spark


def test_a_parser_from_a_plugin_file_runs_on_the_executors(daemon, monkeypatch, tmp_path):
    prepare_for_spark(monkeypatch, tmp_path)
    (plugin := tmp_path / "queries.py").write_text(documented("Queries"))
    folder, lines = tmp_path / "logs", dnsmasq_lines()
    land(folder, 0, "".join(lines[:2400]))
    job = daemon(
        *("watch", folder, "--spark", "local[2]", "--shards", 2),
        *("--state", tmp_path / "state", "--plugin", plugin),
    )
    with only_on_loopback([job.process.pid]):
        job.says("alerting on new files")
        land(folder, 1, "".join(lines[2400:]))
        alert = job.alerts_on(TUNNELLER)
    assert job.end(signal.SIGTERM).status == 0
    assert alert["record"]["name"].endswith(".tunnel.net")
