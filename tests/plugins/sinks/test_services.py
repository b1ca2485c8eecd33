"""Each sink against the program that it is for, or else a stand-in."""

import json
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from streamdet._daemon.process import Failure
from streamdet.testing import check_sink
from streamdet_plugins.sinks import slack
from support.receivers import as_slack, free_port, get, private_ca, program, running, wait_until_ok
from support.state import alert, finding
from support.waiting import LIMIT_S, wait_for

HOSTILE = "<!channel> @here <http://x|y> & $(touch pwned); `id`\n<1>1 - - forged - - - x\r\x1b[2J\ud800"
NASTY = alert("bad", entity=HOSTILE, summary=HOSTILE, record={"agent": HOSTILE})


@pytest.fixture
def alertmanager(tmp_path):
    config, address = tmp_path / "am.yml", f"127.0.0.1:{free_port()}"
    config.write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    flags = {"config.file": config, "storage.path": tmp_path, "web.listen-address": address}
    arguments = [f"--{name}={value}" for name, value in (flags | {"cluster.listen-address": ""}).items()]
    with running(program("prometheus-alertmanager"), *arguments, stderr=subprocess.DEVNULL):
        wait_until_ok(f"http://{address}/-/ready")
        yield f"http://{address}"


def test_alertmanager_shows_an_old_event_as_firing_and_keeps_up_with_it(outputs, alertmanager):
    def shown():
        alerts = json.loads(get(f"{alertmanager}/api/v2/alerts")[1])
        return {one["labels"]["incident"]: one for one in alerts}

    usual = alert("a")
    with outputs({"to": f"alertmanager+{alertmanager}", "labels": {"site": "lab"}}) as opened:
        opened.queues[0].destination.sink.repeat_s = 1e-9
        opened.send([usual, NASTY, alert("c", entity=None, time=None)])
        wait_for(lambda: len(shown()) == 3 and not opened.queues[0].waiting)
        opened.stage(SimpleNamespace(alerts=[], counts={usual.incident: 70, "another": 5}))
        opened.send()
        opened.finish()
    assert len(shown()) == 3
    assert shown()[usual.id]["labels"] == {
        "alertname": "StreamdetIncident",
        "behaviour": "burst",
        "detector": "tail",
        "entity": "10.0.0.1",
        "incident": usual.id,
        "severity": "medium",
        "site": "lab",
    }
    assert shown()[usual.id]["annotations"]["count"] == "70"
    assert shown()[NASTY.id]["annotations"]["summary"].isprintable()


