import pytest
from confluent_kafka import KafkaError

from streamdet._daemon.config.load import load_config
from streamdet._daemon.output.outputs import Outputs
from streamdet._daemon.process import Failure
from streamdet.testing import check_sink
from streamdet_plugins.kafka.sink import KafkaSink
from support.kafka import PRODUCE
from support.state import alert
from support.waiting import LIMIT_S, wait_for

ALERTS = [alert(f"a{number}") for number in range(3)]


def outputs(registry, spec, **options):
    return Outputs(load_config(registry, flags={"sink": [{"to": spec, **options}]}), registry)


@pytest.mark.parametrize("encoding", ["json", "cef"])
def test_it_passes_the_check(cluster, encoding):
    def received():
        return "".join(f"{one.key().decode()} {one.value().decode()}" for one in cluster.read("alerts"))

    check_sink(KafkaSink, cluster.topic("alerts"), received, {"encoding": encoding}, timeout_s=LIMIT_S)


def test_alerts_wait_for_the_brokers_and_arrive_in_order_keyed_by_entity(cluster, registry):
    spec = cluster.topic("alerts", partitions=4)
    cluster.control("broker_set_down", -1)
    with outputs(registry, spec, timeout_s=1) as opened:
        opened.send(ALERTS)
        assert "Connection refused" in wait_for(lambda: opened.queues[0].problem)
        cluster.control("broker_set_up", -1)
        opened.finish()
    messages = cluster.read("alerts")
    assert list(dict.fromkeys(dict(one.headers())["id"].decode() for one in messages)) == [
        a.id for a in ALERTS
    ]
    assert len({(one.key(), one.partition()) for one in messages}) == 1
    assert messages[0].key() == b"10.0.0.1"


def test_an_alert_that_is_too_large_loses_its_record_and_then_costs_only_itself(cluster, registry):
    long_record, long_summary = alert("b", record={"x": "x" * 5000}), alert("c", summary="x" * 5000)
    with outputs(registry, cluster.topic("alerts"), properties={"message.max.bytes": 2000}) as opened:
        opened.send([long_summary, long_record, ALERTS[0]])
        with pytest.raises(Failure, match=r"sink kafka: 1 alert refused .*too large"):
            opened.finish()
    assert [one["record"] for one in cluster.alerts("alerts")] == [{}, ALERTS[0].record]


def test_a_missing_permission_is_retried_as_it_can_be_granted(cluster, registry):
    spec = cluster.topic("alerts")
    cluster.fail(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with outputs(registry, spec) as opened:
        opened.send(ALERTS[:1])
        opened.finish()
        assert "authorization failed" in opened.queues[0].problem
    assert [one["id"] for one in cluster.alerts("alerts")] == [ALERTS[0].id]
