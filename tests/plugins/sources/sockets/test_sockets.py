import socket
import stat
from contextlib import ExitStack

import pytest

from streamdet import UsageError
from streamdet_plugins.sources.sockets import connections
from streamdet_plugins.sources.sockets.connections import TcpSource, UnixSource
from streamdet_plugins.sources.sockets.datagrams import UdpSource, UnixgramSource
from support.sources import joined, poll_until
from support.waiting import wait_for


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def listen(stack, socket_dir):
    def start(cls, spec=None, **options):
        spec = spec or f"{cls.name}://{socket_dir / 's' if cls.is_unix else '127.0.0.1:0'}"
        source = cls(spec, cls.Options(**options), follow=True)
        source.open()
        stack.callback(source.close)
        return source

    return start


@pytest.fixture
def connect(stack):
    def client_of(source):
        client = stack.enter_context(socket.socket(source.socket.family, source.socket_type))
        client.connect(source.socket.getsockname())
        return client

    return client_of


@pytest.mark.parametrize("cls", [TcpSource, UnixSource])
def test_each_connection_is_a_stream_that_ends_when_it_closes(listen, connect, cls):
    source = listen(cls)
    first, second = connect(source), connect(source)
    first.sendall(b"one, ")
    second.sendall(b"two\n")
    chunks = poll_until(source, lambda chunks: len(joined(chunks)) == 9)
    first.sendall(b"continued\n")
    first.close()
    chunks += poll_until(source, lambda chunks: any(chunk.last for chunk in chunks))
    ended = chunks[-1].stream
    assert joined(chunk for chunk in chunks if chunk.stream == ended) == b"one, continued\n"
    assert joined(chunk for chunk in chunks if chunk.stream != ended) == b"two\n"


def test_hundreds_of_clients_are_served_at_once(listen, connect):
    source = listen(TcpSource)
    chunks = []
    for _ in range(300):
        connect(source).sendall(b"x\n")
        chunks += poll_until(source, bool)
    assert len({chunk.stream for chunk in chunks}) == 300


def test_a_client_beyond_the_limit_is_turned_away(listen, connect, caplog):
    source = listen(TcpSource, max_connections=1)
    first, second = connect(source), connect(source)
    first.sendall(b"kept\n")
    chunks = poll_until(source, lambda chunks: joined(chunks) and "turned a client away" in caplog.text)
    assert [chunk.losses for chunk in chunks if chunk.losses] == [{"refused_connections": 1}]
    assert second.recv(1) == b""


@pytest.mark.parametrize("cls", [TcpSource, UnixSource])
def test_of_too_many_unfinished_frames_the_largest_is_dropped(listen, connect, cls, monkeypatch):
    monkeypatch.setattr(connections, "_MAX_HELD_BYTES", 1000)
    source = listen(cls)
    small, large = connect(source), connect(source)
    small.sendall(b"304 <38>" + b"s" * 299)
    large.sendall(b"9000 <38>" + b"x" * 800)
    chunks = poll_until(source, lambda chunks: any(chunk.last for chunk in chunks))
    assert [chunk.losses for chunk in chunks if chunk.last] == [{"bad_frames": 1}]
    assert large.recv(1) == b""
    small.sendall(b"s")
    assert joined(poll_until(source, joined)) == b"<38>" + b"s" * 300 + b"\n"


def test_a_silent_client_is_disconnected(listen, connect):
    source = listen(TcpSource, idle_timeout_s=0.01)
    client = connect(source)
    assert poll_until(source, bool)[0].last
    assert client.recv(1) == b""


@pytest.mark.parametrize("cls", [UdpSource, UnixgramSource])
def test_datagrams_from_changing_ports_are_lines_of_one_stream(listen, connect, cls):
    source = listen(cls)
    for datagram in (b"header\n", b"no newline", b"two\nlines\n", b"x" * 2000):
        connect(source).send(datagram)
    chunks = poll_until(source, lambda chunks: joined(chunks).endswith(b"x\n"))
    assert joined(chunks) == b"header\nno newline\ntwo\nlines\n" + b"x" * 2000 + b"\n"
    assert len({chunk.stream for chunk in chunks}) == 1


def test_datagrams_beyond_the_queue_are_dropped_and_counted(listen, connect, caplog):
    source = listen(UdpSource, queue_bytes=1)
    client = connect(source)
    for number in range(5):
        client.send(b"%d" % number)
    wait_for(lambda: source.dropped == 4)
    assert joined(source.poll(0)) == b"0\n"
    assert "dropped 4 datagrams" in caplog.text


@pytest.mark.parametrize("cls", [TcpSource, UdpSource])
def test_no_host_means_loopback_and_a_busy_port_is_an_error(listen, cls):
    source = listen(cls, f"{cls.name}://:0")
    assert source.address == f"{cls.name}://127.0.0.1:{source.socket.getsockname()[1]}"
    with pytest.raises(OSError, match="already in use"):
        listen(cls, source.address)


@pytest.mark.parametrize("spec", ["tcp://127.0.0.1", "tcp://127.0.0.1:70000", "tcp://127.0.0.1:x", "tcp://["])
def test_a_malformed_address_shows_a_good_one(listen, spec):
    with pytest.raises(UsageError, match="needs a host and a port"):
        listen(TcpSource, spec)


@pytest.mark.parametrize("cls", [UnixSource, UnixgramSource])
def test_only_an_abandoned_socket_file_is_replaced(listen, socket_dir, stack, cls):
    path = socket_dir / "s"
    path.write_text("precious")
    with pytest.raises(UsageError, match="not a socket"):
        listen(cls)
    assert path.read_text() == "precious"
    path.unlink()
    with socket.socket(socket.AF_UNIX, cls.socket_type) as crashed:
        crashed.bind(str(path))
    listen(cls, mode="600")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(OSError, match="already in use"):
        listen(cls)
    stack.close()
    assert not path.exists()
