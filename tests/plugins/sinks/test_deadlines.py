"""Wherever a receiver drags a try out, the try ends."""

import socket
import threading
from contextlib import suppress

import pytest

from streamdet._daemon.process import Failure
from support.receivers import private_ca
from support.state import alert
from support.waiting import LIMIT_S, wait_for

QUICK = "#timeout_s=0.2&patience_s=0"
TLS_RECORD = b"\x16\x03\x03\x3f\xff"
HEADER = b"HTTP/1.1 200 OK\r\nX-Wait: "


@pytest.fixture
def trickler():
    """Answers with these bytes, and then one more at a time for as long as the client stays."""
    listener, ended = socket.create_server(("127.0.0.1", 0)), threading.Event()

    def serve(opening, tls):
        while not ended.is_set():
            with (
                suppress(OSError),
                listener.accept()[0] as plain,
                tls.wrap_socket(plain, server_side=True) if tls else plain as client,
            ):
                client.recv(1 << 16)
                client.sendall(opening)
                while not ended.wait(0.02):
                    client.sendall(b"a")

    def start(opening, tls=None):
        threading.Thread(target=serve, args=(opening, tls), daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}"

    with listener:
        yield start
        ended.set()


@pytest.mark.parametrize(
    ("scheme", "opening"),
    [
        ("http", b"HTTP/1.1 200 "),
        ("http", HEADER),
        ("slack+http", b"HTTP/1.1 500 Oops\r\nContent-Length: 4000\r\n\r\n"),
        ("alertmanager+https", TLS_RECORD),
        ("syslog+tls", TLS_RECORD),
        ("apprise+json", HEADER),
    ],
    ids=["status line", "headers", "body", "handshake", "syslog", "apprise"],
)
def test_an_answer_that_trickles_times_out(outputs, trickler, caplog, scheme, opening):
    if scheme.startswith("apprise"):
        pytest.importorskip("apprise")
    with outputs(f"{scheme}://{trickler(opening)}{QUICK}") as opened:
        opened.send([alert("a1")])
        wait_for(lambda: opened.queues[0].is_failing)
        assert "timed out: it took over 0.2 s; keeping its alerts" in caplog.text
        with pytest.raises(Failure, match="1 alert not delivered"):
            opened.finish()


def test_an_answer_that_trickles_inside_tls_times_out(deliver, trickler, tmp_path):
    certificate, context = private_ca(tmp_path)
    with pytest.raises(Failure, match="timed out"):
        deliver(f"https://{trickler(HEADER, context)}{QUICK}&ca_file={certificate}", alert("a1"))


@pytest.mark.parametrize("scheme", ["http", "syslog+tcp", "syslog+udp"])
def test_a_lookup_that_hangs_times_out_and_is_not_begun_again(outputs, monkeypatch, scheme):
    lookups, ended = [], threading.Event()

    def hang(host, *_, **__):
        lookups.append(host)
        ended.wait(LIMIT_S)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    with outputs(f"{scheme}://localhost:1#timeout_s=0.05&patience_s=0") as opened:
        opened.send([alert("a1")])
        wait_for(lambda: opened.queues[0].failures > 1)
        with pytest.raises(Failure, match="looking up its name took over"):
            opened.finish()
    ended.set()
    assert lookups == ["localhost"]