def test_rsyslog_gets_one_whole_message_for_each_alert(deliver, tmp_path):
    tcp_file, udp, log = tmp_path / "port", free_port(socket.SOCK_DGRAM), tmp_path / "received"
    (tmp_path / "conf").write_text(f"""
        module(load="imtcp") module(load="imudp")
        input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="{tcp_file}")
        input(type="imudp" address="127.0.0.1" port="{udp}")
        template(name="parts" type="string" string="%inputname% %pri-text% %app-name% %msgid% %msg%\\n")
        if $inputname != "rsyslogd" then action(type="omfile" file="{log}" template="parts")
    """)
    with running(program("rsyslogd"), "-n", "-f", tmp_path / "conf", "-i", tmp_path / "pid"):
        tcp = wait_for(lambda: tcp_file.exists() and tcp_file.read_text().strip())
        deliver(f"syslog+tcp://127.0.0.1:{tcp}", NASTY, alert("a", surprise=10))
        wait_for(lambda: log.exists() and log.read_text().count("\n") == 2)
        deliver(f"syslog+udp://127.0.0.1:{udp}#facility=4", NASTY, alert("b", record={"long": "x" * 70_000}))
        wait_for(lambda: log.read_text().count("\n") == 4)
    heads, bodies = zip(*(line.split(" alert ", 1) for line in log.read_text().splitlines()), strict=True)
    assert heads == (
        "imtcp local0.warning streamdet",
        "imtcp local0.crit streamdet",
        *["imudp auth.warning streamdet"] * 2,
    )
    assert [json.loads(body)["record"] for body in bodies] == [NASTY.record, {"uid": "a"}, NASTY.record, {}]


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_syslog_connects_again_after_the_server_hangs_up(outputs, tmp_path, scheme):
    certificate, context = private_ca(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(LIMIT_S)
        with outputs(
            f"syslog+{scheme}://127.0.0.1:{server.getsockname()[1]}#ca_file={certificate}"
        ) as opened:
            for one in (alert("a"), alert("b")):
                opened.send([one])
                peer = server.accept()[0]
                with context.wrap_socket(peer, server_side=True) if scheme == "tls" else peer as connection:
                    length, message = connection.recv(8192).split(b" ", 1)
                assert int(length) == len(message)
                assert one.id.encode() in message
            opened.finish()


def test_a_long_syslog_message_loses_its_findings_records_before_its_own(deliver):
    bulky = [finding("beacon", minute, record={"long": "x" * 2000}) for minute in range(10)]
    wordy = [finding("beacon", summary="x" * 70_000)]
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(LIMIT_S)
        spec = f"syslog+udp://127.0.0.1:{server.getsockname()[1]}#max_bytes=2048"
        deliver(spec, alert("a", findings=bulky), alert("b", findings=wordy))
        first, second = (json.loads(server.recv(4096).split(b" alert - ")[1]) for _ in "ab")
    assert (first["record"], [one["record"] for one in first["findings"]]) == ({"uid": "a"}, [{}] * 10)
    assert (second["findings"], len(second["reasons"])) == ([], 1)


def test_slack_gets_a_paced_digest_of_inert_text(deliver, receiver):
    server = receiver(as_slack)
    deliver(f"slack+{server.url}/services/T/B/x", NASTY, *[alert("a", summary="&" * 50_000)] * 24)
    assert [len(message["blocks"]) for message in server.taken] == [20, 5]
    assert server.requests[1].at >= server.requests[0].at + 1
    assert not set("<>") & set(server.text())
    assert max(len(request.body) for request in server.requests) < 40_000
    first = server.taken[0]["blocks"][0]["text"]
    assert first["type"] == "plain_text"
    assert "&lt;!channel&gt; @here &lt;http://x|y&gt; &amp; $(" in first["text"]


def test_slack_s_reason_for_a_refusal_is_passed_on(deliver, receiver):
    server = receiver(lambda body: (410, {}, "channel_is_archived"))
    with pytest.raises(Failure, match="HTTP 410 Gone: channel_is_archived"):
        deliver(f"slack+{server.url}", NASTY)


def test_apprise_delivers_without_mentions(deliver, receiver):
    server = receiver()
    deliver(f"apprise+{server.url.replace('http', 'json')}/hook", NASTY)
    (message,) = server.taken
    assert message["type"] == "warning"
    assert NASTY.id in message["message"]
    assert not set("@<>`") & set(message["title"] + message["message"])


def test_apprise_keeps_its_address_out_of_the_messages(cli, receiver):
    server = receiver(lambda body: 500)
    result = cli("validate", "--send-test", "--sink", f"apprise+{server.url.replace('http', 'json')}/s3cret")
    assert (result.status, len(server.requests)) == (1, 1)
    assert "s3cret" not in result.err
    assert "127.0.0.1" not in result.err


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    result = cli("validate", "--sink", "apprise+json://127.0.0.1")
    assert (result.status, "pip install 'streamdet[apprise]'" in result.err) == (2, True)


def test_a_command_gets_the_alert_on_stdin_and_no_shell(deliver, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    deliver("exec:tee 'a b' ; $HOME", NASTY)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["$HOME", ";", "a b"]
    assert json.loads((tmp_path / "a b").read_text())["summary"] == HOSTILE
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("false#", r"1 alert not delivered \(the command exited with status 1"),
        ("sh -c 'exit 65'#", "1 alert refused"),
        ("sleep 100#timeout_s=0.05&", "the command took over 0.05 s"),
    ],
)
def test_a_command_that_fails_is_reported(deliver, command, message):
    with pytest.raises(Failure, match=message):
        deliver(f"exec:{command}patience_s=0", replace(NASTY, record={"long": "x" * 200_000}))


def test_every_built_in_sink_passes_the_check(registry, receiver, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(slack, "_PACE_S", 0)
    server, file, piped, heard = receiver(), tmp_path / "file", tmp_path / "piped", []

    def listen(listener):
        while data := listener.recv(65536):
            heard.append(data.decode())

    def printed():
        heard.append(capfd.readouterr().out)
        return "".join(heard)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        threading.Thread(target=listen, args=[listener], daemon=True).start()
        ends = {
            "blocklist": (f"blocklist:{tmp_path}/blocked", (tmp_path / "blocked").read_text),
            "stdout": ("-", printed),
            "file": (str(file), file.read_text),
            "webhook": (server.url, server.text),
            "slack": (f"slack+{server.url}", server.text),
            "alertmanager": (f"alertmanager+{server.url}", server.text),
            "apprise": (f"apprise+{server.url.replace('http', 'json')}", server.text),
            "syslog": (f"syslog+udp://127.0.0.1:{listener.getsockname()[1]}", lambda: "".join(heard)),
            "exec": (f"exec:dd status=none oflag=append conv=notrunc of={piped}", piped.read_text),
        }
        for name, cls in registry.sinks.items():
            if name == "kafka":
                continue  # tests/kafka has the brokers
            has_encodings = "encoding" in cls.Options.model_fields
            encodings = ["json", "ecs", "ocsf", "cef", "csv", *["text"] * (name == "stdout")]
            for options in [{"encoding": one} for one in encodings] if has_encodings else [{}]:
                heard.clear(), server.requests.clear(), file.write_text(""), piped.write_text("")
                check_sink(cls, *ends[name], options, timeout_s=LIMIT_S)
        listener.sendto(b"", listener.getsockname())
