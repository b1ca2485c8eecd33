"""One daemon, with its memory and processor time capped, meets each limit and goes on."""

import json
import resource
import signal
import socket
import struct
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import START
from support.commands import Daemon
from support.traffic import HEADER, QUICK, ROWS, USUAL, saved, scan_from, status, status_when

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")

MOST_RESIDENT_KB = 1 << 20
MOST_CPU_S = 240  # the first run also compiles the kernels


class Rig:
    def __init__(self, state):
        self.state, self._turns = state, count(1)
        self.watch = Daemon("watch", "tcp://127.0.0.1:0", "--state", state, *QUICK, "--budget", "1000/day")
        resource.prlimit(self.watch.process.pid, resource.RLIMIT_CPU, (MOST_CPU_S, MOST_CPU_S))

    def connect(self):
        port = self.watch.says(r"listening on tcp://127.0.0.1:(\d+)")[1]
        return socket.create_connection(("127.0.0.1", int(port)))

    def send(self, *pieces):
        with self.connect() as client, suppress(ConnectionError):
            for piece in pieces:
                client.sendall(piece)

    def still_alerts(self):
        turn = next(self._turns)
        self.send(HEADER, scan_from(f"10.9.0.{turn}", after_s=30 * turn))
        self.watch.alerts_on(f"10.9.0.{turn}")
        with open(f"/proc/{self.watch.process.pid}/status") as file:  # noqa: PTH123
            assert int(file.read().split("VmHWM:")[1].split()[0]) < MOST_RESIDENT_KB

    def counts(self, table, reason, number=1):
        status_when(self.state, lambda now: now[table].get(reason, 0) >= number)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("limits") / "state")
    try:
        rig.send(HEADER, USUAL)
        saved(rig.state, len(ROWS))
        yield rig
        result = rig.watch.end(signal.SIGTERM)
        assert result.status == 0
        assert "Traceback" not in result.err
    finally:
        rig.watch.kill()


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    shared_rig.still_alerts()


def test_a_line_longer_than_all_memory_is_one_rejection(rig):
    rig.send(HEADER, ROWS[-1], *[b"x" * (1 << 20)] * 1100, b"\n")
    rig.counts("rejected_by_reason", "line_too_long")


def test_json_that_nests_too_deep_is_rejected(rig):
    good = b'{"size": 1, "colour": "red"}\n'
    rig.send(good * 20, b'{"a":' * 100_000 + b"1" + b"}" * 100_000 + b"\n", good)
    rig.counts("rejected_by_reason", "invalid_json")


def test_too_many_columns_cost_only_their_stream(rig):
    names = ",".join(f"c{number}" for number in range(50_000)).encode() + b"\n"
    rig.send(names, *[b"1," * 49_999 + b"1\n"] * 100)
    rig.watch.says("Leaving it out")
    rig.counts("rejected_by_reason", "unusable_stream")


def test_a_frame_that_claims_a_gigabyte_closes_its_connection(rig):
    rig.send(b"1000000000 <38>Mar  2 08:00:00 gate sshd[7]: hello")
    rig.counts("losses", "bad_frames")


def test_500_clients_are_heard_while_others_stall_vanish_or_are_turned_away(rig):
    before = status(rig.state)["good"]
    with ExitStack() as stack:
        clients = [stack.enter_context(rig.connect()) for _ in range(610)]
        rig.counts("losses", "refused_connections", 10)
        for client in clients[:550]:
            client.sendall(HEADER + ROWS[-1][:30])
        for client in clients[500:525]:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.close()
        for client in clients[:500]:
            client.sendall(ROWS[-1][30:])
        saved(rig.state, before + 500)


def test_more_entities_than_the_tables_hold_do_not_hide_the_next_scan(rig):
    before, rest = status(rig.state)["good"], b"\t".join(ROWS[-1].split(b"\t")[3:])
    sources = (b"100.%d.%d.%d" % (64 + (n >> 16), n >> 8 & 255, n & 255) for n in range(150_000))
    rig.send(HEADER, b"".join(b"%d\tC1\t%s\t%s" % (START + 7200, source, rest) for source in sources))
    evictions = saved(rig.state, before + 150_000)["evictions"]
    assert max(count for table, count in evictions.items() if table.endswith("/sources")) > 150_000 - (
        1 << 17
    )


@pytest.mark.parametrize(
    "times",
    [[4.08e9], [1e15, 0.0, -1e12], [START - 86400] * 100, [START + 3600] * 300],
    ids=["2099", "absurd", "late", "a step back"],
)
def test_wrong_times_do_not_silence_the_daemon(rig, times):
    flows = synthetic.ordinary(hours=2, hosts=15)
    before = status(rig.state)
    rows = synthetic.zeek_rows(replace(flow, time=time) for flow, time in zip(flows, times, strict=False))
    rig.send(HEADER, rows.encode())
    lines = before["good"] + before["rejected"] + len(times)
    status_when(rig.state, lambda now: now["good"] + now["rejected"] >= lines)


def test_kinds_beyond_the_limit_are_counted_and_not_scored(rig):
    before = status(rig.state)["losses"].get("unscored_records", 0)
    for number in range(40):
        rig.send(*(json.dumps({f"size{number}": n, f"tag{number}": "a"}).encode() + b"\n" for n in range(5)))
    rig.watch.says("more than 32 kinds")
    rig.counts("losses", "unscored_records", before + 5 * 9)
