import re
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamdet._daemon.fit_threads import FitThreads
from streamdet._daemon.monitoring.health import STALLED_S, Health
from streamdet._daemon.monitoring.metrics_server import serving
from support.receivers import free_port, get, program
from support.waiting import LIMIT_S, wait_for

ROOT = Path(__file__).parents[3]
RULES = ROOT / "deploy/prometheus-rules.yml"


def samples(text):
    families = text_string_to_metric_families(text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_the_daemon_reports_to_systemd_and_prometheus(daemon, scan_log, socket_dir):
    promtool, log = program("promtool"), socket_dir / "conn.log"
    log.write_text(scan_log.read_text() + "not a flow\n")
    records = sum(not line.startswith("#") for line in scan_log.read_text().splitlines())
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(socket_dir / "notify"))
        systemd.settimeout(LIMIT_S)
        flags = [
            "--from-start",
            "--detector",
            "scan",
            "--metrics",
            "127.0.0.1:0",
            "--sink",
            "exec:false ${KEY}",
        ]
        env = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "8000000", "KEY": "s3cret"}
        watching = daemon("watch", log, *flags, env=env)
        url = watching.says(r"serving (\S+)/metrics")[1]
        assert systemd.recv(1000) == b"READY=1"
        assert re.fullmatch(rb"STATUS=.*\nWATCHDOG=1", systemd.recv(1000))
        assert get(f"{url}/healthz") == (200, "ok\n")

        wanted = {
            ("streamdet_records_total",): records,
            ("streamdet_rejected_lines_total", "wrong_width"): 1,
            ("streamdet_sink_failing", "exec"): 1,
            ("streamdet_detectors", "flow"): 1,
        }
        wait_for(
            lambda: wanted.items() <= samples(get(f"{url}/metrics")[1]).items(), lambda: get(f"{url}/metrics")
        )
        text = get(f"{url}/metrics")[1]
        result = watching.end(signal.SIGTERM)
        wait_for(lambda: systemd.recv(1000) == b"STOPPING=1")
    assert result.status == 0
    assert re.search(r"warning: sink exec: \d+ alerts? not delivered", result.err)
    assert "s3cret" not in text + result.err
    for name in ("lag_seconds", "refit_seconds_sum", "threshold_evidence"):
        assert samples(text)[f"streamdet_{name}",] > 0
    assert set(re.findall(r"streamdet_\w+", RULES.read_text())) <= {name for name, *_ in samples(text)}
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_health_tells_starting_and_stalled_from_ok():
    port, ready = free_port(), Health(is_ready=True)
    states = [Health(), ready, replace(ready, taken=ready.taken - STALLED_S - 1)]
    with serving(("127.0.0.1", port), lambda: states.pop(0), FitThreads()):
        answers = [get(f"http://127.0.0.1:{port}/healthz") for _ in range(3)]
    assert answers == [(503, "starting\n"), (200, "ok\n"), (503, "stalled\n")]


@pytest.mark.parametrize("flag", ["--metrics=", "tcp://"])
def test_a_busy_port_exits_1_and_an_address_that_cannot_work_2(cli, scan_log, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("watch", scan_log, f"{flag}127.0.0.1:{taken.getsockname()[1]}")
    assert (busy.status, "cannot listen" in busy.err) == (1, True)
    assert cli("watch", scan_log, f"{flag}127.0.0.1:70000").status == 2


def test_the_rules_fire_for_a_stalled_or_deaf_daemon_and_no_other(tmp_path):
    (tmp_path / "test.yml").write_text(
        f"""
        rule_files: ["{RULES}"]
        tests:
          - interval: 1m
            input_series:
              - {{series: 'up{{job="streamdet"}}', values: 1+0x60}}
              - {{series: 'streamdet_records_total{{instance="well"}}', values: 0+500x60}}
              - {{series: 'streamdet_records_total{{instance="deaf"}}', values: 500+0x60}}
              - {{series: 'streamdet_loop_idle_seconds{{instance="well"}}', values: 0+0x60}}
              - {{series: 'streamdet_loop_idle_seconds{{instance="stuck"}}', values: 0+60x60}}
            promql_expr_test:
              - expr: sum by (alertname, instance) (ALERTS{{alertstate="firing"}})
                eval_time: 50m
                exp_samples:
                  - {{labels: '{{alertname="StreamdetDeaf", instance="deaf"}}', value: 1}}
                  - {{labels: '{{alertname="StreamdetStalled", instance="stuck"}}', value: 1}}
    """.rstrip()
    )
    done = subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_unit_passes_systemd_s_own_check(tmp_path):
    unit = (ROOT / "deploy/streamdet.service").read_text()
    (path := tmp_path / "streamdet.service").write_text(unit.replace("/opt/streamdet", sys.prefix))
    done = subprocess.run([program("systemd-analyze"), "verify", path], capture_output=True, text=True)
    assert (done.returncode, "streamdet" in done.stderr) == (0, False), done.stderr
