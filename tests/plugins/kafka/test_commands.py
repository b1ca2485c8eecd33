"""Kafka through the command line."""

import json
import signal
import socket
import sys
import threading

import pytest

from streamdet._daemon.commit.committer import StateCommitter
from support.kafka import QUICK
from support.receivers import Receiver, private_ca
from support.waiting import LIMIT_S, wait_for

SCANNER = "10.0.1.13"
FLAGS = ["--detector=scan", *(f"--set=sources.kafka.properties.{k}={v}" for k, v in QUICK.items())]


@pytest.fixture
def topic(cluster, scan_log):
    """Its address, and how many messages it has."""
    spec, lines = cluster.topic("logs", partitions=3), scan_log.read_bytes().splitlines()
    cluster.write("logs", lines)
    return spec, len(lines)


@pytest.fixture
def webhook():
    with Receiver(lambda body: 503) as server:
        yield server
        server.shutdown()


def test_a_scan_of_a_topic_finds_what_a_scan_of_the_file_does(cli, cluster, topic, scan_log):
    result = cli("scan", topic[0], *FLAGS, "--sink", cluster.topic("alerts"))
    assert result.status == 0, result.err
    assert cluster.alerts("alerts") == cli("scan", scan_log, *FLAGS).rows != []
    assert cluster.committed("logs") is None


def test_without_state_an_undelivered_alert_holds_back_its_offsets_and_comes_again(
    cli, cluster, topic, webhook
):
    command = "watch", topic[0], *FLAGS, "--once", "--from-start", "--sink", f"{webhook.url}#patience_s=0"
    assert cli(*command).status == 1
    assert (cluster.committed("logs") or 0) < topic[1]
    webhook.answer = lambda body: 200
    assert cli(*command).status == 0
    assert cluster.committed("logs") == topic[1]
    assert [one["entity"] for one in webhook.taken] == [SCANNER]


def test_without_state_a_restart_warms_up_on_old_messages_and_alerts_on_the_next(cli, cluster, scan_log):
    spec, lines = cluster.topic("logs"), scan_log.read_bytes().splitlines()
    cut = [number for number, line in enumerate(lines) if b"\tREJ\t" in line and SCANNER.encode() in line][5]
    cluster.write("logs", lines[:cut])
    assert cli("watch", spec, *FLAGS, "--once").rows == []
    cluster.write("logs", lines[cut : cut + 200], cut)  # too few for a warm-up of their own
    assert [one["entity"] for one in cli("watch", spec, *FLAGS, "--once").rows] == [SCANNER]
    assert cluster.committed("logs") == cut + 200


def test_offsets_stay_uncommitted_while_the_state_cannot_be_saved(cli, cluster, topic, tmp_path, monkeypatch):
    def full_disk(self, **_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(StateCommitter, "_write", full_disk)
    result = cli("watch", topic[0], *FLAGS, "--once", "--from-start", "--state", tmp_path / "state")
    assert (result.status, result.rows[0]["entity"]) == (1, SCANNER)
    assert cluster.committed("logs") is None


def test_a_kill_before_delivery_loses_no_alert_and_counts_no_record_twice(
    cli, daemon, cluster, topic, webhook, tmp_path, scan_log
):
    state = "--state", tmp_path / "state"
    command = "watch", topic[0], *FLAGS, "--from-start", "--sink", webhook.url, *state
    first = daemon(*command)
    first.says("keeping its alerts")
    first.end(signal.SIGKILL)
    assert (cluster.committed("logs") or 0) < topic[1]
    webhook.answer = lambda body: 200
    second = daemon(*command)
    wait_for(lambda: cluster.committed("logs") == topic[1], lambda: "".join(second.err))
    assert [one["id"] for one in webhook.taken] == [json.loads(webhook.requests[0].body)["id"]]
    cluster.control("broker_set_down", -1)
    assert second.end(signal.SIGTERM).status == 0
    records = sum(not line.startswith("#") for line in scan_log.read_text().splitlines())
    assert cli("status", "--json", *state).rows[0]["good"] == records


def test_tls_and_sasl_settings_reach_the_connection_and_no_message(cli, tmp_path, monkeypatch):
    """The mock has no TLS, so this server only shakes hands and hears the first request."""
    certificate, context = private_ca(tmp_path)
    monkeypatch.setenv("KAFKA_PASSWORD", "hunter2-secret")
    heard, said = [], []

    def serve(listener):
        while not heard:
            try:
                with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                    heard.append(connection.recv(4096))
            except OSError:
                if listener.fileno() < 0:
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(LIMIT_S)
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        (config := tmp_path / "a.toml").write_text(f"""
            sink = "kafka://127.0.0.1:{listener.getsockname()[1]}/alerts#timeout_s=0.5"
            [sinks.kafka.properties]
            security.protocol = "sasl_ssl"
            sasl = {{ mechanism = "PLAIN", username = "me", password = "${{KAFKA_PASSWORD}}" }}
            """)

        def send_test(*flags):
            said.append(cli("validate", config, "--send-test", *flags).err)
            return said[-1]

        wait_for(lambda: "certificate verify failed" in send_test(), lambda: said)
        assert not heard
        wait_for(lambda: send_test(f"--set=sinks.kafka.properties.ssl.ca.location={certificate}") and heard)
    assert b"streamdet" in heard[0]
    assert "hunter2" not in "".join(said)


@pytest.mark.parametrize(
    ("spec", "setting", "message"),
    [
        ("me:hunter2@127.0.0.1:1/logs", "group=a", "a login goes in"),
        ("127.0.0.1:1", "group=a", "kafka://HOST:PORT/TOPIC"),
        ("127.0.0.1:1/logs", "properties=sasl.password=hunter2", "should be a valid dictionary"),
        (
            "127.0.0.1:1/logs",
            "properties.sasl.pasword=hunter2",
            'No such configuration property: "sasl.pasword"',
        ),
        ("127.0.0.1:1/logs", "properties.security.protocol=${SECRET}", 'Invalid value "***"'),
        ("127.0.0.1:1/logs", "properties.sasl.password=${UNSET_SECRET}", "UNSET_SECRET is not set"),
        ("127.0.0.1:1/logs", "properties.enable.auto.commit=true", "is set by streamdet"),
    ],
)
def test_a_mistake_is_named_without_its_secret(cli, monkeypatch, spec, setting, message):
    monkeypatch.setenv("SECRET", "hunter2")
    for command in (["watch"], ["validate"]):
        result = cli(*command, f"--set=source=kafka://{spec}", f"--set=sources.kafka.{setting}")
        assert (result.status, message in result.err, "hunter2" in result.err) == (2, True, False), result.err


def test_without_the_extra_it_is_listed_and_names_its_install_command(cli, monkeypatch, scan_log):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    assert cli("plugins", "--json").rows[0]["problems"] == []
    for arguments in (["kafka://127.0.0.1:1/logs"], [scan_log, "--sink=kafka://127.0.0.1:1/alerts"]):
        result = cli("scan", *arguments)
        assert (result.status, "pip install 'streamdet[kafka]'" in result.err) == (2, True)
