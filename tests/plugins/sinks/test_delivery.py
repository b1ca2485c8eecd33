import json
import logging
import os
import signal
import threading
from types import SimpleNamespace

import pytest

from streamdet import UsageError
from streamdet._commands import synthetic
from streamdet._daemon.commit.committer import open_committer
from streamdet._daemon.config.schema import Config
from streamdet._daemon.output import sink_queue as sink_queue
from streamdet._daemon.process import Failure
from streamdet._state import outbox
from streamdet_plugins.sinks.http_client import retry_after_s
from support.receivers import in_turn, private_ca
from support.state import alert
from support.waiting import LIMIT_S, wait_for

ALERTS = [alert(f"a{number:03}") for number in range(30)]
IDS = [one.id for one in ALERTS]


def ids(server):
    return [taken["id"] for taken in server.taken]


def test_passing_trouble_is_retried_in_order(deliver, receiver):
    server = receiver(in_turn(500, 408, 200, 429, 503))
    deliver(server.url, *ALERTS[:3])
    assert ids(server) == IDS[:3]
    assert [request.headers["Idempotency-Key"] for request in server.requests[:3]] == [IDS[0]] * 3


def test_no_retry_comes_before_the_time_that_the_receiver_asked_for(deliver, receiver):
    server = receiver(in_turn((429, {"Retry-After": "1"}, "")))
    deliver(server.url, ALERTS[0])
    refused, taken = server.requests
    assert taken.at >= refused.at + 1


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thu Jan  1 00:00:00 1970", 0),
        ("-5", 0),
        ("nan", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert retry_after_s(value, now=100) == seconds


@pytest.mark.parametrize("status", [400, 404, 302])
def test_a_refusal_costs_one_alert_and_is_neither_retried_nor_followed(deliver, receiver, status):
    server = receiver(in_turn((status, {"Location": "/elsewhere"}, "")))
    with pytest.raises(Failure, match=f"sink webhook: 1 alert refused .HTTP {status}"):
        deliver(server.url, *ALERTS[:2])
    assert (ids(server), len(server.requests)) == (IDS[1:2], 2)


def test_an_alert_that_cannot_be_encoded_costs_only_itself(deliver, tmp_path):
    poison = alert("bad", record={"bytes": float("nan")})
    with pytest.raises(Failure, match=r"1 alert refused \(ValueError"):
        deliver(str(tmp_path / "alerts"), ALERTS[0], poison, ALERTS[1])
    assert [json.loads(line)["id"] for line in (tmp_path / "alerts").read_text().splitlines()] == IDS[:2]


def test_a_dead_sink_drops_its_oldest_alerts_and_stalls_no_other(outputs, receiver):
    dead, alive = receiver(lambda body: 503), receiver()
    with outputs(f"{dead.url}#queue_size=5", alive.url) as opened:
        opened.send(ALERTS)
        wait_for(lambda: ids(alive) == IDS)
        dead.answer = in_turn()
        with pytest.raises(Failure, match="24 alerts dropped from a full queue"):
            opened.finish()
    assert ids(dead) == [IDS[0], *IDS[-5:]]


def test_a_slow_sink_holds_up_nothing_and_loses_nothing(outputs, receiver):
    go = threading.Event()
    slow, quick = receiver(lambda body: go.wait(LIMIT_S) and 200), receiver()
    with outputs(f"{slow.url}#queue_size=5&timeout_s={LIMIT_S}", quick.url) as opened:
        opened.send(ALERTS)
        wait_for(lambda: ids(quick) == IDS)
        assert opened.queues[0].waiting == len(ALERTS)
        go.set()
        opened.finish()
    assert ids(slow) == IDS


def test_past_the_limit_in_bytes_a_live_run_drops_for_a_blocked_pipe_alone(outputs, tmp_path, monkeypatch):
    monkeypatch.setattr(sink_queue, "_MAX_QUEUE_BYTES", 100_000)
    os.mkfifo(pipe := tmp_path / "pipe")
    many = [alert(f"b{number:03}", record={"text": "x" * 5000}) for number in range(200)]
    with (
        os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)),
        outputs(str(pipe), str(tmp_path / "alerts")) as opened,
    ):
        opened.send(many)
        blocked, file = opened.queues
        wait_for(lambda: file.counts["delivered"] == len(many))
        assert blocked.counts["dropped"] > 100


def test_past_the_limit_in_bytes_a_run_over_finished_files_waits(outputs, receiver, monkeypatch):
    monkeypatch.setattr(sink_queue, "_MAX_QUEUE_BYTES", 1)
    monkeypatch.setattr(sink_queue, "_BRISK_S", 0)
    server = receiver()
    with outputs(server.url, once=True) as opened:
        opened.send(ALERTS)
        opened.finish()
    assert ids(server) == IDS


