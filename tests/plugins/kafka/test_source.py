"""The source by itself, with the test in the runtime's place."""

import pytest
from confluent_kafka import KafkaError

from streamdet import UsageError
from streamdet.testing import check_source
from streamdet_plugins.kafka import consumer
from streamdet_plugins.kafka.offsets import BrokerOffsets, Offsets
from streamdet_plugins.kafka.partitions import Partition, PartitionMerge
from streamdet_plugins.kafka.source import KafkaSource
from support.kafka import OFFSET_COMMIT, QUICK
from support.sources import joined, numbered, poll_until, read_to_end
from support.waiting import LIMIT_S, wait_for


@pytest.fixture
def join(cluster, monkeypatch):
    """Opens a source as `watch` does."""
    monkeypatch.setattr(consumer, "_COMMIT_EVERY_S", 0.05)
    monkeypatch.setattr(consumer, "_REQUEST_S", 1)
    opened = []

    def join_group(spec, positions=(), *, from_start=True, properties=None, **options):
        options = KafkaSource.Options(properties=QUICK | (properties or {}), **options)
        opened.append(source := KafkaSource(spec, options, follow=True, from_start=from_start))
        source.resume(positions)
        source.open()
        return source

    yield join_group
    for source in opened:
        source.close()


def write(cluster, first, last):
    cluster.write("logs", numbered(first, last).splitlines(), first)


def read_through(source, last):
    return poll_until(source, lambda chunks: b"line %d\n" % last in joined(chunks))


def test_it_passes_the_check_finished_and_followed(cluster):
    spec = cluster.topic("logs")
    values, lines = [b"one", None, b"", b"two\nthree\n", b"\xff"], b"one\ntwo\nthree\n\xff\n"
    check_source(KafkaSource, spec, lines, feed=lambda _: cluster.write("logs", values), timeout_s=LIMIT_S)
    check_source(KafkaSource, spec, lines, timeout_s=LIMIT_S)


def test_a_backlog_comes_in_order_of_time_through_a_small_buffer(cluster):
    spec = cluster.topic("logs", partitions=4)
    write(cluster, 1, 12_000)
    cluster.control("broker_set_rtt", 2, 10)  # so that some partitions run ahead, and are paused
    chunks = read_to_end(KafkaSource(spec, KafkaSource.Options(buffer_bytes=1 << 16)))
    assert joined(chunks) == numbered(1, 12_000)
    assert cluster.committed("logs") is None


def test_a_silent_partition_holds_up_the_others_only_for_a_while():
    now = [0.0]
    merge = PartitionMerge(is_live=True, clock=lambda: now[0])
    merge.partitions = {number: Partition(number, 0, 0, 1) for number in (0, 1)}
    merge.partitions[0].add(0, 1000, b"a")
    assert merge.take() + merge.take() == []
    now[0] = 6
    assert [entry[-1] for entry in merge.take() + merge.take()] == [b"a\n"]


def test_only_what_is_acknowledged_is_committed_and_a_failed_commit_is_repeated(cluster, join):
    source = join(cluster.topic("logs", partitions=2))
    write(cluster, 1, 10)
    early = poll_until(source, lambda chunks: joined(chunks).count(b"\n") == 10)
    write(cluster, 11, 20)
    read_through(source, 20)
    assert cluster.committed("logs") is None
    cluster.fail(OFFSET_COMMIT, KafkaError.GROUP_AUTHORIZATION_FAILED)
    source.acknowledge(
        [early[-1].position, early[-1].position | {"group": "another", "partitions": [[0, 9, 0]]}]
    )
    assert wait_for(lambda: cluster.committed("logs")) == 10


def test_a_first_start_learns_from_recent_messages_and_alerts_on_new_ones(cluster, join):
    spec = cluster.topic("logs", partitions=2)
    write(cluster, 1, 100)
    source = join(spec, from_start=False, history_messages=20)
    old = read_through(source, 100)
    write(cluster, 101, 101)
    new = read_through(source, 101)
    assert joined(chunk for chunk in old if chunk.history) == numbered(81, 100)
    assert joined(chunk for chunk in new if not (chunk.history or chunk.backlog)) == numbered(101, 101)


