"""`watch --web`, from an alert to a verdict that the daemon heeds."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from streamdet._commands import synthetic, synthetic_site
from streamdet._commands.synthetic import HOUR, START
from streamdet._commands.synthetic_site import CONTROLLER, FIRST_VICTIM, SECOND_VICTIM
from support.page import ENV, Server
from support.waiting import wait_for


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def test_from_the_queue_to_the_controllers_other_callers_and_a_verdict_in_chromium(
    daemon, open_page, tmp_path
):
    def scan(hours, src):
        return synthetic.port_scan(START + hours * HOUR, src=src, ports=100)

    flows = synthetic.ordinary(hours=2, hosts=8)
    flows += [
        *scan(1.8, "10.0.1.13"),
        *scan(6, "10.0.1.13"),
        *synthetic.upload(START + 6.1 * HOUR, src="10.0.1.16"),
    ]
    records = [
        *synthetic_site.leases(START, {flow.src for flow in flows}),
        *synthetic_site.logged(flows),
        *synthetic_site.intrusion(START + 0.5 * HOUR, 1.4),
    ]
    (logs := tmp_path / "logs").mkdir()
    (writer := synthetic_site.Writer(logs, records)).write_until(START + 2 * HOUR)
    process = daemon(
        "watch", logs, "--from-start", "--state", tmp_path / "state", "--web", "127.0.0.1:0", env=ENV
    )
    server = Server(process)
    page = open_page(server)

    scanner = page.locator(".row", has_text="10.0.1.13")
    scanner.wait_for(timeout=120_000)  # on an empty cache the detectors are compiled first
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.inner_text("h1").split() == [FIRST_VICTIM, "finance-pc-1"]
    assert {"http record", "ssl record", "dce_rpc record"} <= set(page.locator(".opener").all_inner_texts())
    page.locator(".rhythm").wait_for()
    assert "2026-03-02 08:30:00" in page.inner_text("#records")
    assert page.locator("#graph .others b").all_inner_texts() == [SECOND_VICTIM]

    page.click(f"#graph .peers a:has-text('{CONTROLLER}')")
    page.locator("#callers").wait_for()
    assert page.locator("#callers th > a").all_inner_texts() == [FIRST_VICTIM, SECOND_VICTIM]
    page.click(f"#callers a:text('{SECOND_VICTIM}')")
    page.click(f".row:has(.entity :text('{SECOND_VICTIM}')) [data-act=bad]")
    process.says("learning from 1 verdict")

    page.goto("/")
    scanner.get_by_role("button", name="OK").click()
    page.goto("/health")
    page.get_by_text("2 verdicts and 0 mutes").wait_for()

    # The same scan again raises nothing now. Clients that never finish their requests change nothing.
    earlier = len(process.out)
    with ExitStack() as clients:
        for _ in range(50):
            clients.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(b"GET / HT")
        writer.write_until(START + 7 * HOUR)
        process.alerts_on("10.0.1.16")
        assert server.ask("/api/status").json["running"]
    assert "10.0.1.13" not in [json.loads(line)["entity"] for line in process.out[earlier:]]
    assert process.end(signal.SIGTERM).status == 0
    assert is_free(server.port)


def test_without_state_it_comes_back_after_a_crash_and_leaves_nothing_after_kill_9(daemon, tmp_path):
    process = daemon("watch", "--web", "0", "--quiet", env={"TMPDIR": str(tmp_path), "STREAMDET_TOKEN": ""})
    server = Server(process)
    bearer = {"Authorization": f"Bearer {server.link.partition('?token=')[2]}"}
    assert "end with this run" in server.ask("/", headers=bearer).text
    pid = process.process.pid
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)
    process.says("being started again")
    assert server.ask("/api/incidents", headers=bearer).json["total"] == 0
    assert len(list(tmp_path.glob("streamdet-*/state.db"))) == 1
    process.end(signal.SIGKILL)
    wait_for(lambda: is_free(server.port))
    assert list(tmp_path.glob("streamdet-*")) == []


def test_the_demo_serves_its_intrusion_and_leaves_nothing(daemon, tmp_path):
    process = daemon("demo", "--web", "0", "--detector", "scan", env=ENV | {"TMPDIR": str(tmp_path)})
    server = Server(process)
    process.alerts_on(FIRST_VICTIM)
    assert "finance-pc-1" in server.ask(f"/?q={CONTROLLER}").text
    assert process.end(signal.SIGINT).status == 0
    assert list(tmp_path.glob("streamdet-*")) == []


def test_a_busy_port_is_a_failure_at_the_start(cli, state):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        place = f"127.0.0.1:{taken.getsockname()[1]}"
        for command in (["watch", "--web", place], ["serve", "--listen", place], ["demo", "--web", place]):
            result = cli(*command, "--state", state)
            assert (result.status, f"on {place}: Address already in use." in result.err) == (1, True)


def test_only_the_server_imports_flask():
    modules = "streamdet._cli, streamdet._commands.demo, streamdet._commands.report"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('flask' in sys.modules)"], check=True
    )