def test_a_sink_that_hangs_is_named_and_given_up(outputs, receiver, monkeypatch, caplog):
    monkeypatch.setattr(sink_queue, "_HUNG_S", -10)
    go = threading.Event()
    with outputs(receiver(lambda body: go.wait(LIMIT_S) and 200).url) as opened:
        opened.send(ALERTS[:2])
        with pytest.raises(Failure, match=r"2 alerts not delivered \(it is still busy"):
            opened.finish()
    go.set()
    assert "sink webhook has not returned" in caplog.text


def test_each_sink_has_its_own_minimum_severity(outputs, receiver):
    alerts = [alert(f"b{n}", surprise=n, evidence=0) for n in (3, 4, 6, 9)] + [
        alert("c", surprise=1, evidence=20)
    ]
    usual, pager, archive = receiver(), receiver(), receiver()
    sinks = usual.url, f"{pager.url}#min_severity=critical", {"to": archive.url, "min_severity": "low"}
    with outputs(*sinks, min_severity="high") as opened:
        opened.send(alerts)
        opened.finish()
    assert [[taken["severity"] for taken in server.taken] for server in (usual, pager, archive)] == [
        ["high", "critical", "high"],
        ["critical"],
        ["low", "medium", "high", "critical", "high"],
    ]


def test_an_alert_is_stored_by_the_commit_of_its_records(outputs, receiver, tmp_path):
    with open_committer(Config(state=str(tmp_path)), "watch", []) as committer:
        with outputs(receiver().url, committer=committer) as opened:
            opened.stage(SimpleNamespace(alerts=ALERTS[:2], counts={}))
            assert outbox.counts(committer.database) == {}
            committer.commit()
            assert outbox.counts(committer.database) == {"webhook": 2}
            opened.send()
            opened.finish()
        assert outbox.counts(committer.database) == {}


def test_alerts_outlive_a_kill_and_follow_a_corrected_address(daemon, cli, receiver, scan_log, tmp_path):
    dead, alive, state = receiver(lambda body: 503), receiver(), ("--state", tmp_path / "state")
    watching = daemon("watch", scan_log, "--from-start", "--detector", "scan", "--sink", dead.url, *state)
    watching.says("sink webhook: HTTP 503")
    watching.end(signal.SIGKILL)
    assert cli("status", "--json", *state).rows[0]["undelivered"]["webhook"] >= 1
    lost = json.loads(dead.requests[0].body)
    assert lost["entity"] == synthetic.SCANNER

    quiet_log = tmp_path / "quiet.log"
    quiet_log.write_text(synthetic.zeek_log(synthetic.ordinary(hours=0.1, hosts=2)))
    again = ("scan", quiet_log, "--detector", "scan", *state, "--sink")
    assert "#name=webhook would get them" in cli(*again, alive.url).err
    assert alive.taken == []
    assert cli(*again, f"{alive.url}#name=webhook").status == 0
    assert alive.taken[0] == lost
    assert cli("status", "--json", *state).rows[0]["undelivered"] == {}


def test_a_scan_says_what_is_left_and_the_next_run_delivers_it(cli, receiver, scan_log, tmp_path):
    server = receiver(lambda body: 503)
    scan = (
        "scan",
        scan_log,
        "--detector",
        "scan",
        "--state",
        tmp_path,
        "--sink",
        f"{server.url}#patience_s=0",
    )
    result = cli(*scan, "--sink", "-")
    assert (result.status, len(result.rows)) == (1, 1)
    assert "error: sink webhook: 1 alert kept for the next run (HTTP 503 Service Unavailable)." in result.err
    server.answer = in_turn()
    assert cli(*scan, "--min-severity", "critical", "--threshold", "0.99999999999999").status == 0
    assert server.taken == result.rows


def test_a_rotated_file_is_reopened_with_a_new_header(outputs, tmp_path):
    path = tmp_path / "alerts.csv"
    with outputs(str(path)) as opened:
        opened.send(ALERTS[:1])
        wait_for(lambda: IDS[0] in path.read_text())
        rotated = path.rename(tmp_path / "alerts.csv.1")
        opened.reopen()
        wait_for(path.exists)
        opened.send(ALERTS[1:2])
        opened.finish()
    for file, id_ in zip((rotated, path), IDS, strict=False):
        assert [line.split(",")[0] for line in file.read_text().splitlines()] == ["id", id_]


def test_a_torn_last_line_does_not_spoil_the_next_alert(deliver, tmp_path):
    (path := tmp_path / "alerts").write_text('{"id": "to')
    deliver(str(path), ALERTS[0])
    assert json.loads(path.read_text().splitlines()[1])["id"] == IDS[0]