@pytest.mark.parametrize(
    ("own", "committed", "expected", "expired"),
    [
        ({0: (50, 0)}, 40, (50, 0), 0),  # a crash between the save and the commit
        ({0: (50, 0)}, 70, (70, 70), 0),  # another member has been here
        ({0: (30, 60)}, 60, (30, 60), 0),  # stopped in the middle of the history
        ({}, 70, (65, 70), 0),  # no state directory
        ({}, -1, (95, 100), 0),  # the first start
        ({1: (5, 0)}, -1, (10, 10), 0),  # a new partition
        ({0: (4, 0)}, 4, (10, 0), 6),  # retention has overtaken it
        ({0: (500, 0)}, 500, (10, 10), 0),  # the topic was made anew
    ],
)
def test_where_reading_and_alerting_start(own, committed, expected, expired):
    offsets = Offsets("logs", from_start=False, history_messages=5, own=dict(own))
    (placed,) = offsets.place([BrokerOffsets(0, low=10, high=100, committed=committed)])
    assert (placed.next, placed.quiet_until) == expected
    assert offsets.losses["expired_messages"] == expired


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_members_that_come_and_go_miss_no_line(cluster, join, caplog, strategy):
    caplog.set_level("INFO")
    spec, seen = cluster.topic("logs", partitions=2), {}
    settings = {"properties": {"partition.assignment.strategy": strategy}, "history_messages": 0}

    def work(*sources):
        for source in sources:
            for chunk in source.poll(0.01):
                seen.setdefault(source, []).extend(chunk.data.splitlines())
                source.acknowledge([chunk.position])
        return cluster.committed("logs")

    first = join(spec, **settings)
    write(cluster, 1, 100)
    wait_for(lambda: work(first) == 100)
    second = join(spec, **settings)
    wait_for(lambda: work(first, second) and {"0", "1"} <= {m.rpartition(": ")[2] for m in caplog.messages})
    write(cluster, 101, 200)
    wait_for(lambda: work(first, second) == 200)
    second.close()
    write(cluster, 201, 300)
    wait_for(lambda: work(first) == 300)
    assert seen[second]
    assert sorted(seen[first] + seen[second]) == sorted(numbered(1, 300).splitlines())


def test_it_waits_for_brokers_that_are_away_at_the_start_or_later(cluster, join, caplog):
    spec = cluster.topic("logs")
    write(cluster, 1, 5)
    cluster.control("broker_set_down", -1)
    source = join(spec)
    wait_for(lambda: "Connection refused; trying again" in caplog.text, lambda: caplog.text)
    cluster.control("broker_set_up", -1)
    chunks = read_through(source, 5)
    cluster.control("broker_set_down", -1)
    source.acknowledge([chunks[-1].position])
    cluster.control("broker_set_up", -1)
    write(cluster, 6, 10)
    assert joined(chunks + read_through(source, 10)) == numbered(1, 10)
    assert wait_for(lambda: cluster.committed("logs")) == 5


def test_a_run_with_an_end_gives_up_on_a_missing_topic_or_broker(cluster):
    spec = cluster.topic("logs")
    cluster.control("topic_set_error", b"logs", KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with pytest.raises(UsageError, match=r"cannot read .*/logs: .*authorization failed"):
        read_to_end(KafkaSource(spec))
    cluster.control("broker_set_down", -1)
    with pytest.raises(ConnectionError, match=r"nothing came from .* for 0\.2 s"):
        read_to_end(KafkaSource(spec, KafkaSource.Options(timeout_s=0.2)))


def test_a_topic_that_appears_later_is_all_news(cluster, join, caplog):
    spec = cluster.topic("logs")
    write(cluster, 1, 5)
    cluster.control("topic_set_error", b"logs", KafkaError.UNKNOWN_TOPIC_OR_PART)
    source = join(spec, from_start=False)
    wait_for(lambda: "Unknown topic" in caplog.text, lambda: caplog.text)
    cluster.control("topic_set_error", b"logs", 0)
    assert joined(chunk for chunk in read_through(source, 5) if not chunk.history) == numbered(1, 5)
