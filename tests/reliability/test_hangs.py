"""A plugin that hangs is named and set aside, or else the health check fails and says which."""

import signal
import socket
from pathlib import Path

import support
from support.receivers import get
from support.traffic import HEADER, QUICK, ROWS, SCAN_ROWS, USUAL, saved, scan_from, status_when
from support.waiting import wait_for

PLUGINS = ("--plugin", Path(support.__file__).with_name("hanging_plugins.py"))


def message(program):
    return f"<38>1 2026-03-02T08:00:00Z gate {program} 7 - - hello\n".encode()


def test_plugins_that_hang_are_set_aside_or_fail_the_health_check(daemon, cli, tmp_path):
    state = tmp_path / "state"
    flags = (*PLUGINS, *QUICK, "--detector", "sleeper", "--state", state, "--metrics", "127.0.0.1:0")
    watch = daemon("watch", "tcp://127.0.0.1:0", *flags)
    address = "127.0.0.1", int(watch.says(r"listening on tcp://127.0.0.1:(\d+)")[1])
    url = watch.says(r"serving (http://\S+)/metrics")[1]

    def send(data):
        with socket.create_connection(address) as client:
            client.sendall(data)

    send(HEADER + USUAL + scan_from("10.9.0.1"))
    watch.alerts_on("10.9.0.1")
    send(message("spin") * 3)
    saved(state, len(ROWS) + SCAN_ROWS + 3)
    set_aside = [
        f"{who} hung in {method}, and is set aside"
        for who, method in [
            ("behaviour backtracker", "measure"),
            ("detector sleeper", "score"),
            ("message parser spinner", "read"),
        ]
    ]
    status_when(state, lambda now: now["hangs"] == set_aside)
    assert get(f"{url}/healthz") == (200, "\n".join(["ok", *set_aside, ""]))
    assert "streamdet_hung_plugins 3.0" in get(f"{url}/metrics")[1]

    send(message("wait") * 3)
    stuck = "message parser waiter hangs in read, and cannot be interrupted"
    wait_for(lambda: get(f"{url}/healthz")[0] == 503)
    assert get(f"{url}/healthz")[1].splitlines()[:2] == ["stalled", stuck]
    status_when(state, lambda now: stuck in now["hangs"])
    assert stuck in cli("status", "--state", state).out
    result = watch.end(signal.SIGTERM)
    assert result.status == 0
    assert all(text in result.err for text in [*set_aside, stuck])


def test_a_run_over_finished_files_ends_if_its_parser_cannot_go_on(daemon, tmp_path):
    (log := tmp_path / "messages").write_bytes(message("wait") * 3)
    result = daemon("inspect", log, *PLUGINS).end()
    assert result.status == 1
    assert "error: message parser waiter hangs in read" in result.err