def test_tls_is_verified_and_takes_a_private_ca(deliver, receiver, tmp_path):
    certificate, context = private_ca(tmp_path)
    server = receiver(tls=context)
    with pytest.raises(Failure, match="certificate is not trusted"):
        deliver(f"{server.url}#patience_s=0", ALERTS[0])
    deliver(f"{server.url}#ca_file={certificate}", ALERTS[1])
    assert ids(server) == IDS[1:2]


def test_secrets_reach_the_receiver_and_nowhere_else(cli, receiver, scan_log, tmp_path, monkeypatch):
    server = receiver(lambda body: (503, {}, "no hook at /s3cret-path for s3cret-token"))
    (tmp_path / "token").write_text("s3cret-token\n")
    monkeypatch.setenv("HOOK", f"{server.url}/s3cret-path")
    sinks = [
        f"${{HOOK}}#token=${{file:{tmp_path}/token}}&",
        server.url.replace("//", "//me:s3cret-word@") + "#",
    ]
    flags = [part for sink in sinks for part in ("--sink", f"{sink}patience_s=0")]
    state = ("--state", tmp_path / "state")
    results = [
        cli("scan", scan_log, "--detector", "scan", *flags, *state),
        cli("validate", "--send-test", *flags),
        cli("validate", "--sink", "${HOOK} x"),
        cli("validate", "--sink", "${HOOK}", "--set", "sinks.webhook.headers=s3cret-header"),
        cli("status", *state),
    ]
    assert [result.status for result in results] == [1, 1, 2, 2, 0]
    assert {(request.path, request.headers["Authorization"]) for request in server.requests} == {
        ("/s3cret-path", "Bearer s3cret-token"),
        ("/", "Basic bWU6czNjcmV0LXdvcmQ="),
    }
    assert "s3cret" not in "".join(result.out + result.err for result in results)
    assert not any(b"s3cret" in file.read_bytes() for file in state[1].iterdir())


def test_a_secret_is_hidden_even_if_a_plugin_logs_it(outputs, monkeypatch, caplog):
    monkeypatch.setenv("KEY", "s3cret")
    with outputs("exec:true ${KEY}"):
        logging.getLogger("some.library").warning("posting with %s", "s3cret")
    assert caplog.messages == ["posting with ***"]


def test_a_plain_path_is_hidden_in_its_address_but_garbles_no_file_name(outputs, caplog):
    with outputs("http://127.0.0.1:1/alerts"):
        logging.getLogger("some.library").warning("POST /alerts to 127.0.0.1:1/alerts; see /log/alerts")
    assert caplog.messages == ["POST *** to 127.0.0.1:1***; see /log/alerts"]


def test_a_refused_batch_costs_only_the_alert_at_fault(deliver, receiver):
    server = receiver(lambda body: 400 if IDS[1] in body else 200)
    with pytest.raises(Failure, match="sink alertmanager: 1 alert refused"):
        deliver(f"alertmanager+{server.url}", *ALERTS[:3])
    assert [one["annotations"]["id"] for post in server.taken for one in post] == [IDS[0], IDS[2]]


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        ("${NO_SUCH_VARIABLE}", "the environment variable NO_SUCH_VARIABLE is not set"),
        ("${file:/no/such/file}", "cannot read the secret in /no/such/file"),
        ("http://", "its address should be like https://HOST/PATH"),
        ("syslog+tcp://127.0.0.1:99999", "its address should be like"),
        ("-#encodng=ecs", 'Did you mean "encoding"'),
        ("-#min_severity=urgent", "min_severity: should be 'low', 'medium', 'high' or 'critical'"),
        ("https://127.0.0.1#ca_file=/no/such.pem", "ca_file: is not a file"),
        ("https://127.0.0.1#token=a%0Ab", "one line of ASCII"),
        (f"https://127.0.0.1#ca_file={__file__}", "holds no PEM certificate"),
        ("syslog://127.0.0.1", r"not how a syslog sink is written.* syslog\+udp://HOST:PORT"),
        ("slack+T0/B0/token", r"^(?!.*token)that is not how a slack sink is written"),
        ("https:/127.0.0.1/token", 'no sink for "https:"'),
        ("/", "is a directory"),
        ("exec:no-such-program", "there is no program no-such-program"),
        ("exec:cat 'a", "no closing quotation"),
        ({"encoding": "ecs"}, "say where its alerts go"),
    ],
)
def test_a_sink_that_cannot_work_is_refused_at_the_start(outputs, sink, message):
    with pytest.raises(UsageError, match=message):
        outputs(sink)
