"""A sender whose clock is off hides no attack, repeats no alert, and is named."""

import json
from dataclasses import replace

import pytest

from streamdet import Chunk
from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow
from streamdet._daemon.input.gathering import gathered
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.open_streams import OpenStreams
from streamdet._engine.clock.senders import MAX_SENDERS
from support import logs
from support.decoding import decoder
from support.engine import new_engine, replay

DEVICE = "10.0.1.99"


@pytest.fixture(scope="module")
def flows():
    attack = synthetic.sweep(START + 3 * HOUR, hosts=300, gap_s=60)
    return sorted(synthetic.ordinary(hours=9, hosts=6) + attack, key=lambda flow: flow.time)


def in_this_order(flows):
    return synthetic.zeek_header() + "".join(synthetic.zeek_rows([flow]) for flow in flows)


def incidents(run):
    return sorted({alert.incident: (alert.entity, alert.behaviour) for alert in run.alerts}.values())


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (lambda time: 4070908800, "stuck at 2099-01-01"),
        (lambda time: time + 7 * HOUR, "about 7 hours ahead"),
        (lambda time: time - START, "about 56 years behind"),
    ],
)
def test_a_device_that_begins_in_the_middle_of_an_attack(flows, wrong, said, caplog):
    mixed = []
    for number, flow in enumerate(flows):
        is_due = number % 100 == 0 and flow.time > START + 5 * HOUR
        mixed += [
            flow,
            *(Flow(wrong(flow.time + n), DEVICE, "10.0.0.2", 53, 1, 40, 90) for n in range(4 * is_due)),
        ]
    run = replay(in_this_order(mixed), new_engine(["tail", "scan"]), piece=50_000)
    assert incidents(run) == [(synthetic.SWEEPER, "scan")]
    (off,) = run.engine.status()["clocks"]
    assert DEVICE in off["sender"]
    assert said in off["summary"]
    assert caplog.text.count("the clock of") == 1


def test_three_skewed_sensors_that_deliver_by_the_hour(flows):
    def sensor(flow):
        return int(flow.time * 1000) % 3

    chunks = sorted(flows, key=lambda flow: (flow.time // HOUR, sensor(flow)))
    skewed = [replace(flow, time=flow.time + (0, 3, -2)[sensor(flow)] * HOUR) for flow in chunks]
    assert incidents(replay(in_this_order(skewed), detectors=["tail", "scan"])) == [
        (synthetic.SWEEPER, "scan")
    ]


def test_long_connections_and_lulls_are_no_wrong_clocks(flows):
    late = [
        replace(one, time=one.time - 3 * HOUR, duration=3 * HOUR) if n % 9 == 8 else one
        for n, one in enumerate(flow for flow in flows if flow.src != synthetic.SWEEPER)
    ]
    late += [replace(one, time=one.time + 100 * HOUR) for one in late]
    assert not replay(in_this_order(late), detectors=["tail"], piece=100_000).engine.status()["clocks"]


def syslog(hosts_that_are_off):
    rows = [(START + 10 * n, "web") for n in range(400)]
    rows[100:100] = [(7, host) for host in hosts_that_are_off]
    return "".join(f"{logs.stamp(time)} {host} cron[1]: started\n" for time, host in rows)


def test_the_list_is_bounded():
    run = replay(syslog(f"switch{n}" for n in range(100)), detectors=["tail"])
    assert len(run.engine.status()["clocks"]) == MAX_SENDERS


def test_hosts_and_files_are_named_on_stderr_and_in_status(cli, tmp_path, flows):
    paths = tmp_path / "syslog", tmp_path / "a.log", tmp_path / "b.log"
    paths[0].write_text(syslog(["switch"]))
    paths[1].write_text(in_this_order(flows[:200]))
    paths[2].write_text(
        in_this_order(replace(flow, time=flow.time - START + 60) for flow in flows[200:400:4])
    )
    result = cli("watch", *paths, "--from-start", "--once", "--state", tmp_path / "state")
    assert result.err.count("the clock of") == 2
    status = json.loads(cli("status", "--json", "--state", tmp_path / "state").out)
    assert {one["sender"] for one in status["clocks"]} == {"switch", str(paths[2])}
    assert "the clock of switch is" in cli("status", "--state", tmp_path / "state").out


def test_live_senders_are_named_though_their_lines_are_joined(flows):
    streams, engine = OpenStreams(lambda _: decoder(), LineCounts()), new_engine(["tail"])
    sound, off = (f"tcp://127.0.0.1:5140 client 10.0.0.{n}:4000" for n in (1, 2))
    chunks = [Chunk(name, synthetic.zeek_header().encode()) for name in (sound, off)]
    for at in range(0, 400, 20):
        wrong = [replace(flow, time=flow.time - START + 60) for flow in flows[at : at + 20 : 4]]
        for name, own in ((sound, flows[at : at + 20]), (off, wrong)):
            chunks.append(Chunk(name, synthetic.zeek_rows(own).encode()))
    (piece,) = gathered(piece for chunk in chunks for piece in streams.feed(0, chunk))
    engine.process(piece.batches)
    assert [one["sender"] for one in engine.status()["clocks"]] == [off.removesuffix(":4000")]
